"""What a tenant has used in a period."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.runs import UsageView
from ringi.wire.tolerance import Extensible, ResponseBody

Grouping = Literal["day", "agent", "tool", "user"]


class ApprovalTimes(BaseModel):
    """How many decisions took this long, from the request. Each is in one of these."""

    up_to_1_minute: int
    up_to_10_minutes: int
    up_to_1_hour: int
    up_to_4_hours: int
    up_to_1_day: int
    longer: int


class UsageTotals(UsageView):
    runs: int = Field(description="Top-level runs. For a tool: every run that proposed it.")
    failed_runs: int
    delegated_runs: int
    unpriced_runs: int = Field(description="Their model has no price, so the cost leaves them out.")
    calls: int
    denied_calls: int = Field(description="Calls that the policy or a limit refused at once.")
    effects: int = Field(description="Effects that were started, whatever came of them.")
    effects_done: int
    effects_failed: int
    effects_unsettled: int = Field(description="Pending, accepted or in doubt.")
    effects_undone: int = Field(description="Those of `effects_done` that were later undone.")
    approvals: int = Field(description="Approvals that were asked for.")
    approved: int
    rejected: int
    sent_back: int
    expired: int
    withdrawn: int
    stale: int
    rejection_rate: float | None = Field(description="The share of decisions that were rejections.")
    mean_approval_seconds: float | None = Field(description="From the request to the decision.")
    approval_times: ApprovalTimes


class UsageRow(UsageTotals):
    key: str | None = Field(
        description="The day, agent, tool or user. Null for erased users, and for unknown tools."
    )


class UsageReport(ResponseBody):
    """A tenant's totals for a period."""

    by: Extensible[Grouping]
    since: date
    until: date = Field(description="The last day, which is part of the period.")
    time_zone: str
    complete: bool = Field(description="False while runs from before an upgrade are being counted.")
    total: UsageTotals
    items: list[UsageRow]
    next: str | None = None
