"""Repair whatever a lost event or a crash left between two systems."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from ringi.core.storage.records import DUE, Key, R, position
from ringi.core.storage.store import LostRace
from ringi.core.telemetry import log_error
from ringi.gate.approvals.events import with_due_notices
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.tool_requests import GateServices, SettleRequest
from ringi.gate.grants import LOOK_IN_SECONDS, waiting_for
from ringi.gate.ledger import rules
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.transitions import expire_lease, record
from ringi.gate.procedures.waits import has_news
from ringi.gate.run_endings import close_after, close_if_dead, end_run, finish_planned_end
from ringi.gate.runs.task_tokens import wake
from ringi.gate.undos import repair_undo
from ringi.gate.waiting_runs import wake_waiting_runs
from ringi.loop.agent_run import AgentRun
from ringi.loop.requests.execution_input import run_of_execution
from ringi.loop.steps.renewal import is_about_to_expire
from ringi.operations.erasure.due_sweeps import sweep_due
from ringi.wire.values import Json

PAGE = 100


def reconcile(deployment: GateServices, deadline: float) -> int:
    """Take what is due from the sparse indexes, oldest first. Returns how many repairs failed."""
    halfway = (deployment.now() + deadline) / 2
    effects = _repair_all(deployment, Entry, _repair_effect, halfway)
    runs = _repair_all(deployment, AgentRun, _repair_run, deadline)
    return effects + runs + sweep_due(deployment, deadline)


def close_execution(
    deployment: GateServices, execution: str, started: float, given: Json, status: str
) -> None:
    """Close a run as soon as its execution is reported dead, without waiting for it to fall due."""
    key = run_of_execution(deployment, execution, started, given)
    run = deployment.store.get(key)
    if run and run.execution == execution:
        close_after(deployment, key, status)


def _repair_all(
    deployment: GateServices, kind: type[R], repair: Callable[[GateServices, R], None], until: float
) -> int:
    failures, due_by = 0, position(deployment.now(), "~")
    for key in _due(deployment, kind, due_by):
        if deployment.now() >= until:
            break
        # Read one at a time, so that a record which cannot be read holds up no other.
        try:
            stored = deployment.store.get(key)
            # The index lags behind the table, so check that the record itself is still due.
            if stored and stored.listings().get(DUE, "~") <= due_by:
                repair(deployment, stored)
        except Exception as error:
            log_error(f"A {kind.__name__} could not be repaired", error)
            failures += 1
    return failures


def _due(deployment: GateServices, kind: type[R], due_by: str) -> Iterator[Key[R]]:
    after = ""
    while True:
        rows = deployment.store.listed(
            kind, [DUE], after=after, until=due_by, limit=PAGE, back=False
        )
        yield from (key for _, key in rows)
        if len(rows) < PAGE:
            return
        after = rows[-1][0]


def _repair_effect(deployment: GateServices, entry: Entry) -> None:
    repair_undo(deployment, entry)
    if entry.runs_to_wake:
        wake_waiting_runs(deployment, entry)
    entry = expire_lease(deployment, entry)
    if entry.state not in ("in_doubt", "accepted"):
        return
    tool = deployment.catalog.tool(entry.tool)
    deployed = tool and tool.effect and tool.effect.operation == entry.effect.operation
    has_lookup = tool and tool.effect and tool.effect.lookup
    ask, now = deployed and (has_lookup or not entry.acceptance), deployment.now()

    # Reschedule before asking, so that the backoff applies even if the lookup kills its function.
    def rescheduled(latest: Entry) -> Entry:
        # A lookup gets one last turn after the deadline, so operators are not called in vain.
        had_its_turn = latest.acceptance and (latest.due_at or 0) > latest.acceptance.until
        if rules.is_overdue(latest, now) and (had_its_turn or not ask):
            latest = rules.overdue(latest)
        return latest.but(due_at=rules.next_try(latest, now)) if ask else rules.unasked(latest)

    record(deployment, entry, rescheduled)
    if ask:
        deployment.functions.settle(entry.tool, SettleRequest(effect=entry.effect))


def _repair_run(deployment: GateServices, run: AgentRun) -> None:
    if run.ended:
        wake(deployment, run)
        with suppress(LostRace):
            deployment.commit([run.but(owes_a_wake=False)])
        return
    # A cancelled run stays open while a procedure, its own or one below it, winds down.
    if run.leaving and (run := finish_planned_end(deployment, run, run.leaving)).ended:
        return
    if deployment.options.is_before_a_restore(run.requested_at):
        end_run(deployment, run.key(), "cancelled", "restored")
        return
    if close_if_dead(deployment, run):
        return
    is_halted = run.procedure and run.held_until
    if is_halted and (has_news(deployment, run) or is_about_to_expire(deployment, run)):
        wake(deployment, run)
    # Nothing to repair: child runs have their own due times, and a held execution has its own
    # timer.
    if run.open_below or deployment.now() < (run.held_until or 0):
        if run.status == "waiting":
            with suppress(LostRace):
                deployment.commit([run.but(due_at=deployment.now() + LOOK_IN_SECONDS)])
        return
    keys = [approval_key(run.tenant, approval_id) for approval_id in run.approvals]
    approvals = deployment.store.existing(keys)
    # Waking a run that has no news would only use up its execution's history.
    statuses = {approval.status_at(deployment.now()) for approval in approvals}
    if statuses == {"pending"} and not is_about_to_expire(deployment, run):
        now = deployment.now()
        told = [with_due_notices(approval, now) for approval in approvals]
        changes = [change for each, events in told if events for change in (each, *events)]
        with suppress(LostRace):
            deployment.commit([waiting_for(deployment, run, [each for each, _ in told]), *changes])
    else:
        wake(deployment, run)
