"""Bring the totals up to date with some runs. Any run may be counted any number of times."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from pydantic import ValidationError

from ringi.core.audit_events import read_trail
from ringi.core.storage.items import DAY, NewerFormat
from ringi.core.storage.records import Key
from ringi.core.storage.store import Contended, Found, LostRace, retry_lost_races
from ringi.core.telemetry import log_error
from ringi.core.values import digest
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.operations.periods import month_around
from ringi.operations.usage.lines import PROPOSING_RUNS, own_line, tool_lines
from ringi.operations.usage.records import (
    LANES,
    NOBODY,
    CountedTenant,
    Counts,
    ErasedUser,
    Line,
    Series,
    Tally,
    Total,
    summed,
)

RUNS_AT_A_TIME = 25
# A transaction takes 100 items, and one may be the tenant's entry.
MAX_ITEMS = 99
# A line is in four totals at most, so this many always fit in a transaction with their tally.
LINES_AT_A_TIME = 24


@dataclass(frozen=True)
class _Step:
    """A run's next tally, and the additions to the totals that go with it."""

    tally: Tally
    additions: list[Total]
    is_last: bool

    def keys(self) -> set[Key[Tally | Total]]:
        return {self.tally.key(), *(total.key() for total in self.additions)}


def count_runs(deployment: CallServices, tenant: str, run_ids: Iterable[str]) -> list[AgentRun]:
    """Returns the runs as they were counted. An id that names no run is passed over."""
    waiting, counted = list(dict.fromkeys(run_ids)), []
    while waiting:
        finished = _count_some(deployment, tenant, waiting[:RUNS_AT_A_TIME], _lanes())
        waiting = [run_id for run_id in waiting if run_id not in finished]
        counted += [run for run in finished.values() if run]
    return counted


def count_new_runs(deployment: CallServices, tenant: str, runs: Sequence[AgentRun]) -> set[str]:
    """A shortcut with fewer reads, for runs that have no tally yet. Returns the ids it counted.

    `count_runs` has to read a tally before its run. Here the order does not matter, because the
    commit fails if anyone else has counted one of the runs at all.
    """
    blanks = {run.id: Tally(tenant=tenant, run_id=run.id, lane=0) for run in runs}
    steps, items = list[_Step](), set[Key[Tally | Total]]()
    for run in runs:
        step = _step(deployment, run, blanks[run.id], _lines(deployment, run, blanks[run.id]))
        if step and step.is_last:
            if len(items := items | step.keys()) > MAX_ITEMS:
                break
            steps.append(step)
    if not steps:
        return set()
    listed = CountedTenant(tenant=tenant)
    erasures = {run.id: ErasedUser.named(tenant, run.caller.user) for run in runs}
    found = deployment.store.read([listed.key(), *items, *(e.key() for e in erasures.values())])
    erased = {run.id for run in runs if run.requested_at <= found.latest(erasures[run.id]).at}
    steps = [s for s in steps if not (found.get(s.tally.key()) or s.tally.run_id in erased)]
    if steps:
        new = [] if found.get(listed.key()) else [listed]
        try:
            deployment.commit([*new, *(s.tally for s in steps), *_added(deployment, steps, found)])
        except (LostRace, Contended):
            return set()
    return {step.tally.run_id for step in steps}


@retry_lost_races
def note_erasure(deployment: CallServices, tenant: str, user: str) -> None:
    """From now on, counting one of the user's runs so far moves it out of their row."""
    known = deployment.store.latest(ErasedUser.named(tenant, user))
    deployment.commit([known.but(at=deployment.now())])


def _lanes() -> Iterator[int]:
    """A writer leaves the first lane only after a collision, so quiet totals are one item each."""
    return itertools.chain([0], iter(lambda: random.randrange(LANES), None))


