"""A call and what became of it, as a client is shown them."""

from typing import Literal

from ringi.wire.procedures import StepView
from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible
from ringi.wire.values import Json, JsonObject, Value

Outcome = Literal[
    "pending",
    "ok",
    "created",
    "replayed",
    "conflict",
    "denied",
    "rejected",
    "sent_back",
    "expired",
    "error",
    "in_doubt",
    "accepted",
]
# Where a call stands now. It is the outcome, except where that alone would mislead a reader.
CallStatus = Literal[
    "running",
    "waiting",
    "approved_waiting",
    "queued",
    "held",
    "halted",
    "ok",
    "created",
    "replayed",
    "being_undone",
    "undone",
    "accepted",
    "in_doubt",
    "uncertain",
    "conflict",
    "denied",
    "rejected",
    "sent_back",
    "expired",
    "cancelled",
    "not_run",
    "partly_done",
    "error",
]
# A call in one of these has more to come, even if its run has ended.
UNSETTLED: tuple[CallStatus, ...] = (
    "running",
    "waiting",
    "approved_waiting",
    "queued",
    "held",
    "halted",
    "being_undone",
    "accepted",
    "in_doubt",
)
CallKind = Literal["tool", "plan", "delegation"]


class CallView(Value):
    id: str
    tool: str
    kind: Extensible[CallKind]
    arguments: JsonObject
    # An approver changed its arguments.
    edited: bool
    # What became of it, as the model was told. Programs should branch on this.
    outcome: Extensible[Outcome]
    # A code that says why it did not succeed.
    error: str | None
    # An explanation, in English.
    message: str | None
    # What the tool returned. A long one is cut short.
    result: Json
    # For a write: its effect's key in the ledger.
    key: str | None
    approval_id: str | None
    # What its approvers wrote.
    comment: str | None
    # For a delegation: the run that serves it.
    child_run_id: str | None = None
    # It is approved, and waits for its tool's breaker to close.
    held: bool = False
    # It ended in an error, and may have taken effect all the same.
    uncertain: bool = False
    # For a procedure: what has become of each step.
    steps: list[StepView] = []
    # `message` in Japanese. None if a rule or a tool wrote it in one language only.
    message_ja: str | None = None
    # What to show a person. None only from an API that is older than this field.
    status: Extensible[CallStatus] | None = None
    # The sentence with which its tool describes it, if the tool has one.
    summary: Text | None = None
