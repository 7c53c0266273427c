"""An approval, as a client is shown it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.attachments import Attachment
from ringi.wire.callers import Caller
from ringi.wire.calls import CallStatus, Outcome
from ringi.wire.effects import EarlierEffect
from ringi.wire.origins import OriginView
from ringi.wire.procedures import PlannedStep
from ringi.wire.reasons import Reason
from ringi.wire.statuses import ApprovalStatus, Choice
from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject

# `stopped` is the stage that was open when the approval ended without everyone's agreement.
StageState = Literal["done", "open", "ahead", "stopped"]
MAX_COMMENT_CHARACTERS = 2000


class PauseNotice(BaseModel):
    kind: Extensible[Literal["agent", "tool"]]
    name: str
    reason: str | None = Field(description="The operator's words.")


class VoteView(BaseModel):
    user: str
    decision: Extensible[Choice]
    at: datetime
    comment: str | None
    # False once an edit has voided it, and for an edit by someone whose stage is not the first.
    counts: bool
    # An edit came after it.
    voided: bool = False
    stage: str | None = None
    # For a deputy's vote: the person whom they stood in for.
    on_behalf_of: str | None = None


class StageView(BaseModel):
    name: str
    state: Extensible[StageState]
    approvers: int
    groups: list[str] = Field(description="Each approver must be in all of these.")
    people: list[str] = Field(description="Those whom the tool's check named.")
    fallback: str | None = Field(description="The group that decides because they are too few.")
    agreed: list[str]
    escalate_to: str | None
    escalates_at: datetime | None = Field(description="Known once the stage has opened.")
    escalated: bool


class EditPreview(BaseModel):
    """What an edit would lead to, if the reader made it now."""

    arguments: JsonObject = Field(description="Validated, and with their defaults filled in.")
    preview: JsonObject
    summary: Text | None
    changed: bool = Field(description="If false, the edit would be a plain approval.")
    routed: bool
    route: list[StageView]
    counts_at: str | None = Field(description="The stage at which it would count as their vote.")


class EarlierRequest(BaseModel):
    id: str
    requester: str
    status: Extensible[ApprovalStatus]
    tool: str
    arguments: JsonObject
    created_at: datetime
    votes: list[VoteView]


class ApprovalView(ResponseBody):
    """A call that needs people to agree, with its votes so far."""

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
    steps: list[PlannedStep] = Field(default=[], description="For a procedure, as in its preview.")
    diff: list[str] = Field(default=[], description="For a new policy: what it changes, by line.")
    digest: str
    status: Extensible[ApprovalStatus]
    requester: Caller
    reasons: list[Reason]
    untrusted_sources: list[str]
    model_says: str = Field(description="The model's or the caller's words. Nothing checks them.")
    approvers_needed: int = Field(description="In all of its stages together.")
    approver_groups: list[str] = Field(description="Those of the open stage, or of the last one.")
    by_requester: bool
    or_requester: bool = Field(description="The requester may decide too, as for a plan.")
    votes: list[VoteView]
    can_decide: bool
    can_edit: bool
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    erased: bool
    stage: str | None = Field(default=None, description="The open stage's name, while pending.")
    routed: bool = Field(default=False, description="False for a plain review, of one stage.")
    route: list[StageView] = Field(default=[], description="Every stage, in order.")
    awaits_you: bool = Field(default=False, description="This reader's approval would count now.")
    on_behalf_of: str | None = Field(
        default=None, description="The person for whom this reader would decide, as their deputy."
    )
    your_vote_voided: bool = Field(
        default=False, description="An edit voided this reader's vote, and they have cast no other."
    )
    earlier: list[EarlierRequest] = Field(default=[], description="On its entity, newest first.")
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
    request_attachments: list[Attachment] = Field(
        default=[], description="The files that came with that message. A long name is shortened."
    )
    outcome: Extensible[Outcome] | None = Field(
        default=None, description="What came of the call. None if that is no longer kept."
    )
    call_status: Extensible[CallStatus] | None = Field(
        default=None, description="The call's `status`. None if that is no longer kept."
    )
    outcome_error: str | None = Field(default=None, description="The call's `error`.")
    outcome_message: Text | None = Field(default=None, description="The outcome, as a sentence.")
    origins: list[OriginView] = Field(
        default=[], description="Where the arguments came from. An edited one has no origin."
    )
    key_taken: bool = Field(
        default=False, description="Another call has taken the key, so this one would not run."
    )
    paused: PauseNotice | None = Field(
        default=None, description="While it is set, the call cannot be approved."
    )
