"""Where a procedure goes after each step. Pure."""

from ringi.gate.calls.record import CallRecord
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import Result
from ringi.gate.limits.breakers import Circuit
from ringi.gate.procedures.results import is_done
from ringi.gate.runs.procedures import Cursor

# A call that waits for its tool's breaker is tried again no sooner than this.
SHORTEST_HOLD_SECONDS = 5
# Each hold also lasts this fraction of the time since the first, to spare the execution's history.
HOLD_BACKOFF = 0.5


def is_over(cursor: Cursor) -> bool:
    return not 1 <= cursor.number <= cursor.steps


def after_step(cursor: Cursor, result: Result) -> Cursor:
    if is_done(result) or cursor.on_failure == "continue":
        return _at(cursor, cursor.number + 1)
    return given_up(cursor, None)


def given_up(cursor: Cursor, why: str | None) -> Cursor:
    """No further step will run. `why` is an error's code, unless a step's failure is the cause."""
    cursor = cursor.but(cut_short=why, renewing=False)
    if cursor.on_failure == "undo":
        return _at(cursor.but(undoing=True), cursor.number - 1)
    return _at(cursor, cursor.steps + 1)


def after_undo(cursor: Cursor) -> Cursor:
    """An undo that fails does not keep the earlier steps from being undone."""
    return _at(cursor, cursor.number - 1)


def _at(cursor: Cursor, number: int) -> Cursor:
    return cursor.but(number=number, open_call=None, awaits=None, held_since=None)


def halted(cursor: Cursor, key: str) -> Cursor:
    """Steps that run straight on get a grace after the approval's expiry. A halt ends that."""
    return cursor.but(awaits=key, approved_until=cursor.approval_expires_at)


def needs_new_approval(cursor: Cursor, now: float) -> bool:
    return cursor.approved_until is not None and now >= cursor.approved_until


def held_until(cursor: Cursor, call: CallRecord, report: Report, circuit: Circuit) -> float:
    """When to deliver again a call that its tool handed back because its breaker was open."""
    waited = report.held_at - (cursor.held_since or report.held_at)
    until = report.held_at + max(SHORTEST_HOLD_SECONDS, waited * HOLD_BACKOFF)
    until = max(until, circuit.probes_from if circuit.open_until else 0)
    # Past its grant's time, the tool refuses the call for good.
    return min(until, call.grant.use_by + 1) if call.grant and call.grant.use_by else until
