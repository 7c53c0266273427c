"""Read, list and cancel runs. A run that the caller may not see is reported as not found."""

import time
from datetime import datetime

from ringi.core.errors import Invalid, NotFound
from ringi.core.identity import is_operator, same_person
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.records import position
from ringi.gate.run_endings import end_run
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import RARE_STATUSES, runs_in, runs_of_tenant, runs_of_user
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.wire.callers import Caller
from ringi.wire.runs import RunStatus

# API Gateway gives up after 29 seconds.
LONGEST_WAIT_SECONDS = 25
# No run ends faster than this, so polling earlier would waste a read.
QUICKEST_RUN_SECONDS = 0.25


def get_run(deployment: RunServices, caller: Caller, run_id: str) -> AgentRun:
    key = agent_run_key(caller.tenant, run_id)
    run = deployment.store.get(key)
    if not run or not _may_see(caller, run):
        raise NotFound("run")
    return run


def _may_see(caller: Caller, run: AgentRun) -> bool:
    """An outside agent sees only the runs that it started, and not its person's others."""
    started = (caller.client, caller.toolbox) == (run.caller.client, run.caller.toolbox)
    is_own = same_person(caller, run.caller) and (caller.toolbox is None or started)
    return is_own or is_operator(caller)


def wait_for_run(deployment: RunServices, run: AgentRun, seconds: float) -> AgentRun:
    """Returns as soon as the run is no longer running."""
    started = deployment.now()
    while run.status == "running":
        waited = deployment.now() - started
        if waited >= min(seconds, LONGEST_WAIT_SECONDS):
            break
        too_young = run.created_at + QUICKEST_RUN_SECONDS - deployment.now()
        time.sleep(min(0.5, max(0.05, waited / 40, too_young)))
        run = deployment.store.latest(run)
    return run


def cancel_run(deployment: RunServices, caller: Caller, run_id: str) -> AgentRun:
    """A run whose procedure has begun stays open until that has dealt with its finished steps."""
    run = get_run(deployment, caller, run_id)
    ended = end_run(deployment, run.key(), "cancelled", "cancelled", by=caller, wind_down=True)
    return ended or run


def list_runs(
    deployment: RunServices,
    caller: Caller,
    *,
    agent: str | None,
    status: RunStatus | None,
    since: datetime | None,
    until: datetime | None,
    cursor: str | None,
    limit: int,
) -> Page[AgentRun]:
    """Newest first: an operator's whole tenant, or anyone else's own."""
    if not is_operator(caller):
        listing = runs_of_user(caller)
    elif status and status in RARE_STATUSES:
        listing = runs_in(caller.tenant, status)
    else:
        listing = runs_of_tenant(caller.tenant)
    return read_page(
        deployment.store,
        AgentRun,
        [listing],
        cursor=cursor or _position(until),
        down_to=_position(since),
        limit=limit,
        back=True,
        wanted=lambda run: (
            not run.ancestors
            and agent in (None, run.agent)
            and status in (None, run.status)
            and _may_see(caller, run)
        ),
    )


def _position(moment: datetime | None) -> str:
    if moment and not moment.tzinfo:
        raise Invalid("invalid_request", "A time needs its offset, as in 2026-04-01T00:00+09:00.")
    return position(min(max(moment.timestamp(), 0), 1e10)) if moment else ""
