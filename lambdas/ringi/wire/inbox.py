"""A list of approvals, and what came of deciding many at once, as a client is shown them."""

from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.approvals import ApprovalView
from ringi.wire.statuses import ApprovalStatus
from ringi.wire.tolerance import Extensible, ResponseBody

MAX_COUNT = 100
MAX_DECISIONS = 100
MAX_SEARCH_LENGTH = 256

# `to_decide` waits for the caller's vote. `requested` is what the caller asked for.
InboxView = Literal["all", "to_decide", "requested"]
# An edit needs the arguments of one call, so it cannot be part of a batch.
BatchChoice = Literal["approve", "reject", "send_back"]


class ApprovalList(BaseModel):
    items: list[ApprovalView]
    next: str | None = None
    count: int = Field(description=f"How many match, on all pages. At most {MAX_COUNT}.")
    count_is_exact: bool = Field(description="False if more than `count` may match.")


class DecisionResult(ResponseBody):
    """What came of one decision of a batch."""

    id: str
    ok: bool = Field(description="It is recorded, or the call was already decided this way.")
    status: Extensible[ApprovalStatus] | None = Field(
        default=None, description="If `ok`: the approval's status afterwards."
    )
    code: str | None = Field(default=None, description="If not: the problem's code.")
    detail: str | None = None
