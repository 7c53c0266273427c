"""Play families of schedules side by side, and say what each result means for the campaign."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum, auto
from operator import attrgetter

from benchmarks.campaign.bench import Bench
from benchmarks.campaign.invariants import LINGERS
from benchmarks.campaign.planning import Paths
from benchmarks.campaign.playing import Played, play
from benchmarks.campaign.schedules import (
    CHILD,
    CONTROLS,
    PERSONAL,
    PROCEDURES,
    RINGI,
    ROUTES,
    TOOLBOXES,
    UNDECLARED,
    Point,
    Schedule,
    Subject,
)

# On a busy machine, a function may time out by itself and so never reach a planned fault.
MAX_PLAYS = 4


class Family(StrEnum):
    SINGLE = auto()
    RACE = auto()
    RECOVERY = auto()
    MIX = auto()
    CHILD = auto()
    CARELESS = auto()
    TOOLBOX = auto()
    ROUTE = auto()
    PROCEDURE = auto()
    SKEW = auto()
    LAG = auto()
    LATE_WRITE = auto()
    REPEATABLE = auto()
    REDEPLOY = auto()
    CROWD = auto()
    CONTROL = auto()
    MUST_FAIL = auto()


@dataclass(frozen=True)
class Result:
    family: Family
    # The last one stands, but a violation in any of them counts.
    plays: tuple[Played, ...]

    @property
    def played(self) -> Played:
        return next((each for each in self.plays if each.violations), self.plays[-1])

    @property
    def schedule(self) -> Schedule:
        return self.played.schedule

    @property
    def problems(self) -> list[str]:
        """Why this result fails the campaign."""
        played, found = self.played, self.played.violations
        if self.family == Family.MUST_FAIL:
            # A story that never ended shows nothing of the guard, and may only have been slow.
            wrong = any(each.invariant != "ends" or each.detail == LINGERS for each in found)
            return [] if wrong else ["The campaign did not notice what was broken"]
        is_ringi = self.schedule.subject not in CONTROLS
        counted = [v for v in found if is_ringi or v.invariant == "ends"]
        problems = [f"{violation.invariant}: {violation.detail}" for violation in counted]
        if played.stuck and is_ringi:
            problems.append("The key is stuck")
        if self.must_fire:
            missed = set(self.schedule.faults) - played.trial.fired
            problems += [f"{fault} never fired" for fault in missed]
        return problems

    @property
    def must_fire(self) -> bool:
        """After a first fault, chance decides which points are reached."""
        return self.family != Family.RECOVERY and self.schedule.seed is None

    def explain(self) -> str:
        seed = "" if self.schedule.seed is None else f" (seed {self.schedule.seed})"
        replay = f"Replay: make campaign ARGS=\"--replay '{self.schedule}'\""
        return "\n  ".join([f"FAILED{seed}: {self.schedule}", *self.problems, replay])


class Runner:
    def __init__(
        self, bench: Bench, pool: ThreadPoolExecutor, on_result: Callable[[Result], None]
    ) -> None:
        self._bench, self._pool, self._on_result = bench, pool, on_result

    def discover(self) -> Paths:
        """The points of a fault-free run, for the subjects that meet a fault at each of them."""
        subjects = [*RINGI, CHILD, PERSONAL, UNDECLARED, *TOOLBOXES, *CONTROLS]
        subjects += [*ROUTES, *PROCEDURES]
        way = attrgetter("tool", "delegates", "order", "called_over", "route")
        ways = {way(each): each for each in subjects}
        paths = {each: self._path_of(subject) for each, subject in ways.items()}
        return {each: paths[way(each)] for each in subjects}

    def _path_of(self, subject: Subject) -> list[Point]:
        for _ in range(2 * MAX_PLAYS):
            played = play(self._bench, Schedule(subject))
            if played.violations:
                raise RuntimeError(f"With no fault, {subject.name} gave {played.violations}")
            if played.went_smoothly:
                return [point for point in played.trial.trace if point.is_certain]
        raise RuntimeError(f"No fault-free run of {subject.name} went smoothly. Is the CPU free?")

    def start(self, family: Family, schedules: Iterable[Schedule]) -> list[Future[Result]]:
        return [self._pool.submit(self._play, family, schedule) for schedule in schedules]

    def _play(self, family: Family, schedule: Schedule) -> Result:
        result = Result(family, (play(self._bench, schedule),))
        while len(result.plays) < MAX_PLAYS and result.problems and not result.played.violations:
            if result.played.stuck:
                break
            result = Result(family, (*result.plays, play(self._bench, schedule)))
        self._on_result(result)
        return result
