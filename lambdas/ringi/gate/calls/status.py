"""What has come of a call so far, worked out from the stored records each time that it is asked."""

from collections.abc import Sequence
from typing import get_args

from ringi.core.audit_events import Event, EventType
from ringi.core.storage.records import Key, partition
from ringi.core.storage.store import Store
from ringi.gate.calls.outcomes import ask_the_ledger, read_calls, up_to_date
from ringi.gate.calls.record import CallRef, call_key
from ringi.gate.calls.results import Result, Watch, watched
from ringi.gate.calls.sentences import is_a_denial
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.runs.record import Run, run_key
from ringi.wire.calls import Outcome

# The events that end a call without a claim of its own, and the usual outcome of each.
_ENDINGS: dict[EventType, Outcome] = {
    "effect.replayed": "replayed",
    "effect.conflict": "conflict",
    "limit.reached": "denied",
    "call.refused": "denied",
    "procedure.ended": "error",
}


def while_running(result: Result) -> Result:
    """For a call whose run still waits for it. A write in flight is not yet in doubt."""
    if result.outcome != "in_doubt":
        return result
    return result.but(outcome="pending", message="This call is running.")


def current_results(store: Store, refs: Sequence[CallRef]) -> dict[CallRef, Result]:
    """Leaves out each call whose own records have expired or been erased."""
    if not refs:
        return {}
    states = read_calls(store, refs)
    ledger = ask_the_ledger(store, (state.result for state in states.values()))
    # Read the calls last. An erasure removes them first, so one that is still there was read whole.
    found = store.read(key for ref in refs for key in (call_key(ref), _run_key(ref)))
    return {
        ref: _as_its_run_stands(up_to_date(state.result, ledger), ref, run)
        for ref, state in states.items()
        if found.get(call_key(ref)) and (run := found.get(_run_key(ref)))
    }


def _run_key(ref: CallRef) -> Key[Run]:
    return run_key(ref.tenant, ref.run_id)


def _as_its_run_stands(result: Result, ref: CallRef, run: Run) -> Result:
    return while_running(result) if run.open_step == ref.step and not run.ended else result


def lasting_results(store: Store, calls: dict[CallRef, EffectKey | None]) -> dict[CallRef, Result]:
    """What the ledger and the audit trail still say of calls whose own records are gone.

    `calls` gives the key of each write. A call that left nothing in either is left out.
    """
    entries = {ref: entry_key(effect).abridged() for ref, effect in calls.items() if effect}
    events = (_event_key(ref, kind) for ref in calls for kind in _ENDINGS)
    found = store.read([*entries.values(), *events])
    results = {}
    for ref in calls:
        entry = found.get(entries[ref]) if ref in entries else None
        if entry and entry.call_id == ref.id:
            results[ref] = watched(Watch(effect=entry.effect, claim=entry.claim, own=True), entry)
            continue
        for kind, outcome in _ENDINGS.items():
            if event := found.get(_event_key(ref, kind)):
                results[ref] = _ended_by(event, outcome)
    return results


def _event_key(ref: CallRef, kind: EventType) -> Key[Event]:
    return Key(Event, partition(ref.tenant, "audit", ref.run_id), f"{ref.id}/{kind}")


def _ended_by(event: Event, outcome: Outcome) -> Result:
    error = event.detail.get("error")
    code = error if isinstance(error, str) else None
    if event.type == "procedure.ended":
        outcome = next(
            (each for each in get_args(Outcome) if each == event.detail.get("outcome")), outcome
        )
    elif code == "approval_expired":
        outcome = "expired"
    # `call.refused` also records an error of the tool.
    elif event.type == "call.refused" and not is_a_denial(code):
        outcome = "error"
    return Result(outcome=outcome, error=code)
