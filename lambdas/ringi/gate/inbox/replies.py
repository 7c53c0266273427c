"""Keep the calls of one reply together, even if their deadlines differ or a page would end."""

from dataclasses import dataclass

from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.inbox.listing import Inbox, Row, Wanted
from ringi.gate.runs.record import run_key


@dataclass(frozen=True)
class Replies:
    # Each reply's rows, in the order in which its calls run.
    replies: list[list[Row]]
    next_place: str | None


def page_of_replies(inbox: Inbox, wanted: Wanted, after: str | None, limit: int) -> Replies:
    """A pending reply is on the page of its first row, so a page may go a little past `limit`."""
    page = inbox.page(wanted, after, limit)
    replies: dict[tuple[str, int], list[Row]] = {}
    for row in page.rows:
        replies.setdefault(_reply_of(row.approval), []).append(row)
    if wanted.status != "pending":
        return Replies(list(map(_in_running_order, replies.values())), page.next_place)
    for approval in _waiting_beside(inbox, [row.approval for row in page.rows]):
        rows, place = replies.get(_reply_of(approval)), inbox.place_of(wanted, approval)
        if rows and place and all(row.approval.id != approval.id for row in rows):
            rows.append(Row(place, approval))

    whole: list[list[Row]] = []
    reached = after
    for row in page.rows:
        rows = replies[_reply_of(row.approval)]
        if row.place == min(each.place for each in rows):
            if sum(map(len, whole)) >= limit:
                return Replies(whole, reached)
            whole.append(_in_running_order(rows))
        reached = row.place
    if page.rows and page.next_place and not whole:
        # Earlier pages have shown all of these.
        return page_of_replies(inbox, wanted, page.next_place, limit)
    return Replies(whole, page.next_place)


def next_waiting(
    inbox: Inbox, wanted: Wanted, decided: Approval, at: str | None
) -> Approval | None:
    """The next call of the same reply, or else the first after `at`, or else the first of all."""
    for approval in _waiting_beside(inbox, [decided]):
        if approval.id != decided.id and inbox.awaits_vote(approval):
            return approval
    for after in (at, None) if at else (None,):
        for row in inbox.page(wanted, after, 2).rows:
            if row.approval.id != decided.id:
                return row.approval
    return None


def _reply_of(approval: Approval) -> tuple[str, int]:
    return approval.call.run_id, approval.call.step


def _in_running_order(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row.approval.call.index)


def _waiting_beside(inbox: Inbox, approvals: list[Approval]) -> list[Approval]:
    """Every approval for which the runs of these now wait."""
    keys = dict.fromkeys(run_key(each.call.tenant, each.call.run_id) for each in approvals)
    runs = inbox.store.existing(keys)
    names = [approval_key(run.tenant, each).partition for run in runs for each in run.approvals]
    return list(filter(None, inbox.read(names)))
