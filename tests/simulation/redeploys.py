"""A world whose agent is deployed again, with other definitions, while its runs are under way.

A function that is running goes on with the release that it began with, as in Lambda.
"""

from dataclasses import dataclass

from ringi import Agent, Call, Deny, Review, Rule, tool
from ringi.gate.calls.record import CallRecord
from tests.simulation import agents
from tests.simulation.agents import EFFECTS, Order, Receipt, payer
from tests.simulation.oracle import Oracle
from tests.simulation.schedules import YES_OR_NO, Schedule, step
from tests.simulation.world import World


@tool(read_only=True)
def look(args: Order, call: Call) -> Receipt:
    """Keeps the agent valid once `pay` is forbidden."""


class WithCurrency(Order):
    currency: str = "USD"


def taking(model, **effect):
    def pay(args: model, call: Call) -> Receipt:
        """Pay."""
        return agents.pay(args, call)

    return payer(pay, **effect)


def ruled(then, **effect):
    agent = payer(**effect)
    agent.policy.rules.append(Rule(agent.tools[0], when=lambda *_: True, then=then))
    return agent


def forbidding(**effect):
    return payer(tools=[look], policy={"allowed_tools": ["look"]}, **effect)


@dataclass(frozen=True)
class Release:
    """An agent, and what the oracle knows of it without asking Ringi's policy."""

    agent: Agent
    has_the_tool: bool = True
    permits: bool = True
    approvers: int = 1
    fields: frozenset[str] = frozenset(Order.model_fields)


def _releases(effect):
    return {
        "the usual": Release(payer(**effect)),
        "a forbidden tool": Release(forbidding(**effect), has_the_tool=False, permits=False),
        "a rule that denies": Release(ruled(Deny("No more."), **effect), permits=False),
        "more approvers": Release(ruled(Review("More.", approvers=2), **effect), approvers=2),
        "a new argument": Release(
            taking(WithCurrency, **effect), fields=frozenset(WithCurrency.model_fields)
        ),
    }


RELEASES = {settled_by: _releases(effect) for settled_by, effect in EFFECTS.items()}
# Each of these fits one bank, so a release may add or remove the lookup.
BANKS = [["lookup", "operator"], ["retry", "lookup and retry"], ["repeatable"]]


class ReleaseOracle(Oracle):
    def __init__(self, world):
        super().__init__(world)
        # For each call, the release under which it was granted.
        self._granted = {}

    def written(self, before, after):
        super().written(before, after)
        if isinstance(after, CallRecord) and after.grant and not (before and before.grant):
            release = self._granted[after.ref.id] = self._world.running_release()
            is_valid = release.permits and release.fields == set(after.arguments)
            self.require(is_valid, "A call was granted against the deployed definitions")

    def told(self, call_id, outcome, result):
        super().told(call_id, outcome, result)
        if outcome == "denied" and (error := self._world.heard.get(call_id, {}).get("error")):
            self._reached[f"redeploy: denied as {error}"] += 1

    def requested(self, amount, call):
        super().requested(amount, call)
        release, claim = self._world.running_release(), self._claims[call.idempotency_key]
        is_valid = release.has_the_tool and release.fields == set(claim.arguments)
        self.require(is_valid, "A request was sent that the deployed tool does not take")
        is_later = release is not self._granted[claim.call_id]
        self._reached["redeploy: sent by a later release than granted it"] += is_later

    def _is_an_edit(self, shown, amount):
        """An edit that keeps the amount still fills in a new argument's default."""
        gains_one = self._world.latest_release.fields > set(shown.current.arguments)
        return gains_one or super()._is_an_edit(shown, amount)

    def _approvers_needed(self, claim, amount):
        return max(super()._approvers_needed(claim, amount), self._granted[claim.call_id].approvers)


class Pipeline(World):
    oracle_kind = ReleaseOracle

    def __init__(self, release, seed=0):
        super().__init__(release.agent, seed)
        # Each release, and how many operations had begun before it.
        self._releases = [(0, release)]

    def redeploy(self, release):
        reached = self.scheduler.reached
        reached["redeploy: while an approval waits"] += bool(self.pending())
        reached["redeploy: while an effect is not settled"] += bool(self.unsettled())
        reached["redeploy: while a function runs"] += bool(self.scheduler.suspended)
        self._releases.append((self.scheduler.operations, release))
        self.deploy(release.agent)

    @property
    def latest_release(self):
        return self._releases[-1][1]

    def running_release(self):
        number = self.scheduler.current.number
        return next(release for before, release in reversed(self._releases) if before < number)


class RedeploySchedule(Schedule):
    length = 14

    def make_world(self, dice):
        self.settled_by = dice.choice(BANKS)
        return Pipeline(RELEASES[dice.choice(self.settled_by)]["the usual"], dice.random())

    @step(change=["the usual", *RELEASES["lookup"]], approved=YES_OR_NO)
    def redeploy(self, change, approved):
        self.world.redeploy(RELEASES[self.pick(self.settled_by)][change])
        if approved:
            self.approve_everything()
