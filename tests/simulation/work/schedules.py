"""Schedules of late settlements, undos, further effects and procedures."""

from ringi.loop.agent_run import AgentRun
from tests.simulation.schedules import YES_OR_NO, Mishaps, step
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

    def __init__(self, dice):
        world = Workshop(dice.choice(list(AGENTS)), dice.random())
        super().__init__(world, dice.choice([0.05, 0.15, 0.3]))
        world.haste = 0.3

    def begin(self):
        self.ask(approved=True)

    @step(lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS, approved=[True, True, False])
    def ask(self, approved):
        calls = [[self.pick(self.calls)] for _ in range(self.pick([1, 1, 2]))]
        self.world.bank.planned = self.pick([[], [], [None, "refuses"], [None, None, "refuses"]])
        self.world.ask(person(self.pick(["customer"] * 4 + ["colleague"])), calls)
        self.go_on()
        if approved:
            self.decide("approve")

    @step(lambda self: self.world.pending(), choice=["approve", "approve", "approve", "reject"])
    def decide(self, choice):
        for approval in self.world.pending():
            self.world.decide(person("approver-1"), approval, choice)
        self.go_on()

    @step(
        lambda self: self.world.done() and len(self.world.unended()) < MAX_RUNS,
        people=range(1, 3),
        approved=[True, True, False],
    )
    def undo(self, people, approved):
        entry = self.pick(self.world.done())
        for user in ("customer", "operator")[:people]:
            self.world.undo(person(user), entry)
        self.go_on()
        if approved:
            self.decide("approve")

    @step(lambda self: self.world.bank.undecided(), rounds=range(1, 5))
    def vendor_decides(self, rounds):
        """Its webhook may be lost, or come twice."""
        for _ in range(rounds):
            for transfer in self.world.bank.undecided():
                self.world.bank.decide(transfer, self.pick([True, True, True, False]))
                for _ in range(self.pick([0, 1, 1, 1, 2])):
                    self.world.webhook(transfer, self.pick(NAMES))
            self.go_on()

    @step(lambda self: self.world.acknowledged, lies=YES_OR_NO)
    def webhook_comes_again(self, lies):
        """Ringi has to believe a machine's first word, so only a later one may be a lie."""
        self.world.webhook(*self.pick(self.world.acknowledged), lies=lies)
        self.go_on()


class ProcedureSchedule(EffectSchedule):
    """Procedures, among single writes and undos that want the same keys."""

    calls = [*PROCEDURES * 2, *WRITES[:4]]
