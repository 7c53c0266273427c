"""Wake the runs that wait for an effect to be settled.

A tool's function, a back end and an operator can each settle an effect, and not all of them may
touch a run. So the entry itself lists the runs that wait for it, and stays due from the moment it
is settled until they have been woken. The reconciler finds it if nobody else gets there first.
"""

from ringi.core.storage.store import retry_lost_races
from ringi.core.telemetry import log_error
from ringi.gate.ledger.entry import Entry
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import Run, run_key
from ringi.gate.runs.task_tokens import wake


def awaited_by(entry: Entry, run: Run) -> Entry:
    """Commit this with the run's own wait. A settlement in between makes that commit lose."""
    return entry.but(waiting_runs=tuple(dict.fromkeys((*entry.waiting_runs, run.id))))


@retry_lost_races
def wake_waiting_runs(deployment: RunServices, seen: Entry) -> None:
    entry = deployment.store.latest(seen)
    if not entry.runs_to_wake:
        return
    for run_id in entry.runs_to_wake:
        if run := deployment.store.get(run_key(entry.effect.tenant, run_id)):
            wake(deployment, run)
    deployment.commit([entry.but(runs_to_wake=())])


def try_to_wake_waiting_runs(deployment: RunServices, entry: Entry) -> None:
    """For use just after a settlement. A failure is only logged: the reconciler will retry."""
    try:
        if entry.runs_to_wake:
            wake_waiting_runs(deployment, entry)
    except Exception as error:
        log_error("A run that waits for an effect could not be woken", error)
