"""A tenant's published policy, and what a proposed one would change, as a client is shown them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject


class PolicyVersionView(ResponseBody):
    """One version of a tenant's published policy."""

    version: int = Field(description="Every tenant begins with version 0, which has no rules.")
    text: str
    digest: str | None = Field(description="As the audit trail names it. None if it has no rules.")
    restores: int | None = Field(description="For a rollback: the version whose text it has.")
    published_at: datetime | None
    approval_id: str | None
    proposed_by: str | None = Field(description="None once its approval has passed retention.")
    approved_by: list[str]
    problems: list[str] = Field(
        default=[],
        description="For the version in force: its rules that do not fit the deployed tools.",
    )


class VerdictView(BaseModel):
    decision: Extensible[Literal["allow", "review", "deny"]]
    rules: list[str]
    approvers: list[str] = Field(description="For a review: its stages, as in `finance x2`.")


class ChangedCall(BaseModel):
    call_id: str
    run_id: str
    at: datetime
    agent: str
    tool: str
    requester: str
    arguments: JsonObject
    before: VerdictView = Field(description="Under the policy that is in force now.")
    after: VerdictView

    @property
    def deciding_rules(self) -> list[str]:
        """The published rules that would decide the call, or else those that no longer would."""
        sides = (self.after, self.before)
        named = [side.rules for side in sides if side.decision != "allow"]
        found = ([r for r in rules if r.startswith("published:")] for rules in named)
        return [rule.removeprefix("published:") for rule in next(filter(None, found), [])]


class WhatIfView(ResponseBody):
    """The past calls whose verdict a Cedar set would change."""

    replayed: int = Field(default=0, description="The calls that were judged both ways.")
    gone: int = Field(default=0, description="Those whose arguments have expired or been erased.")
    undecided: int = Field(default=0, description="Those that lack facts which a rule reads.")
    changes: list[ChangedCall] = Field(default=[], description="Newest first.")
    next: str | None = Field(default=None, description="Send it as `cursor` for older calls.")


def joined(newer: WhatIfView, older: WhatIfView) -> WhatIfView:
    """Two pages of one answer."""
    return WhatIfView(
        replayed=newer.replayed + older.replayed,
        gone=newer.gone + older.gone,
        undecided=newer.undecided + older.undecided,
        changes=[*newer.changes, *older.changes],
        next=older.next,
    )
