"""List the approvals that a caller may see."""

from ringi.core.storage.pages import Page, read_page
from ringi.gate.approvals import votes
from ringi.gate.approvals.record import Approval, approvals_in, approvals_of
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.approvals import ApprovalStatus
from ringi.wire.callers import Caller


def list_approvals(
    deployment: GateServices, caller: Caller, status: ApprovalStatus, cursor: str | None, limit: int
) -> Page[Approval]:
    """Pending ones come soonest to expire first, and others newest first."""
    now = deployment.now()
    listing = approvals_in(caller.tenant, status) if caller.groups else approvals_of(caller, status)
    return read_page(
        deployment.store,
        Approval,
        [listing],
        cursor=cursor,
        limit=limit,
        back=status != "pending",
        wanted=lambda approval: (
            approval.status_at(now) == status and votes.may_see(caller, approval, now)
        ),
    )
