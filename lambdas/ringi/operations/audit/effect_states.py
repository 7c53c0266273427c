"""What the events of one claim say became of its effect. Pure."""

import re
from collections.abc import Iterable

from ringi.core.audit_events import Event
from ringi.gate.ledger.entry import State

STATES: dict[str, State] = {
    "effect.claimed": "pending",
    "effect.retried": "pending",
    "effect.done": "done",
    "effect.failed": "failed",
    "effect.in_doubt": "in_doubt",
    "effect.accepted": "accepted",
}

# The id of an event that one dispatch can have twice holds the entry's revision.
_REVISION = re.compile(r"/\d+\.(\d{1,9})/")


def latest_change(events: Iterable[Event]) -> Event | None:
    """The event that gave the claim its present state."""
    return max((event for event in events if event.type in STATES), key=_order, default=None)


def _order(event: Event) -> tuple[int, bool, int, bool, float]:
    """Time comes last, because the functions that wrote the events each have their own clock."""
    fence, state = event.detail.get("fence"), STATES[event.type]
    revision = _REVISION.search(event.id)
    return (
        fence if isinstance(fence, int) else 0,
        state in ("done", "failed"),
        int(revision[1]) if revision else 0,
        state != "pending",
        event.at,
    )
