"""The inbox, and the ways from an approval back to it or on to the next."""

from dataclasses import dataclass, replace

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.entrypoints.api.approvals import views_of
from ringi.entrypoints.console.inbox_address import InboxAddress
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate import decisions
from ringi.gate.deputies import own_appointment
from ringi.gate.inbox.listing import Inbox, Wanted, cursor_at, place_at
from ringi.gate.inbox.replies import Replies, next_waiting, page_of_replies
from ringi.wire.approvals import ApprovalView

router = Router()
# How many that wait for other people are shown below those that wait for the reader.
OTHERS = 5


@dataclass(frozen=True)
class Line:
    approval: ApprovalView
    place: str
    cursor: str | None
    awaits_reader: bool


@dataclass(frozen=True)
class Section:
    replies: list[list[Line]]
    next_place: str | None

    @property
    def next(self) -> str | None:
        return cursor_at(self.next_place)


def _section(visit: Visit, inbox: Inbox, found: Replies) -> Section:
    approvals = [row.approval for rows in found.replies for row in rows]
    views = {view.id: view for view in views_of(*visit.asking, approvals, inbox.acts_for)}
    lines = [
        [
            Line(views[r.approval.id], r.place, cursor_at(r.place), inbox.awaits_vote(r.approval))
            for r in rows
        ]
        for rows in found.replies
    ]
    return Section(lines, found.next_place)


def _list(visit: Visit, template: str, *, may_redirect: bool) -> Html:
    inbox, address = Inbox(*visit.asking), parsed(InboxAddress, visit.query)
    wanted = address.wanted
    found = page_of_replies(inbox, wanted, place_at(address.cursor), int(address.size))
    if may_redirect and address.cursor and not (found.replies or found.next_place):
        # The reader has emptied the last page, and others may still wait on the first.
        return redirect(visit.url(address.path(cursor=None), sent=visit.query.get("sent")))
    others = Replies([], None)
    if wanted.view == "to_decide" and not address.cursor:
        others = page_of_replies(inbox, replace(wanted, view="others"), None, OTHERS)
    return page(
        visit,
        template,
        address=address,
        # Only the whole page shows it, so a refresh of the list does not read it.
        appointment=own_appointment(*visit.asking) if may_redirect else None,
        wanted=wanted,
        found=_section(visit, inbox, found),
        others=_section(visit, inbox, others),
        count=inbox.count(wanted),
        tab_counts={
            view: inbox.count(replace(wanted, status="pending", view=view))
            for view in ("to_decide", "requested")
        },
    )


@router.get("/")
def inbox() -> Html:
    return _list(visit_of(router), "inbox.html", may_redirect=True)


@router.get("/approvals/live")
def inbox_now() -> Html:
    return _list(visit_of(router), "parts/inbox.html", may_redirect=False)


@router.get("/approvals/<approval_id>/back")
def back(approval_id: str) -> Html:
    visit = visit_of(router)
    return redirect(visit.url(InboxAddress.carried_by(visit).path()))


@router.get("/approvals/<approval_id>/next")
def next_one(approval_id: str) -> Html:
    """It keeps to the reader's search and filters."""
    visit = visit_of(router)
    address = InboxAddress.carried_by(visit)
    decided = decisions.get_approval(*visit.asking, approval_id)
    wanted = Wanted("pending", "to_decide", address.q, address.tool, address.requester)
    if not (found := next_waiting(Inbox(*visit.asking), wanted, decided, place_at(address.at))):
        return redirect(visit.url(address.path()))
    at = cursor_at(wanted.place_of(found)) if found.call.run_id != decided.call.run_id else None
    return redirect(visit.url(f"/approvals/{found.id}", list=address.query(at=at or address.at)))
