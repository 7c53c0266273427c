"""Read how far a procedure has come, for a caller who looks before it has a result."""

from collections.abc import Mapping
from dataclasses import replace

from ringi.core.storage.store import Store
from ringi.gate.calls.outcomes import CallState, ask_the_ledger, read_calls, up_to_date
from ringi.gate.calls.record import CallRecord, CallRef
from ringi.gate.calls.results import Result
from ringi.gate.procedures.records import StepRecord, read_steps, renewal_ref
from ringi.gate.procedures.results import interrupted_result, result_so_far
from ringi.gate.runs.record import Run


def with_progress(store: Store, states: Mapping[CallRef, CallState]) -> dict[CallRef, CallState]:
    """Give each procedure that has begun, and has no result, the state of its steps."""
    return {
        ref: replace(state, result=_progress(store, call, state))
        if (call := state.call) and call.begun and not call.result
        else state
        for ref, state in states.items()
    }


def _progress(store: Store, call: CallRecord, state: CallState) -> Result:
    steps = [_as_of_now(store, s) for s in read_steps(store, call.ref, len(call.step_tools))]
    approval_id = state.result.approval_id
    if not state.run or state.run.ended:
        return interrupted_result(steps).but(approval_id=approval_id)
    return _so_far(state.run, call, steps, approval_id)


def _so_far(run: Run, call: CallRecord, steps: list[StepRecord], approval_id: str | None) -> Result:
    cursor = run.procedure if run.procedure and run.procedure.call_id == call.ref.id else None
    if cursor and cursor.renewing:
        approval_id = renewal_ref(call.ref, cursor.renewals).id
    return result_so_far(steps, cursor).but(approval_id=approval_id)


def _as_of_now(store: Store, step: StepRecord) -> StepRecord:
    """At most one step has a call whose outcome the gate has yet to record."""
    if step.granted and not step.result:
        return step.but(result=_open_result(store, step.ref))
    if step.undo_begun and not step.undo_result:
        return step.but(undo_result=_open_result(store, step.undo_ref))
    return step


def _open_result(store: Store, ref: CallRef) -> Result:
    state = read_calls(store, [ref])[ref]
    result = up_to_date(state.result, ask_the_ledger(store, [state.result]))
    # A write in flight is in doubt only once the procedure has halted on it.
    cursor = state.run.procedure if state.run and not state.run.ended else None
    in_flight = result.outcome == "in_doubt" and cursor and not cursor.awaits
    return Result(outcome="pending") if in_flight else result
