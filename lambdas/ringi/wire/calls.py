"""A call and what became of it, as a client is shown them."""

from typing import Literal

from ringi.wire.procedures import StepView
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
CallKind = Literal["tool", "plan", "delegation"]


class CallView(Value):
    id: str
    tool: str
    kind: Extensible[CallKind]
    arguments: JsonObject
    edited: bool
    outcome: Extensible[Outcome]
    error: str | None
    message: str | None
    result: Json
    key: str | None
    approval_id: str | None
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
