"""One effect as an auditor reads it."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject

Check = Literal["verified", "failed", "unsealed", "expired"]


class ReportedVote(BaseModel):
    user: str
    decision: str
    at: datetime
    stage: str | None = None
    on_behalf_of: str | None = Field(None, description="The person whose deputy they were.")
    counted: bool = Field(description="Whether it is one of the votes that allowed the call.")


class ReportedEffect(ResponseBody):
    key: str
    check: Extensible[Check] = Field(description="Whether the sealed trail bears the row out.")
    problems: list[str]
    tool: str
    agent: str
    arguments: JsonObject | None = Field(description="Null once they have been erased.")
    requester: str
    client: str | None = Field(description="The outside agent that acted for the requester.")
    decision: str | None = Field(description="The policy's: `allow` or `review`.")
    rules: list[str]
    reasons: list[str] = Field(description="Why the policy asked for a review.")
    policy: str | None = Field(description="The digest of the deployed policy.")
    published: list[str] = Field(description="The digests of the tenant's own policies.")
    votes: list[ReportedVote]
    outcome: str
    error: str | None
    settled_by: str | None
    settled_by_user: str | None
    corrections: int
    reference: str | None
    attempt: int = Field(description="Above 1 if earlier claims of this key failed.")
    procedure: str | None = Field(description="For a step: the name of its procedure.")
    undoes: str | None
    undo_key: str | None = Field(description="The undo that reversed it.")
    requested_at: datetime | None
    approved_at: datetime | None
    claimed_at: datetime
    settled_at: datetime | None
    undone_at: datetime | None
    run_id: str
    approval_id: str | None
    idempotency_key: str


class EffectReport(ResponseBody):
    """One page of a period's effects."""

    since: date
    until: date = Field(description="The last day, which is part of the period.")
    time_zone: str
    items: list[ReportedEffect]
    next: str | None = None
