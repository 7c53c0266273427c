"""The route that lists approvals."""

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.entrypoints.api.approvals import approval_view
from ringi.entrypoints.api.common import Cursor, Items, Limit, asking
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.inbox.listing import list_approvals
from ringi.wire.approvals import ApprovalStatus, ApprovalView
from ringi.wire.callers import Caller

router = Router()


def approval_views(
    deployment: GateServices, caller: Caller, status: ApprovalStatus, cursor: str | None, limit: int
) -> Items[ApprovalView]:
    page = list_approvals(deployment, caller, status, cursor, limit)
    views = [approval_view(deployment, caller, approval) for approval in page.records]
    return Items(items=views, next=page.cursor)


@router.get("/v1/approvals", summary="List approvals; pending ones soonest to expire first")
def index(
    status: ApprovalStatus = "pending", cursor: Cursor = None, limit: Limit = 25
) -> Items[ApprovalView]:
    return approval_views(*asking(router), status, cursor, limit)
