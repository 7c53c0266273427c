"""Store a change to a ledger entry, in one transaction with its audit event."""

from collections.abc import Callable
from contextlib import suppress

from ringi.core.audit_events import EventType
from ringi.core.storage.store import Change, LostRace, retry_lost_races
from ringi.gate.ledger import rules
from ringi.gate.ledger.entry import Entry, State
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller

_EVENTS: dict[State, EventType] = {
    "accepted": "effect.accepted",
    "done": "effect.done",
    "failed": "effect.failed",
    "in_doubt": "effect.in_doubt",
}


@retry_lost_races
def record(deployment: CallServices, seen: Entry, outcome: Callable[[Entry], Entry]) -> Entry:
    """Apply `outcome` to the entry, unless it was settled or dispatched again since `seen`."""
    entry, now = deployment.store.latest(seen), deployment.now()
    if rules.moved_past(entry, seen):
        if outcome(seen).state == "done":
            note_late_result(deployment, seen, entry)
        return entry
    changed = outcome(entry)
    if changed != entry:
        deployment.commit(transition(entry, changed, now))
    return changed


def transition(
    entry: Entry, changed: Entry, now: float, by: Caller | None = None, reason: str | None = None
) -> list[Change]:
    """What to commit for a change: the entry, its audit event and any amount that it frees."""
    changes: list[Change] = [changed]
    if changed.state != entry.state:
        detail = {"settled_by": changed.settled_by, "error": changed.error, "reason": reason}
        detail = {name: value for name, value in detail.items() if value}
        # One dispatch can reach a state twice: by becoming overdue, or by a correction.
        is_overdue = (entry.state, changed.state) == ("accepted", "in_doubt")
        event = changed.later_event if is_overdue or entry.settled else changed.event
        changes.append(event(_EVENTS[changed.state], now, by, **detail))
    if (news := changed.contradiction) and news != entry.contradiction and not news.dismissed:
        said = {"happened": news.statement.happened, "claim": news.claim}
        changes.append(changed.later_event("effect.contradicted", now, news.statement.by, **said))
    if changed.state == "failed" and entry.state != "failed" and entry.reservation:
        changes += entry.reservation.release()
    return changes


def note_late_result(deployment: CallServices, seen: Entry, entry: Entry) -> None:
    """Audit a success that arrives after the effect was recorded as failed.

    It means that the tool's `lands_within` is too short, or that an operator was wrong.
    """
    if entry.claim > seen.claim or entry.state == "failed":
        with suppress(LostRace):
            deployment.commit([seen.event("effect.late_result", deployment.now())])


def expire_lease(deployment: CallServices, entry: Entry) -> Entry:
    now = deployment.now()
    if not rules.lease_expired(entry, now):
        return entry
    return record(
        deployment, entry, lambda e: rules.abandoned(e, now) if e.state == "pending" else e
    )
