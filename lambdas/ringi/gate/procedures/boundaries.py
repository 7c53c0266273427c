"""Begin a procedure that has its grant, and end one that has nothing more to do."""

from ringi.core.storage.store import CapReached, Change, Store
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.record import GRANT_SECONDS, CallRecord, call_key
from ringi.gate.calls.results import Result
from ringi.gate.grants import waiting_for
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.procedures import amounts
from ringi.gate.procedures.records import Plan, StepRecord, read_steps
from ringi.gate.procedures.results import (
    final_result,
    is_done,
    view_of,
    why_left,
    with_steps,
)
from ringi.gate.runs.procedures import Cursor, ProcedureRecord, StepKey, procedure_key
from ringi.gate.runs.record import Run
from ringi.gate.services import CallServices
from ringi.gate.worker.amounts import OVER_THE_CAP


def begin(deployment: CallServices, run: Run, call: CallRecord, plan: Plan) -> None:
    """Reserve the amounts of all steps, and set the run's cursor. Or else refuse the procedure."""
    store, ref, now = deployment.store, call.ref, deployment.now()
    steps = read_steps(store, ref, len(call.step_tools))
    keys = [call_key(step.ref) for step in steps if not step.result]
    totals = amounts.totals_of(deployment, store.existing(keys))

    def refuse(refusal: Result) -> None:
        refusal = with_steps(refusal, [view_of(step) for step in steps])
        event = call.event("limit.reached", now, error=refusal.error)
        deployment.commit([run, call.but(result=refusal), event])

    if isinstance(totals, Result):
        return refuse(totals)
    cursor = Cursor(
        call_id=ref.id,
        tool=ref.tool,
        index=ref.index,
        steps=len(call.step_tools),
        on_failure=plan.on_failure,
        reserved=totals,
    )
    record = ProcedureRecord(
        id=ref.id,
        run_id=run.id,
        root_id=run.root_id,
        agent=run.agent,
        tool=ref.tool,
        requester=run.caller,
        steps=tuple(
            StepKey(tool=s.tool, call_id=s.ref.id, key=s.effect_key, replayed=is_done(s.result))
            for s in steps
        ),
        started_at=now,
    )
    run_with_cursor = run.but(procedure=under_approval(deployment, cursor, call))
    event = record.event("procedure.started", now, run.caller, steps=cursor.steps)
    try:
        deployment.commit(
            [run_with_cursor, call.but(begun=True), record, event, *amounts.taken(totals)]
        )
    except CapReached:
        refuse(OVER_THE_CAP)


def under_approval(deployment: CallServices, cursor: Cursor, granted: CallRecord) -> Cursor:
    """The cursor, with the approval that `granted` rests on, if it rests on one."""
    approval_id = granted.grant.approval_id if granted.grant else None
    key = approval_key(granted.ref.tenant, approval_id or "")
    if not (approval_id and (approval := deployment.store.get(key))):
        return cursor
    return cursor.but(
        approval_id=approval.id,
        approval_expires_at=approval.expires_at,
        approved_until=approval.expires_at + GRANT_SECONDS,
        renewing=False,
    )


def finish(deployment: CallServices, run: Run, cursor: Cursor, call: CallRecord) -> None:
    """Store the result, free the amounts of steps that never ran, and say what is left."""
    store, now = deployment.store, deployment.now()
    steps = _with_others_undos(store, read_steps(store, call.ref, cursor.steps))
    did_not_undo = cursor.on_failure == "undo" and not cursor.undoing
    result = final_result(steps, "stop" if did_not_undo else cursor.on_failure, cursor.cut_short)
    changes: list[Change] = [
        waiting_for(deployment, run.but(procedure=None), []),
        call.but(result=result),
        call.event("procedure.ended", now, outcome=result.outcome, error=result.error),
        *cursor.release(),
    ]
    if record := store.get(procedure_key(run.tenant, call.ref.id)):
        keys = tuple(
            key.but(
                replayed=bool(step.result and step.result.outcome == "replayed"),
                why_left=why_left(step) if cursor.undoing else None,
            )
            for key, step in zip(record.steps, steps, strict=True)
        )
        record = record.but(steps=keys, status="finished", ended_at=now)
        # The items of a batch are independent, so those that are done leave nothing half done.
        if result.error == "partly_done" and cursor.on_failure != "continue":
            changes += record.handed_over("not_undone" if cursor.undoing else "stopped", now)
        else:
            changes.append(record)
    deployment.commit(changes)


def _with_others_undos(store: Store, steps: list[StepRecord]) -> list[StepRecord]:
    """While the procedure was halted, someone may have undone a step that it did or replayed."""
    keys = {
        step.number: entry_key(effect).abridged()
        for step in steps
        if is_done(step.result) and not is_done(step.undo_result)
        if (effect := EffectKey.parse(step.effect_key or ""))
    }
    found = store.read(keys.values())
    undone = {n for n, key in keys.items() if (entry := found.get(key)) and entry.is_undone}
    elsewhere = Result(outcome="replayed", message="Another call had undone it.")
    return [s.but(undo_result=elsewhere) if s.number in undone else s for s in steps]
