"""Run the sweeps that are due. See `sweeps.py` for what they are."""

from ringi.core.storage.pages import read_page
from ringi.core.storage.receipts import IN_FLIGHT_SECONDS
from ringi.core.storage.records import position
from ringi.core.storage.store import Delete
from ringi.core.telemetry import log_error
from ringi.gate.ledger.entry import Entry, effects_of
from ringi.gate.runs.executions import RunServices
from ringi.operations.erasure.contents import empty
from ringi.operations.erasure.sweeps import (
    SWEEPS_DUE,
    LateBodies,
    LateResults,
    Sweep,
    erase_late_bodies,
)
from ringi.operations.erasure.users import erase_copies, erase_newest
from ringi.wire.callers import Caller

PAGE = 100


def sweep_due(deployment: RunServices, deadline: float) -> int:
    """Returns how many sweeps failed. Those stay due."""
    store, failures, after = deployment.store, 0, ""
    due_by = position(deployment.now(), "~")
    while rows := store.listed(
        Sweep, [SWEEPS_DUE], after=after, until=due_by, limit=PAGE, back=False
    ):
        for _, key in rows:
            if deployment.now() >= deadline:
                return failures
            try:
                if sweep := store.get(key):
                    _sweep(deployment, sweep, deadline)
            except Exception as error:
                log_error("An erasure could not be finished", error)
                failures += 1
        after = rows[-1][0]
    return failures


def _sweep(deployment: RunServices, sweep: Sweep, deadline: float) -> None:
    job, now = sweep.job, deployment.now()
    if isinstance(job, LateBodies):
        erase_late_bodies(deployment.store, sweep.tenant, job, final=True)
        deployment.commit([Delete(sweep.key())])
        return
    user = Caller(tenant=sweep.tenant, user=job.user)
    if job.by and not erase_newest(deployment, job.by, user, job.until, deadline):
        return
    unfinished = _empty_effects(deployment, user, job)
    if not erase_copies(deployment, job.by or user, user, deadline):
        return
    if now < job.until + IN_FLIGHT_SECONDS:
        # Stay due, and so run at every pass: a result may arrive, or the index catch up, at any
        # time.
        return
    if unfinished:
        later = job.but(since=min(entry.claimed_at for entry in unfinished), by=None)
        deployment.commit([sweep.but(job=later, due_at=now + IN_FLIGHT_SECONDS)])
    else:
        deployment.commit([Delete(sweep.key())])


def _empty_effects(deployment: RunServices, user: Caller, job: LateResults) -> list[Entry]:
    """Returns those that are still not settled, or whose arguments an undo may be copying now."""
    unfinished = []
    cursor: str | None = position(job.until + 0.001)
    while cursor:
        page = read_page(
            deployment.store,
            Entry,
            [effects_of(user)],
            cursor=cursor,
            limit=PAGE,
            back=True,
            wanted=lambda entry: entry.owner.user == user.user and entry.claimed_at <= job.until,
            down_to=position(job.since),
        )
        for entry in page.records:
            tool = deployment.catalog.tool_of(entry.effect.operation)
            could_be_undone = tool and tool.undo and entry.state == "done" and not entry.is_erased
            if not empty(deployment, user, entry.key()) or could_be_undone:
                unfinished.append(entry)
        cursor = page.cursor
    return unfinished
