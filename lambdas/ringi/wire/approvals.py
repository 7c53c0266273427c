"""An approval, as a client is shown it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.callers import Caller
from ringi.wire.calls import Outcome
from ringi.wire.effects import EarlierEffect
from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject, Value

ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "withdrawn"]
Choice = Literal["approve", "reject", "edit"]
ReasonCode = Literal[
    "human_approval",
    "rule",
    "untrusted_text",
    "asserted_requester",
    "complex_plan",
    "plan_turned_down",
    "again",
    "redo",
    "undo",
]


class Reason(Value):
    code: Extensible[ReasonCode]
    message: str
    message_ja: str | None = Field(default=None, exclude_if=lambda words: words is None)

    @property
    def text(self) -> Text:
        return Text.of(self.message, self.message_ja)


class PauseView(BaseModel):
    kind: Extensible[Literal["agent", "tool"]]
    name: str
    reason: str | None = Field(description="The operator's words.")


class VoteView(BaseModel):
    user: str
    decision: Extensible[Choice]
    at: datetime
    comment: str | None
    # False once an edit has voided it.
    counts: bool


class ApprovalView(ResponseBody):
    id: str
    run_id: str
    root_run_id: str = Field(description="The run that the requester started.")
    agent: str
    toolbox: str | None = Field(default=None, description="Set if an outside caller made the call.")
    tool: str
    arguments: JsonObject
    original_arguments: JsonObject | None = Field(description="The model's, if they were edited.")
    key: str | None
    preview: JsonObject = Field(description="Built by the tool, from its own data.")
    digest: str
    status: Extensible[ApprovalStatus]
    requester: Caller
    reasons: list[Reason]
    untrusted_sources: list[str]
    model_says: str = Field(description="The model's or the caller's words. Nothing checks them.")
    approvers_needed: int
    approver_groups: list[str]
    by_requester: bool
    or_requester: bool = Field(description="The requester may decide too, as for a plan.")
    votes: list[VoteView]
    can_decide: bool
    can_edit: bool
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    erased: bool
    undoes: str | None = Field(default=None, description="For an undo: the original's key.")
    earlier_effects: list[EarlierEffect] = Field(
        default=[], description="Those that the call would follow, or the one that it would undo."
    )
    summary: Text | None = Field(default=None, description="One sentence, by the tool's code.")
    labels: dict[str, Text] = Field(default={}, description="By argument or preview field.")
    units: dict[str, Text] = Field(default={}, description="By argument or preview field.")
    request: str | None = Field(
        default=None,
        description="The requester's message that led to the call, until its session is erased.",
    )
    outcome: Extensible[Outcome] | None = Field(
        default=None, description="What came of the call. None if that is no longer kept."
    )
    outcome_error: str | None = Field(default=None, description="The call's `error`.")
    outcome_message: Text | None = Field(default=None, description="The outcome, as a sentence.")
    key_taken: bool = Field(
        default=False, description="Another call has taken the key, so this one would not run."
    )
    paused: PauseView | None = Field(
        default=None, description="While it is set, the call cannot be approved."
    )
