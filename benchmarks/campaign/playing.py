"""Play one schedule's story, and judge what came of it."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass

import httpx

from benchmarks.campaign import invariants, procedure_invariants, route_invariants
from benchmarks.campaign.bench import Bench
from benchmarks.campaign.invariants import Evidence, Violation
from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Kind
from benchmarks.campaign.people import OutOfPatience
from benchmarks.campaign.route_story import RouteStory
from benchmarks.campaign.schedules import Schedule
from benchmarks.campaign.story import Story
from benchmarks.campaign.trials import Trial


@dataclass(frozen=True)
class Played:
    trial: Trial
    evidence: Evidence
    # The last request was still turned away, after the faults and every lease had ended.
    stuck: bool

    @property
    def schedule(self) -> Schedule:
        return self.trial.schedule

    @property
    def all_fired(self) -> bool:
        return self.trial.fired == set(self.schedule.faults)

    @property
    def payments(self) -> int:
        return len(self.trial.account.payments())

    @property
    def paid_twice(self) -> bool:
        if not self.schedule.subject.is_procedure:
            payments = self.trial.account.payments()
            first = len(invariants.for_the_first_request(self.evidence, payments))
            return max(first, len(payments) - first) > 1
        made = Counter(procedure_invariants.actions(self.trial.account.payments()))
        return max(made.values(), default=0) > 1

    @property
    def went_smoothly(self) -> bool:
        """Whether it took the usual path, as a run with no fault does on a quiet machine."""
        subject, expected = self.schedule.subject, 1
        if subject.is_procedure:
            expected = 4 if subject.order == terms.UNDELIVERABLE else 3
        runs = self.evidence.runs
        asked_once = len(runs) == 1 + (subject.route == "batch")
        called_once = asked_once and all(len(run["calls"]) == 1 for run in runs)
        return self.payments == expected and called_once and not self.trial.failed_deliveries

    @property
    def violations(self) -> list[Violation]:
        """Judged afresh each time, so a payment that is made after the story still counts."""
        subject, payments = self.schedule.subject, self.trial.account.payments()
        if subject.is_procedure:
            found = procedure_invariants.violations(self.evidence, payments)
        else:
            found = invariants.violations(self.evidence, payments)
        if subject.route:
            found += route_invariants.violations(self.evidence)
        return [v for v in found if v.invariant in subject.invariants]


def play(bench: Bench, schedule: Schedule) -> Played:
    story = (RouteStory if schedule.subject.route else Story)(bench, bench.open_trial(schedule))
    try:
        with bench.lagging() if schedule.has(Kind.INDEXES_LAG) else nullcontext():
            story.play()
    except (OutOfPatience, httpx.HTTPStatusError) as error:
        story.people.evidence.unfinished = str(error)
    return Played(story.trial, story.people.evidence, story.stuck)
