"""The reconciler's part: count what the stream did not."""

from contextlib import suppress

from ringi.core.storage.records import position
from ringi.core.storage.store import Delete, LostRace, Store
from ringi.core.telemetry import log_error
from ringi.gate.runs.record import Run, runs_of_tenant
from ringi.gate.services import CallServices
from ringi.operations.usage.counting import RUNS_AT_A_TIME, count_runs
from ringi.operations.usage.records import BACKFILLS, RECOUNTS, Backfill, Recount
from ringi.operations.usage.stream import count_and_follow, count_later, count_now_or_later


def catch_up(deployment: CallServices, deadline: float) -> int:
    """Returns how many recounts failed. Those stay due."""
    failures = 0
    for due in deployment.store.query(Recount, RECOUNTS, end=position(deployment.now(), "~")):
        if deployment.now() >= deadline:
            break
        try:
            count_and_follow(deployment, due.tenant, due.run_ids)
            deployment.commit([Delete(due.key())])
        except Exception as error:
            log_error("Usage could not be counted", error)
            failures += 1
            _split(deployment, due)
    for backfill in deployment.store.query(Backfill, BACKFILLS):
        # Another pass, or a new deployment, may move it meanwhile.
        with suppress(LostRace):
            _go_on_with(deployment, backfill, deadline)
    return failures


def _split(deployment: CallServices, due: Recount) -> None:
    """So that one run which cannot be counted holds up no other."""
    if len(due.run_ids) > 1:
        for run_id in due.run_ids:
            count_later(deployment, due.tenant, [run_id], deployment.now())
        deployment.commit([Delete(due.key())])


def _go_on_with(deployment: CallServices, backfill: Backfill, deadline: float) -> None:
    while deployment.now() < deadline:
        run_ids, after = listed_runs(deployment.store, backfill.tenant, backfill.after)
        if not run_ids:
            deployment.commit([Delete(backfill.key())])
            return
        count_now_or_later(deployment, backfill.tenant, run_ids)
        deployment.commit([backfill := backfill.but(after=after)])
        backfill = backfill.stored()


def listed_runs(store: Store, tenant: str, after: str) -> tuple[list[str], str]:
    """The ids of the next older runs, and the position of the last."""
    listings = [runs_of_tenant(tenant)]
    rows = store.listed(Run, listings, after=after, limit=RUNS_AT_A_TIME, back=True)
    return [key.partition.rpartition("#")[2] for _, key in rows], rows[-1][0] if rows else after


def count_every_run(deployment: CallServices, tenant: str) -> None:
    """For the sandbox, which has no stream."""
    run_ids, after = listed_runs(deployment.store, tenant, "")
    while run_ids:
        count_runs(deployment, tenant, run_ids)
        run_ids, after = listed_runs(deployment.store, tenant, after)
