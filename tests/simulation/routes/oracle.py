"""The promises of a route. The oracle follows each route by itself, vote by vote."""

from collections import defaultdict
from dataclasses import dataclass, field

from ringi.gate.approvals.record import Approval
from ringi.gate.deputies import Appointment
from tests.simulation.oracle import Oracle


@dataclass(frozen=True)
class Stage:
    name: str
    group: str | None
    needs: int
    seconds: int
    escalates_after: float = float("inf")


MANAGERS = ("mori", "kato")
MANAGER = Stage("manager", None, 1, 3000, escalates_after=600)
FINANCE = Stage("finance", "finance", 1, 5000)
AUDIT = Stage("audit", "audit", 2, 3000)
LARGE_OVER = 3000


@dataclass
class Route:
    """Where an approval's route stands."""

    amount: int
    # The stage of each vote that is still needed.
    places: list[Stage]
    opened_at: float
    used: set[str] = field(default_factory=set)

    @classmethod
    def for_amounts(cls, original, amount, opened_at):
        stages = [MANAGER, FINANCE, *[AUDIT] * (max(original, amount) > LARGE_OVER)]
        return cls(amount, [stage for stage in stages for _ in range(stage.needs)], opened_at)

    def count(self, names, at):
        self.used |= names
        if self.places.pop(0) not in self.places:
            self.opened_at = at


class RouteOracle(Oracle):
    def __init__(self, world):
        super().__init__(world)
        self.routes, self._appointments, self._voters = {}, {}, defaultdict(set)
        # For each person: their groups, and from when.
        self._groups = defaultdict(list)

    def moved(self, user, groups):
        self._groups[user].append((self._world.now, groups))

    def accepted_in_a_batch(self, by, approval_id):
        self._reached["batch: a decision was accepted"] += 1
        self.require(self._voters[approval_id], "A batch reported a decision that nobody made")

    def written(self, before, after):
        super().written(before, after)
        if isinstance(after, Appointment):
            self._appointments[after.user] = after
        elif isinstance(after, Approval):
            self._approval_written(before, after)

    def _approval_written(self, before, after):
        original = after.versions[0].arguments["amount"]
        if not before:
            self.routes[after.id] = Route.for_amounts(original, original, after.created_at)
        elif len(after.votes) > len(before.votes):
            self._voted(after, after.votes[-1], original)
        is_complete = not self.routes[after.id].places
        self.require(after.status != "approved" or is_complete, "A stage was skipped")
        self.require(after.status == "approved" or not is_complete, "A complete route went on")
        self._reached["route: escalation was announced"] += after.escalated

    def _voted(self, approval, vote, original):
        route, operation = self.routes[approval.id], self._world.scheduler.current
        self._voters[approval.id].add(vote.by.user)
        was_sent = (
            vote.by == operation.by and operation.began <= self._true_time(vote) <= self._world.now
        )
        self.require(was_sent, "A vote was stored that nobody sent")
        if not route.places:
            return
        names = {person.user for person in (vote.by, vote.on_behalf_of) if person}
        self.require(approval.requester.user not in names, "The requester counted")
        self.require(vote.at < route.opened_at + route.places[0].seconds, "A late vote counted")
        self.require(self._may_decide(vote, route), "A stage was decided by someone not on it")
        if vote.choice == "edit":
            amount = approval.current.arguments["amount"]
            route = self.routes[approval.id] = Route.for_amounts(original, amount, vote.at)
            self._reached["route: an edit kept a stage"] += amount <= LARGE_OVER < original
            if self._may_decide(vote, route):
                route.count(names, vote.at)
        elif vote.choice == "approve":
            self.require(not names & route.used, "One person counted twice")
            route.count(names, vote.at)

    def _true_time(self, vote):
        return vote.at - self._world.scheduler.current.ahead

    def _may_decide(self, vote, route):
        stage, user, groups = route.places[0], vote.by.user, set(vote.by.groups)
        if vote.on_behalf_of:
            self._reached["route: a deputy voted"] += 1
            named = self._appointments.get(vote.on_behalf_of.user)
            if not (named and named.deputy == user and named.starts_at <= vote.at < named.ends_at):
                return False
            user, groups = named.user, self._groups_since(named.user, self._true_time(vote))
        if stage.group in groups or (stage == MANAGER and user in MANAGERS):
            return True
        escalated = "directors" in groups and vote.at >= route.opened_at + stage.escalates_after
        self._reached["route: decided after escalation"] += escalated
        return escalated

    def _groups_since(self, user, since):
        """A vote that is held up may have read any of the groups that a person had meanwhile."""
        history = self._groups[user]
        earlier = [groups for at, groups in history if at < since][-1:]
        return set().union(*earlier, *(groups for at, groups in history if at >= since))

    def _is_approved(self, claim, amount, call):
        route = self.routes.get(claim.call_id)
        self._reached["payment: after three stages"] += amount > LARGE_OVER
        return route and not route.places and route.amount == amount
