"""Schedules of routes: anyone may vote at any time, in person, as a deputy or in a batch."""

from ringi.loop.agent_run import AgentRun
from tests.simulation.routes.office import GROUPS, Office
from tests.simulation.routes.oracle import MANAGER
from tests.simulation.schedules import MAX_RUNS, SCRIPTS, YES_OR_NO, Mishaps, step

PEOPLE = list(GROUPS)
# Who usually decides each stage. Some of them may be used up, or be the requester.
USUAL = {
    "manager": ["mori", "mori", "kato", "ono"],
    "finance": ["fuji", "ueda", "ueda", "mori"],
    "audit": ["abe", "ono", "fuji"],
}
CHOICES = [*["approve"] * 5, "edit", "edit", "reject", "send_back"]
ROUTE_SCRIPTS = [*SCRIPTS, [[("ORD-1", 5000)]]]
REQUESTERS = ["customer"] * 3 + ["mori"]


class RouteSchedule(Mishaps):
    length = 13

    def __init__(self, dice):
        super().__init__(Office(dice.random()), dice.choice([0.1, 0.3]))
        # Whom each person last tried to name. The appointment may have failed, or be over.
        self.deputies = {}

    def begin(self):
        self.name_deputy(0)
        self.ask(self.pick(ROUTE_SCRIPTS), self.pick(REQUESTERS))

    @step(
        lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS,
        steps=ROUTE_SCRIPTS,
        user=REQUESTERS,
    )
    def ask(self, steps, user):
        self.world.ask(self.world.person(user), steps)
        self.go_on()
        self.circulate(self.pick([0, 1, 2, 5]))

    @step(lambda self: self.world.pending(), votes=range(1, 6))
    def circulate(self, votes):
        """Each open stage is put to someone who might decide it, or to whoever is their deputy."""
        for _ in range(votes):
            for approval in self.world.pending():
                user = self.pick(USUAL[approval.progress.stage.name])
                user = self.pick([user, self.deputies.get(user, user)])
                choice, amount = self.pick(["approve"] * 11 + ["edit"]), self.pick([1000, 4000])
                self.world.decide(self.world.person(user), approval, choice, amount)
            self.go_on()

    @step(lambda self: self.world.pending(), early_by=[0, 0, 1])
    def escalate(self, early_by):
        """Nobody answers, and a director votes at about the time when they first may."""
        self.world.pass_time(MANAGER.escalates_after - early_by)
        for approval in self.world.pending():
            self.world.decide(self.world.person("ono"), approval, "approve")
        self.go_on()

    @step(lambda self: self.shown, people=range(1, 5))
    def decide(self, people):
        """Several people act on one view of an approval, which may be out of date."""
        shown = self.pick([*self.shown, *self.world.pending() * 5])
        for _ in range(people):
            by, amount = self.world.person(self.pick(PEOPLE)), self.pick([1000, 2000, 4000])
            decided = self.world.decide(by, shown, self.pick(CHOICES), amount)
            if code := getattr(decided.error, "code", None):
                self.world.scheduler.reached[f"decision refused: {code}"] += 1
        self.go_on()

    @step(lambda self: self.world.pending(), people=range(1, 4))
    def decide_many(self, people):
        """Each batch has every approval that was ever shown, in any one of its versions."""
        for _ in range(people):
            views = self.world.scheduler.dice.sample(self.shown, len(self.shown))
            batch = list({each.id: each for each in views}.values())
            choice = self.pick([*["approve"] * 6, "reject", "send_back"])
            self.world.decide_many(self.world.person(self.pick(PEOPLE)), batch, choice)
        self.go_on()

    @step(starts_in=[0, 0, 600])
    def name_deputy(self, starts_in):
        user, deputy = self.pick(["mori", *PEOPLE]), self.pick(["temp", "temp", *PEOPLE])
        self.world.name_deputy(user, deputy, starts_in=starts_in, seconds=self.pick([60, 10_000]))
        self.deputies[user] = deputy

    @step(ends=YES_OR_NO)
    def take_a_right_away(self, ends):
        user = self.pick(list(self.deputies))
        if ends:
            self.world.end_deputy(user)
        else:
            self.world.move(user, ())