@retry_lost_races
def _count_some(
    deployment: CallServices, tenant: str, run_ids: Sequence[str], lanes: Iterator[int]
) -> dict[str, AgentRun | None]:
    """Commits what fits in one transaction, and returns the runs that are now up to date."""
    store, lane = deployment.store, next(lanes)
    blanks = [Tally(tenant=tenant, run_id=run_id, lane=lane) for run_id in run_ids]
    listed = CountedTenant(tenant=tenant)
    # The tallies come first. A writer with older facts than a tally's then loses its commit.
    stored = store.read([listed.key(), *(blank.key() for blank in blanks)])
    found = store.read(agent_run_key(tenant, run_id) for run_id in run_ids)
    runs = {run_id: found.get(agent_run_key(tenant, run_id)) for run_id in run_ids}
    names = {run.caller.user for run in runs.values() if run}
    users = {name: ErasedUser.named(tenant, name) for name in names}
    erasures = store.read(each.key() for each in users.values())

    finished: dict[str, AgentRun | None] = {}
    steps: list[_Step] = []
    items = set[Key[Tally | Total]]()
    for blank in blanks:
        tally, run = stored.latest(blank), runs[blank.run_id]
        if run:
            is_erased = run.requested_at <= erasures.latest(users[run.caller.user]).at
            lines = [each.but(anonymous=is_erased) for each in _lines(deployment, run, tally)]
            if step := _step(deployment, run, tally, lines):
                items |= step.keys()
                if len(items) > MAX_ITEMS:
                    break
                steps.append(step)
                if not step.is_last:
                    continue
        finished[blank.run_id] = run
    if steps:
        new = [] if stored.get(listed.key()) else [listed]
        deployment.commit([*new, *(step.tally for step in steps), *_added(deployment, steps)])
    return finished


def _lines(deployment: CallServices, run: AgentRun, tally: Tally) -> list[Line]:
    own = own_line(run, deployment.options)
    if run.has_model and not run.calls:
        return [own]
    try:
        trail = read_trail(deployment.store, run.tenant, run.id)
    except (ValidationError, KeyError, NewerFormat) as error:
        # A tool's role can put anything in a trail, and trying again would not help.
        log_error("A trail could not be counted", error, run_id=run.id)
        return [own, *(line for line in tally.lines if line.tool is not None)]
    return [own, *tool_lines(run, trail, deployment.options)]


def _step(deployment: CallServices, run: AgentRun, tally: Tally, lines: list[Line]) -> _Step | None:
    """None if the totals already hold these lines."""
    differences = [(line, -1) for line in tally.lines if line not in lines]
    differences += [(line, 1) for line in lines if line not in tally.lines]
    if not (taken := differences[:LINES_AT_A_TIME]):
        return None
    kept = [line for line in tally.lines if (line, -1) not in taken]
    additions = [
        _addition(deployment, tally, series, line.day, name, _times(sign, counts))
        for line, sign in taken
        for series, name, counts in _shares(run, line)
    ]
    after = tally.but(lines=(*kept, *(line for line, sign in taken if sign > 0)))
    return _Step(after, additions, is_last=taken == differences)


def _times(sign: int, counts: Counts) -> Counts:
    return {name: sign * count for name, count in counts.items()}


def _shares(run: AgentRun, line: Line) -> Iterator[tuple[Series, str, Counts]]:
    counts = {name: count for name, count in line.counts.items() if name != PROPOSING_RUNS}
    user = NOBODY if line.anonymous else run.caller.user
    yield "agent", run.agent, counts
    yield "user", user, counts
    yield "user-month", user, counts
    if line.tool is not None:
        yield "tool", line.tool, counts | {"runs": line.counts.get(PROPOSING_RUNS, 0)}


def _addition(
    deployment: CallServices, tally: Tally, series: Series, day: str, name: str, counts: Counts
) -> Total:
    # A month's totals expire together, so that its days always add up to the month.
    month_ends = datetime.combine(month_around(date.fromisoformat(day))[1], time.max, UTC)
    return Total(
        tenant=tally.tenant,
        series=series,
        lane=tally.lane,
        period=day[: len("2026-04")] if series == "user-month" else day,
        slot=digest(name)[:24],
        name=name,
        counts=counts,
        kept_until=month_ends.timestamp() + deployment.options.audit_days * DAY,
    )


def _added(
    deployment: CallServices, steps: Sequence[_Step], found: Found | None = None
) -> Iterator[Total]:
    """Each total is written once, however many of the runs add to it.

    Pass `found` if the totals have been read already.
    """
    now, additions = deployment.now(), dict[Key[Total], Total]()
    for total in (total for step in steps for total in step.additions if total.kept_until > now):
        earlier = additions.get(total.key())
        counts = summed([total.counts, earlier.counts if earlier else {}])
        additions[total.key()] = total.but(counts=counts)
    changing = [total for total in additions.values() if total.counts]
    found = found or deployment.store.read(total.key() for total in changing)
    for total in changing:
        before = found.latest(total.but(counts={}))
        after = total.but(revision=before.revision, counts=summed([before.counts, total.counts]))
        # A deletion cannot be made conditional, so an emptied total is left to expire.
        yield after if after.counts else after.but(name=NOBODY, kept_until=now + DAY)
