"""Schedules: what people, time and the platform may do next, in any order."""

import logging
import sys
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import hypothesis
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.loop.agent_run import AgentRun
from tests.simulation.agents import AGENTS, APPROVAL_SECONDS
from tests.simulation.world import OPTIONS, World, person

STEPS = 12
MAX_RUNS = 4
A, B = "ORD-1", "ORD-2"
# Nearly everything wants one key. The last two ask again, under a new id.
SCRIPTS = [
    [[(A, 1000)]],
    [[(A, 1000)]],
    [[(A, 2000)]],
    [[(A, 4000)]],
    [[(A, 1000), (A, 1000)]],
    [[(A, 2000), (B, 4000)]],
    [[(A, 1000)], [(A, 1000)]],
    [[(A, 1000)], [(A, 2000)]],
]
CALLERS = [*[person("customer")] * 4, person("approver-1"), person("customer", "tenant-b")]
DECIDERS = ["approver-1", "approver-2", "approver-2", "approver-3", "approver-3", "customer"]
# Within a lease, past it, past the quiet time, past the bank's memory and past an approval's life.
WAITS = [2, 2, 18, 18, 40, 40, 70, 700, APPROVAL_SECONDS]

# Left on, it makes four schedules in five a near copy of another, with the same faults.
_MUTATOR = "hypothesis.internal.conjecture.engine.ConjectureRunner.generate_mutations_from"

asking = st.tuples(st.sampled_from(SCRIPTS), st.sampled_from(CALLERS))


class Mishaps(RuleBasedStateMachine):
    """The steps that can happen in any world.

    Hypothesis picks each step. Dice that it seeds pick the target, and the faults.
    """

    def __init__(self, tally):
        super().__init__()
        self.tally, self.world, self.shown = tally, None, []

    def open(self, world, roughness):
        self.world, self.pick = world, world.scheduler.dice.choice
        world.scheduler.roughness = roughness

    @precondition(lambda self: self.world.unended())
    @rule(how=st.sampled_from(["cancel", "cancel", "cancel", "ABORTED", "FAILED"]))
    def interrupt(self, how):
        run = self.pick(self.world.unended())
        if how == "cancel":
            self.world.cancel(run)
        elif execution := self.world.executions.started.get(run.id):
            execution.status = how
        self.go_on()

    @rule(seconds=st.sampled_from(WAITS), reconciled=st.booleans())
    def wait(self, seconds, reconciled):
        self.world.pass_time(seconds)
        if reconciled:
            self.world.reconcile()
        self.go_on()

    @precondition(lambda self: self.world.unsettled())
    @rule(seconds=st.sampled_from([0, 18, 40]), by_operator=st.booleans())
    def settle(self, seconds, by_operator):
        self.world.pass_time(seconds)
        if by_operator:
            self.world.resolve(self.pick(self.world.unsettled()))
        else:
            self.world.reconcile()
        self.go_on()

    @precondition(lambda self: self.world.scheduler.suspended)
    @rule()
    def resume(self):
        self.world.scheduler.resume(self.pick(self.world.scheduler.suspended))
        self.go_on()

    @precondition(lambda self: self.world.delivered)
    @rule()
    def deliver_again(self):
        self.world.deliver(*self.pick(self.world.delivered[-6:] * 3 + self.world.delivered))
        self.go_on()

    def go_on(self):
        self.world.go_on()
        self.shown += [approval for approval in self.world.pending() if approval not in self.shown]
        if runs := self.world.unended():
            self.world.look_at(self.pick(runs))

    @invariant()
    def promises_hold(self):
        self.world.oracle.check()

    def teardown(self):
        if not self.world:
            return
        try:
            # A schedule that failed, or that Hypothesis gave up on, does not count.
            if not sys.exception():
                calm_down(self.world)
                self.world.oracle.check_the_end()
                self.tally.update(["schedules", *+self.world.scheduler.reached])
        finally:
            self.world.scheduler.close()


