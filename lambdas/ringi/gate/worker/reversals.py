"""Find the place of a call that undoes an effect, and what stands in its way."""

import math
from dataclasses import replace

from ringi.core.identity import same_person
from ringi.core.storage.store import Store
from ringi.definitions.tools.tool import Effect
from ringi.gate.calls.procedure_indexes import is_earlier_in_the_run
from ringi.gate.calls.results import Result, unsuccessful
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.places import Place, read_history
from ringi.gate.ledger.undo_marks import Undoing
from ringi.wire.callers import Caller

BEING_UNDONE = unsuccessful(
    "conflict",
    "conflict",
    "This operation was done, and is now being undone. The outcome of that is not yet known. "
    "This call did not run.",
)
ALREADY_UNDONE = unsuccessful(
    "conflict",
    "conflict",
    "The effect that this call would reverse already has an undo. This call did not run.",
)


def place_of_undo(store: Store, own: Place, undoing: Undoing) -> Place:
    """The undo's key depends on the original alone, so all who ask for it meet at one entry."""
    history = read_history(store, undoing.key)
    return replace(own, key=undoing.key.but(version=""), history=history, rival=None)


def earlier_undo(store: Store, undoing: Undoing) -> Entry | None:
    entry = read_history(store, undoing.key).entries.get(undoing.key.version)
    return entry if entry and entry.state != "failed" else None


def rival_of_undo(
    own: Place, place: Place, undoing: Undoing, digests: set[str], margin: float
) -> Entry | None:
    """Another call of the reversing tool that is unsettled, or has already done the undo's work."""
    for entry in (*own.history.held, *place.history.held, *filter(None, [own.rival])):
        is_since = not (entry.effect.undone_key or _came_first(entry, undoing, margin))
        if not entry.settled or (is_since and entry.arguments_digest in digests):
            return entry
    return None


def _came_first(reversal: Entry, undoing: Undoing, margin: float) -> bool:
    """Whether it certainly took effect before the original was sent, and so did not reverse it.

    Two functions' clocks decide this only beyond `margin`, the most by which they differ.
    """
    if reversal.idempotency_key in undoing.earlier_reversals:
        return True
    # Any other outcome may have landed after its run had gone on to the next write.
    was_answered = reversal.settled_by == "tool"
    original = undoing.original_call_id
    if was_answered and original and is_earlier_in_the_run(reversal.call_id, original):
        return True
    landed_by = reversal.settled_at or math.inf
    if not reversal.acceptance:
        landed_by = min(landed_by, reversal.quiet_at)
    return landed_by + margin < undoing.original_claimed_at


def conflict_with(rival: Entry) -> Result:
    message = (
        "The reversing tool was already called with these arguments, in a call that did not count "
        "as the undo. An operator can open the entity's next version."
        if rival.settled
        else "Another call of this tool on the same entity is not yet settled."
    )
    return unsuccessful("conflict", "conflict", f"{message} This call did not run.")


def conflict_in_flight(caller: Caller, undo: Entry) -> Result | None:
    """Only its own caller may wait for an unsettled undo, because waiting yields its result."""
    return None if same_person(undo.caller, caller) else ALREADY_UNDONE


def as_shown_to(caller: Caller, undo: Entry, effect: Effect) -> Entry:
    """The requester may learn that an operator has undone the effect, but not with what result."""
    return (
        undo if effect.shared_result or same_person(undo.caller, caller) else undo.but(result=None)
    )
