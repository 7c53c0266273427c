"""A world whose payments take a route: a manager, finance, and for a large one two auditors."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

from ringi import Caller, Review, Rule, Stage
from ringi.core.errors import Refused, TryAgain
from ringi.gate import batch_decisions, deputies
from tests.simulation import agents
from tests.simulation.routes.oracle import (
    AUDIT,
    FINANCE,
    LARGE_OVER,
    MANAGER,
    MANAGERS,
    RouteOracle,
)
from tests.simulation.world import World

TENANT = "tenant-a"
# Most could decide more than one stage, so that only the route's own rules keep them out.
GROUPS = {
    "customer": ("finance", "audit", "directors"),
    "mori": ("finance",),
    "kato": (),
    "fuji": ("finance", "audit"),
    "ueda": ("finance",),
    "abe": ("audit",),
    "ono": ("audit", "directors"),
    "temp": ("approvers",),
}
# The simulation's own scheduler interleaves operations, so a batch needs no threads.
_NO_THREADS = nullcontext(SimpleNamespace(map=map))


def _check(args, call):
    return replace(agents.check(args, call), people={MANAGER.name: [*MANAGERS, call.caller.user]})


def _stage(stage, **options):
    timeout = timedelta(seconds=stage.seconds)
    return Stage(stage.name, group=stage.group, approvers=stage.needs, timeout=timeout, **options)


def _routed():
    after = timedelta(seconds=MANAGER.escalates_after)
    usual = [_stage(MANAGER, escalate_after=after, escalate_to="directors"), _stage(FINANCE)]
    large = Review("It is large.", route=[*usual, _stage(AUDIT)])
    plain = agents.payer(check=_check, lookup=agents.find)
    [pay] = plain.tools
    rules = [
        Rule(pay, when=lambda *_: True, then=Review("It is a payment.", route=usual)),
        Rule(pay, when=lambda args, _: args.amount > LARGE_OVER, then=large),
    ]
    return replace(plain, policy=replace(plain.policy, rules=rules))


AGENT = _routed()


class Office(World):
    oracle_kind = RouteOracle

    def __init__(self, seed=0):
        super().__init__(AGENT, seed)
        self.groups = {}
        for user, groups in GROUPS.items():
            self.move(user, groups)

    def person(self, user):
        return Caller(tenant=TENANT, user=user, groups=self.groups[user])

    def move(self, user, groups):
        """The pool gives this person other groups."""
        self.groups[user] = groups
        self.directory.add(self.person(user))
        self.oracle.moved(user, groups)

    def name_deputy(self, user, deputy, *, starts_in=0, seconds=10_000):
        period = {"starts_at": self.now + starts_in, "ends_at": self.now + starts_in + seconds}
        by = self.person(user)
        return self.scheduler.run(
            "name a deputy",
            lambda _: deputies.name_deputy(self.deployment, by, user=None, deputy=deputy, **period),
        )

    def end_deputy(self, user):
        by = self.person(user)
        return self.scheduler.run(
            "end a deputy", lambda _: deputies.end_deputy(self.deployment, by, None)
        )

    def decide_many(self, by, shown, choice):
        """One batch, with a ballot for each of these approvals as this person last saw it."""
        ballots = [
            batch_decisions.Ballot(
                approval_id=each.id, choice=choice, digest=each.digest(), comment="All of these."
            )
            for each in shown
        ]

        def work(operation):
            operation.by, operation.shown = by, {each.id: each.current for each in shown}
            results = batch_decisions.decide_each(self.deployment, by, ballots)
            for result in results:
                if not isinstance(result, Exception):
                    self.oracle.accepted_in_a_batch(by, result.id)
                elif not isinstance(result, Refused | TryAgain):
                    raise result
            return results

        # A batch builds its pool before its first point, so before it can be suspended.
        with mock.patch.object(batch_decisions, "ThreadPoolExecutor", lambda _: _NO_THREADS):
            return self.scheduler.run("decide many", work, points=10 * len(shown))
