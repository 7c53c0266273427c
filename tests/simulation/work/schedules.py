"""Schedules of late settlements, undos, further effects and procedures."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from ringi.loop.agent_run import AgentRun
from tests.simulation.schedules import Mishaps
from tests.simulation.work.agents import AGAIN, AGENTS
from tests.simulation.work.scenes import steps, write
from tests.simulation.work.workshop import Workshop
from tests.simulation.world import person

MAX_RUNS = 6
NAMES = ["reference", "idempotency_key"]
WRITES = [
    *[write("reserve")] * 2,
    write("release"),
    write("charge", 6000),
    *[write(AGAIN), write(AGAIN, 2000)] * 2,
    write(AGAIN, follows=f"tenant-a:ORD-1:{AGAIN}-v1"),
]
PROCEDURES = [
    *[steps("reserve", "charge", "ship")] * 3,
    steps("reserve", "charge", amount=6000),
    steps("ship", "reserve", "charge"),
    steps(AGAIN, "reserve"),
    steps("reserve", "charge", "ship", on_failure="stop"),
    steps("reserve", "charge", "ship", on_failure="continue"),
]


class EffectSchedule(Mishaps):
    """Single writes, which all want the same order."""

    calls = WRITES

    @initialize(
        settled_by=st.sampled_from(list(AGENTS)),
        roughness=st.sampled_from([0.05, 0.15, 0.3]),
        dice=st.integers(0, 2**32),
    )
    def deploy(self, settled_by, roughness, dice):
        self.open(Workshop(settled_by, f"{settled_by} {roughness} {dice}"), roughness)
        self.world.haste = 0.3
        self.ask(approved=True)

    @precondition(lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS)
    @rule(approved=st.sampled_from([True, True, False]))
    def ask(self, approved):
        calls = [[self.pick(self.calls)] for _ in range(self.pick([1, 1, 2]))]
        self.world.bank.planned = self.pick([[], [], [None, "refuses"], [None, None, "refuses"]])
        self.world.ask(person(self.pick(["customer"] * 4 + ["colleague"])), calls)
        self.go_on()
        if approved:
            self.decide("approve")

    @precondition(lambda self: self.world.pending())
    @rule(choice=st.sampled_from(["approve", "approve", "approve", "reject"]))
    def decide(self, choice):
        for approval in self.world.pending():
            self.world.decide(person("approver-1"), approval, choice)
        self.go_on()

    @precondition(lambda self: self.world.done() and len(self.world.unended()) < MAX_RUNS)
    @rule(people=st.integers(1, 2), approved=st.sampled_from([True, True, False]))
    def undo(self, people, approved):
        entry = self.pick(self.world.done())
        for user in ("customer", "operator")[:people]:
            self.world.undo(person(user), entry)
        self.go_on()
        if approved:
            self.decide("approve")

    @precondition(lambda self: self.world.bank.undecided())
    @rule(rounds=st.integers(1, 4))
    def vendor_decides(self, rounds):
        """Its webhook may be lost, or come twice."""
        for _ in range(rounds):
            for transfer in self.world.bank.undecided():
                self.world.bank.decide(transfer, self.pick([True, True, True, False]))
                for _ in range(self.pick([0, 1, 1, 1, 2])):
                    self.world.webhook(transfer, self.pick(NAMES))
            self.go_on()

    @precondition(lambda self: self.world.acknowledged)
    @rule(lies=st.booleans())
    def webhook_comes_again(self, lies):
        """Ringi has to believe a machine's first word, so only a later one may be a lie."""
        self.world.webhook(*self.pick(self.world.acknowledged), lies=lies)
        self.go_on()


class ProcedureSchedule(EffectSchedule):
    """Procedures, among single writes and undos that want the same keys."""

    calls = [*PROCEDURES * 2, *WRITES[:4]]
