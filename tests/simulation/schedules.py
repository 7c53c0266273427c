"""Schedules: what people, time and the platform may do next, in any order."""

import logging
import random
import uuid
from contextlib import contextmanager
from unittest import mock

from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.loop.agent_run import AgentRun
from tests.simulation.agents import AGENTS, APPROVAL_SECONDS
from tests.simulation.world import OPTIONS, World, person

YES_OR_NO = (True, False)
MAX_RUNS = 4
# Just within the margin that docs/guarantees.md states. Sums of quarters are exact.
SKEW = OPTIONS.lease_margin_seconds - 0.25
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

# The source of random ids, such as that of a call to a toolbox.
ids = random.Random()


def step(when=lambda schedule: True, **choices):
    """Marks a method as a step, which gets one of the `choices` for each of its arguments."""

    def mark(method):
        method.when, method.choices = when, choices
        return method

    return mark


class Mishaps:
    """The steps that can happen in any world. `playing.py` picks among them.

    A subclass makes its world from the dice that it is given, and takes its first step in `begin`.
    """

    # How many steps follow the first.
    length = 12

    def __init__(self, world, roughness):
        self.world, self.pick, self.shown = world, world.scheduler.dice.choice, []
        world.scheduler.roughness = roughness
        # Half of the schedules have each of these.
        world.scheduler.skew = self.pick([0, SKEW])
        world.store.lag, world.store.lateness = self.pick([0, 0.3]), self.pick([0, 0.8])

    @step(
        lambda self: self.world.unended(), how=["cancel", "cancel", "cancel", "ABORTED", "FAILED"]
    )
    def interrupt(self, how):
        run = self.pick(self.world.unended())
        if how == "cancel":
            self.world.cancel(run)
        elif execution := self.world.executions.started.get(run.id):
            execution.status = how
        self.go_on()

    @step(seconds=WAITS, reconciled=YES_OR_NO)
    def wait(self, seconds, reconciled):
        self.world.pass_time(seconds)
        if reconciled:
            self.world.reconcile()
        self.go_on()

    @step(lambda self: self.world.unsettled(), seconds=[0, 18, 40], by_operator=YES_OR_NO)
    def settle(self, seconds, by_operator):
        self.world.pass_time(seconds)
        if by_operator:
            self.world.resolve(self.pick(self.world.unsettled()))
        else:
            self.world.reconcile()
        self.go_on()

    @step(lambda self: self.world.unsettled(), limit=["lease_until", "quiet_at", "quiet_at"])
    def reach_a_limit(self, limit):
        """The first moment at which a fast clock says that a limit of an effect has passed."""
        moment = getattr(self.pick(self.world.unsettled()), limit) - self.world.scheduler.skew / 2
        self.wait(max(moment - self.world.now, 0), reconciled=True)

    @step(lambda self: self.world.store.in_flight)
    def land_a_late_commit(self):
        self.world.store.land(self.pick(self.world.store.in_flight))
        self.go_on()

    @step(lambda self: self.world.scheduler.suspended)
    def resume(self):
        self.world.scheduler.resume(self.pick(self.world.scheduler.suspended))
        self.go_on()

    @step(lambda self: self.world.delivered)
    def deliver_again(self):
        self.world.deliver(*self.pick(self.world.delivered[-6:] * 3 + self.world.delivered))
        self.go_on()

    def go_on(self):
        self.world.go_on()
        self.shown += [approval for approval in self.world.pending() if approval not in self.shown]
        if runs := self.world.unended():
            self.world.look_at(self.pick(runs))

    def end(self):
        calm_down(self.world)
        self.world.oracle.check_the_end()


class Schedule(Mishaps):
    """Customers ask for payments, which one or two approvers decide."""

    def __init__(self, dice):
        super().__init__(self.make_world(dice), dice.choice([0.2, 0.35, 0.5]))

    def make_world(self, dice):
        return World(dice.choice(list(AGENTS.values())), dice.random())

    def begin(self):
        self.ask(self.pick(SCRIPTS), self.pick(CALLERS))

    @step(
        lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS, steps=SCRIPTS, caller=CALLERS
    )
    def ask(self, steps, caller):
        self.world.ask(caller, steps)
        self.go_on()
        # Most get an answer soon, or few schedules would come as far as the ledger.
        answer = self.pick(["none", "none", "any", "yes", "yes", "yes"])
        if answer == "any" and self.shown:
            self.decide(2)
        elif answer == "yes":
            self.approve_everything()

    @step(lambda self: self.world.pending())
    def approve_everything(self):
        for user in ("approver-2", "approver-3"):
            for approval in self.world.pending():
                self.world.decide(person(user, approval.call.tenant), approval, "approve")
        self.go_on()

    @step(lambda self: self.shown, people=range(1, 4))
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

    @step(lambda self: self.world.bank.payments and self.world.store.all(Entry))
    def open_next_version(self):
        self.world.open_next_version(self.pick(self.world.store.all(Entry)))

    @step(lambda self: self.world.pending(), what=["preview", "preview", "version", "forged wake"])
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

    @step(
        lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS + 1,
        steps=SCRIPTS,
        caller=CALLERS,
        tries=range(1, 4),
        approved=YES_OR_NO,
    )
    def call(self, steps, caller, tries, approved):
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
    while world.store.in_flight:
        world.store.land(scheduler.dice.choice(world.store.in_flight))
    world.store.catch_up()
    world.go_on()
    until_due = OPTIONS.reconcile_after_seconds + scheduler.skew + 1
    for seconds in [until_due] * 2 + [APPROVAL_SECONDS + 100] * 30:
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
        # An approved call may also wait for its tool's breaker. If the gate step stalled, the
        # execution's timer began late, and the reconciler wakes the run when it falls due.
        held_until = max(run.held_until, run.due_at) if run.held_until else 0
        has_a_reason = run_id in undecided or world.now < held_until + world.scheduler.skew
        world.oracle.require(not asleep or has_a_reason, "A run overslept")


@contextmanager
def quietly():
    """With no logs, no metrics and no real pauses, and with ids that a seed repeats."""
    logging.disable(logging.ERROR)
    try:
        with (
            mock.patch("ringi.core.storage.store.pause_before_round", lambda *_: None),
            mock.patch("ringi.handlers.deployment.announce", len),
            mock.patch("uuid.uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4)),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)
