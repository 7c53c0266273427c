"""The inbox."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel

from ringi.entrypoints.api.inbox import approval_views
from ringi.entrypoints.console.responses import Html, page
from ringi.entrypoints.console.visits import parsed, visit_of
from ringi.wire.approvals import ApprovalStatus

router = Router()
PAGE = 25


class Filter(BaseModel):
    status: ApprovalStatus = "pending"
    cursor: str | None = None


def _list(template: str) -> Html:
    visit = visit_of(router)
    wanted = parsed(Filter, visit.query)
    found = approval_views(*visit.asking, wanted.status, wanted.cursor, PAGE)
    user = visit.asking[1].user
    mine = [
        approval
        for approval in found.items
        if approval.can_decide and not any(v.counts and v.user == user for v in approval.votes)
    ]
    return page(visit, template, wanted=wanted, found=found, mine=mine)


@router.get("/")
def inbox() -> Html:
    return _list("inbox.html")


@router.get("/approvals/live")
def inbox_now() -> Html:
    return _list("parts/inbox.html")