class Schedule(Mishaps):
    """Customers ask for payments, which one or two approvers decide."""

    @initialize(
        settled_by=st.sampled_from(list(AGENTS)),
        roughness=st.sampled_from([0.2, 0.35, 0.5]),
        dice=st.integers(0, 2**32),
        request=asking,
    )
    def deploy(self, settled_by, roughness, dice, request):
        seed = f"{settled_by} {roughness} {dice} {request}"
        self.open(World(AGENTS[settled_by], seed), roughness)
        self.ask(request)

    @precondition(lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS)
    @rule(request=asking)
    def ask(self, request):
        steps, caller = request
        self.world.ask(caller, steps)
        self.go_on()
        # Most get an answer soon, or few schedules would come as far as the ledger.
        answer = self.pick(["none", "none", "any", "yes", "yes", "yes"])
        if answer == "any" and self.shown:
            self.decide(2)
        elif answer == "yes":
            self.approve_everything()

    @precondition(lambda self: self.world.pending())
    @rule()
    def approve_everything(self):
        for user in ("approver-2", "approver-3"):
            for approval in self.world.pending():
                self.world.decide(person(user, approval.call.tenant), approval, "approve")
        self.go_on()

    @precondition(lambda self: self.shown)
    @rule(people=st.integers(1, 3))
    def decide(self, people):
        """Several people act on one view of an approval, which may be out of date."""
        shown = self.pick([*self.shown, *self.world.pending() * 5])
        for _ in range(people):
            choice = self.pick(["approve", "approve", "edit", "edit", "reject"])
            by = person(self.pick(DECIDERS), self.pick([*[shown.call.tenant] * 9, "tenant-b"]))
            decided = self.world.decide(by, shown, choice, self.pick([1000, 2000, 4000, 5000]))
            if code := getattr(decided.error, "code", None):
                self.world.scheduler.reached[f"decision refused: {code}"] += 1
        self.go_on()

    @precondition(lambda self: self.world.bank.payments and self.world.store.all(Entry))
    @rule()
    def open_next_version(self):
        self.world.open_next_version(self.pick(self.world.store.all(Entry)))

    @precondition(lambda self: self.world.pending())
    @rule(what=st.sampled_from(["preview", "preview", "version", "forged wake"]))
    def change_behind_the_approvers(self, what):
        approval, bank = self.pick(self.world.pending()), self.world.bank
        if what == "forged wake":
            self.world.executions.started[approval.call.run_id].token = None
        else:
            changed = bank.notes if what == "preview" else bank.versions
            changed[approval.call.tenant, approval.effect.entity] += 1
        self.go_on()


class WithAToolbox(Schedule):
    """The agent's refunds are also asked for through a toolbox, by a client that tries again."""

    @precondition(lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS + 1)
    @rule(request=asking, tries=st.integers(1, 3), approved=st.booleans())
    def call(self, request, tries, approved):
        steps, caller = request
        for _ in range(tries):
            self.world.call(caller, *steps[0][0])
        self.go_on()
        if approved:
            self.approve_everything()


def calm_down(world):
    """No more faults and no more decisions. Only Ringi's own repairs, and then an operator."""
    scheduler = world.scheduler
    scheduler.roughness = 0
    while scheduler.suspended:
        scheduler.resume(scheduler.dice.choice(scheduler.suspended))
    world.go_on()
    for seconds in [OPTIONS.reconcile_after_seconds + 1] * 2 + [APPROVAL_SECONDS + 100] * 30:
        if world.is_at_rest():
            break
        world.pass_time(seconds)
        world.oracle.require(world.reconcile().value == 0, "A repair failed")
        world.go_on()
        _require_decided_runs_awake(world)
        world.help_out()
    for run in world.store.all(AgentRun):
        world.look_at(run)


def _require_decided_runs_awake(world):
    undecided = {a.call.run_id for a in world.store.all(Approval) if a.status == "pending"}
    for run_id, execution in world.executions.started.items():
        asleep = execution.status == "RUNNING" and execution.token
        run = world.store.peek(execution.run.key())
        # An approved call may also wait for its tool's breaker, but no longer than it was told to.
        has_a_reason = run_id in undecided or world.now < (run.held_until or 0)
        world.oracle.require(not asleep or has_a_reason, "A run overslept")


def run_schedules(count, seed, *, shrink=True, kind=Schedule):
    """Counts the schedules that reached each state. One seed always gives the same schedules."""
    tally = Counter()
    chosen = settings(
        max_examples=count,
        stateful_step_count=STEPS,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    with quietly(), mock.patch(_MUTATOR):
        factory = hypothesis.seed(seed)(lambda: kind(tally))
        run_state_machine_as_test(factory, settings=chosen)
    return tally


@contextmanager
def quietly():
    """With no logs, no metrics and no real pauses, which would take most of a schedule's time."""
    logging.disable(logging.ERROR)
    try:
        with (
            mock.patch("ringi.core.storage.store.pause_before_round"),
            mock.patch("ringi.handlers.deployment.announce", len),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)
