"""End a run, whoever ends it. Ending it withdraws its approvals and fences off its calls."""

from collections.abc import Sequence

from ringi.core.identity import same_person
from ringi.core.storage.records import Key
from ringi.core.storage.store import Change, retry_lost_races, unchanged
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.procedure_indexes import step_ref
from ringi.gate.calls.record import CallRef, call_key
from ringi.gate.calls.reports import Report
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.procedures import Cursor, StepKey, procedure_key
from ringi.gate.runs.record import AnyRun, PlannedEnd, Run, run_key
from ringi.gate.runs.task_tokens import try_to_wake
from ringi.wire.callers import Caller
from ringi.wire.codes import RelayedCode, RunReason
from ringi.wire.statuses import RunStatus


def ending(
    deployment: RunServices,
    run: AnyRun,
    status: RunStatus,
    reason: RunReason | RelayedCode | None,
    *,
    detail: str | None = None,
    by: Caller | None = None,
) -> tuple[AnyRun, list[Change]]:
    """The ended run, and the changes that store it. No run below it may still be open."""
    changes = [*_withdrawals(deployment, run, by), *_interruption(deployment, run)]
    now = deployment.now()
    ended = run.but(status=status, reason=reason, detail=detail, ended_at=now)
    ended = ended.but(open_step=None, approvals=(), held_until=None, leaving=None, procedure=None)
    if status == "cancelled" and by and not same_person(by, run.caller):
        ended = ended.but(cancelled_by=by.user)
    event = ended.event("run.ended", now, by, status=status, reason=reason)
    return ended, [ended, *changes, event]


def _withdrawals(deployment: RunServices, run: Run, by: Caller | None) -> list[Change]:
    keys = [approval_key(run.tenant, approval_id) for approval_id in run.approvals]
    changes: list[Change] = []
    for approval in deployment.store.existing(keys):
        if approval.status == "pending":
            now = deployment.now()
            withdrawn = approval.closed("withdrawn", now)
            changes += [withdrawn, withdrawn.event("approval.withdrawn", now, by)]
    return changes


def _interruption(deployment: RunServices, run: Run) -> list[Change]:
    """A run that ends in the middle of a procedure leaves the rest of it to the operators."""
    if not (cursor := run.procedure):
        return []
    record = deployment.store.get(procedure_key(run.tenant, cursor.call_id))
    if not record:
        return [*cursor.release()]
    told = record.handed_over("interrupted", deployment.now())
    return [*told, *_amounts_freed(deployment, run, cursor, record.steps)]


def _amounts_freed(
    deployment: RunServices, run: Run, cursor: Cursor, steps: tuple[StepKey, ...]
) -> Sequence[Change]:
    """Of the steps that will never run, with one that has its grant and has claimed no key."""
    tool = steps[cursor.number - 1].tool if cursor.open_call and not cursor.undoing else ""
    if not (rest := cursor.reserved.get(tool)) or run.open_step is None:
        return cursor.release()
    procedure = CallRef(
        tenant=run.tenant, run_id=run.id, tool=cursor.tool, step=run.open_step, index=cursor.index
    )
    blank = Report(ref=step_ref(procedure, cursor.number, tool))
    found = deployment.store.read([call_key(blank.ref), blank.key().abridged()])
    call, report = found.get(call_key(blank.ref)), found.latest(blank)
    if report.own_claim or not (call and call.grant and (share := call.grant.reserved)):
        return cursor.release()
    reserved = cursor.reserved | {tool: rest.but(amount=rest.amount + share.amount)}
    # A claim rewrites the report, so this commit loses if the step claims its key first.
    return [unchanged(report), *cursor.but(reserved=reserved).release()]


def stopped(deployment: RunServices, run: AnyRun, reason: RunReason) -> tuple[AnyRun, list[Change]]:
    event = run.event("limit.reached", deployment.now(), error=reason)
    ended, changes = ending(deployment, run, "stopped", reason)
    return ended, [event, *changes]


@retry_lost_races
def end_run(
    deployment: RunServices,
    key: Key[AnyRun],
    status: RunStatus,
    reason: RunReason | RelayedCode,
    *,
    detail: str | None = None,
    by: Caller | None = None,
    wind_down: bool = False,
) -> AnyRun | None:
    """A run that has already ended stays as it is.

    With `wind_down`, a run whose procedure has begun takes no further step, but ends only once that
    procedure has dealt with its finished steps. The run that is returned may then still be open.
    """
    run = deployment.store.get(key)
    if not run or run.ended:
        return run
    how = run.leaving or PlannedEnd(status=status, reason=reason, detail=detail, by=by)
    how = how.but(winds_down=wind_down and (how.winds_down or not run.leaving))
    if how.winds_down and run.procedure:
        return run if run.leaving else _stop_procedure(deployment, run, how)
    if run.open_below:
        # Stored first, so that a crash among the children still ends the whole tree.
        if run.leaving != how:
            due_at = deployment.now() + deployment.options.reconcile_after_seconds
            deployment.commit([run.but(leaving=how, due_at=due_at)])
        run = end_those_below(deployment, run, by=how.by, wind_down=how.winds_down)
        if run.ended or (how.winds_down and run.open_below):
            return run
    due_at = deployment.now() + deployment.options.reconcile_after_seconds
    run = run.but(owes_a_wake=True, due_at=due_at)
    ended, changes = ending(
        deployment, run, how.status, RelayedCode(how.reason), detail=how.detail, by=how.by
    )
    deployment.commit(changes)
    # A waiting execution wakes, finds its run ended and finishes. If this function dies first, the
    # reconciler wakes it.
    try_to_wake(deployment, ended)
    return ended


def _stop_procedure(deployment: RunServices, run: AnyRun, how: PlannedEnd) -> AnyRun:
    """A procedure that is halted on an effect goes on waiting. Any other is woken to wind down."""
    leaving = run.but(leaving=how)
    if run.procedure and not run.procedure.awaits:
        due_at = deployment.now() + deployment.options.reconcile_after_seconds
        leaving = leaving.but(status="running", approvals=(), held_until=None, due_at=due_at)
    deployment.commit([leaving, *_withdrawals(deployment, run, how.by)])
    if not leaving.held_until:
        try_to_wake(deployment, leaving)
    return leaving.stored()


def end_those_below(
    deployment: RunServices, run: AnyRun, by: Caller | None, *, wind_down: bool = False
) -> AnyRun:
    """Returns the run as it then stands."""
    for run_id in run.open_below:
        key = Key(type(run), run_key(run.tenant, run_id).partition)
        end_run(deployment, key, "cancelled", "cancelled", by=by, wind_down=wind_down)
    return deployment.store.latest(run)


def finish_planned_end(deployment: RunServices, run: AnyRun, how: PlannedEnd) -> AnyRun:
    reason = RelayedCode(how.reason)
    return end_run(deployment, run.key(), how.status, reason, wind_down=how.winds_down) or run


def close_if_dead(deployment: RunServices, run: Run) -> bool:
    """End a run whose execution is over or never began. True if it was such a run."""
    status = deployment.executions.status(run)
    # A new execution can take a moment to start, and another to show.
    if status == "RUNNING" or (status is None and deployment.now() < run.due_at):
        return False
    close_after(deployment, run.key(), status)
    return True


def close_after(deployment: RunServices, key: Key[Run], execution_status: str | None) -> None:
    if execution_status == "ABORTED":
        end_run(deployment, key, "cancelled", "execution_stopped")
    else:
        end_run(deployment, key, "failed", "execution_lost" if execution_status else "not_started")
