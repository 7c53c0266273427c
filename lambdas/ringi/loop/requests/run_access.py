"""Read, list and cancel runs. A run that the caller may not see is reported as not found."""

import time
from datetime import datetime

from ringi.core.errors import Invalid, NotFound
from ringi.core.identity import is_operator, same_person
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.records import Listing, position
from ringi.gate.run_endings import end_run
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import RARE_STATUSES, runs_in, runs_of_tenant, runs_of_user
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.requests.poll_pace import pause_before_reading
from ringi.loop.requests.run_problems import runs_in_doubt
from ringi.wire.callers import Caller
from ringi.wire.runs import Problem
from ringi.wire.statuses import RunStatus

# API Gateway gives up after 29 seconds.
LONGEST_WAIT_SECONDS = 25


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
        time.sleep(pause_before_reading(run, deployment.now(), waited))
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
    problem: Problem | None = None,
) -> Page[AgentRun]:
    """Newest first: an operator's whole tenant, or anyone else's own."""
    store, first, last = deployment.store, _position(since), _position(until)

    def wanted(run: AgentRun) -> bool:
        place = position(run.created_at)
        return (
            not run.ancestors
            and agent in (None, run.agent)
            and status in (None, run.status)
            and (problem != "failed_tool" or bool(run.all_failed_tools))
            and first <= place
            and (not last or place < last)
            and _may_see(caller, run)
        )

    if problem == "in_doubt":
        return runs_in_doubt(
            store, caller.tenant, cursor=cursor, down_to=first, limit=limit, wanted=wanted
        )
    return read_page(
        store,
        AgentRun,
        _listings(caller, status, problem),
        cursor=cursor or last,
        down_to=first,
        limit=limit,
        back=True,
        wanted=wanted,
    )


def _listings(caller: Caller, status: RunStatus | None, problem: Problem | None) -> list[Listing]:
    """The shortest listings that hold every run that can match."""
    if not is_operator(caller):
        return [runs_of_user(caller)]
    if status and status in RARE_STATUSES:
        return [runs_in(caller.tenant, status)]
    if not problem:
        return [runs_of_tenant(caller.tenant)]
    rare = () if status else RARE_STATUSES
    return [runs_in(caller.tenant, "failed_tool"), *(runs_in(caller.tenant, s) for s in rare)]


def _position(moment: datetime | None) -> str:
    if moment and not moment.tzinfo:
        raise Invalid("invalid_request", "A time needs its offset, as in 2026-04-01T00:00+09:00.")
    return position(min(max(moment.timestamp(), 0), 1e10)) if moment else ""
