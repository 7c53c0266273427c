"""The route that lists, counts and searches approvals."""

from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query

from ringi.entrypoints.api.approvals import views_of
from ringi.entrypoints.api.common import Cursor, Limit, asking
from ringi.gate.inbox.listing import Inbox, Wanted, cursor_at, place_at
from ringi.wire.inbox import MAX_SEARCH_LENGTH, ApprovalList, InboxView
from ringi.wire.statuses import ApprovalStatus

router = Router()

Search = Annotated[
    str,
    Query(
        max_length=MAX_SEARCH_LENGTH,
        description="The start of an entity, a requester or a tool. Case and width are ignored.",
    ),
]
Name = Annotated[str, Query(max_length=MAX_SEARCH_LENGTH, description="Its whole name.")]


@router.get("/v1/approvals", summary="List approvals; pending ones soonest to expire first")
def index(
    status: ApprovalStatus = "pending",
    view: InboxView = "all",
    q: Search = "",
    tool: Name = "",
    requester: Name = "",
    cursor: Cursor = None,
    limit: Limit = 25,
) -> ApprovalList:
    inbox, wanted = Inbox(*asking(router)), Wanted(status, view, q, tool, requester)
    page, count = inbox.page(wanted, place_at(cursor), limit), inbox.count(wanted)
    return ApprovalList(
        items=views_of(*asking(router), [row.approval for row in page.rows], inbox.acts_for),
        next=cursor_at(page.next_place),
        count=count.number,
        count_is_exact=count.is_exact,
    )
