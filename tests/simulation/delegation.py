"""A world in which a desk hands payments to other agents, one or two levels down."""

import json
from dataclasses import replace

from ringi.definitions.catalog import Catalog
from ringi.loop.agent_run import AgentRun
from tests.simulation.agents import AGENTS
from tests.simulation.oracle import DID_NOT_HAPPEN, Oracle
from tests.simulation.schedules import CALLERS, MAX_RUNS, A, B, Schedule, step
from tests.simulation.world import OPTIONS, World

# A child's execution starts in one turn, and each run above it goes on in one more.
TURNS = 5


def ask(agent, *steps):
    """A call that hands these steps to a delegate."""
    return (f"ask_{agent}", {"task": json.dumps(steps)})


_PAY = ask("payer", [(A, 1000)])
SCRIPTS = [
    [[_PAY]],
    [[_PAY]],
    [[ask("payer", [(A, 4000)])]],
    [[_PAY, _PAY]],
    [[_PAY], [_PAY]],
    [[_PAY], [(A, 1000)]],
    [[ask("payer", [(A, 2000), (B, 4000)])]],
    [[ask("branch", [_PAY])]],
    [[(A, 1000)]],
]


def _desk(payer):
    payer = replace(payer, description="Pays.")
    branch = replace(payer, name="branch", description="Has it paid.", delegates=[payer])
    return replace(payer, name="desk", delegates=[payer, branch])


DESKS = {name: _desk(payer) for name, payer in AGENTS.items()}


class TreeOracle(Oracle):
    def __init__(self, world):
        super().__init__(world)
        self._runs, self._actions_heard = {}, {}

    def model_heard(self, call_id, heard):
        super().model_heard(call_id, heard)
        self._actions_heard[call_id] = heard.get("actions", ())

    def written(self, before, after):
        super().written(before, after)
        if isinstance(after, AgentRun):
            self._runs[after.id] = after
            if after.ancestors and after.ended:
                self._reached[f"child run: {after.status}"] += 1

    def requested(self, amount, call):
        super().requested(amount, call)
        if depth := len(self._runs[call.run_id].ancestors):
            self._reached[f"child run: paid at depth {depth}"] += 1

    def check(self):
        for run in self._runs.values():
            orphaned = not run.ended and any(above.id in self._ended for above in run.ancestors)
            self.require(not orphaned, "A child run outlived a run above it")
        super().check()

    def _check_what_was_told(self):
        """A parent's model hears the real outcome of each write below it."""
        super()._check_what_was_told()
        paid = [(p.key, self._runs[self.claim_of(p).run_id]) for p in self._world.bank.payments]
        for call_id, heard in self._actions_heard.items():
            actions = [each for each in heard if each["tool"] == "pay"]
            below = {key for key, run in paid if call_id in self._delegations_above(run)}
            made = {each["key"] for each in actions if each["outcome"] == "created"}
            possible = sum(each["outcome"] not in (*DID_NOT_HAPPEN, "replayed") for each in actions)
            self._reached["child run: its parent heard of its payment"] += bool(made)
            self.require(made <= below, "A parent heard of a payment that its child never made")
            self.require(len(below) <= possible, "A parent did not hear of its child's payment")

    def _delegations_above(self, run):
        """The ids of the calls that led to this run."""
        if not run.ancestors:
            return []
        parent, (step_number, index) = self._runs[run.ancestors[-1].id], run.place
        return [f"{parent.id}-{step_number}-{index}", *self._delegations_above(parent)]


class Firm(World):
    oracle_kind, front = TreeOracle, "desk"

    def catalog_of(self, agent):
        return Catalog.of([agent], OPTIONS)

    def go_on(self):
        for _ in range(TURNS):
            super().go_on()


class DelegationSchedule(Schedule):
    def make_world(self, dice):
        return Firm(dice.choice(list(DESKS.values())), dice.random())

    def begin(self):
        self.ask(self.pick(SCRIPTS), self.pick(CALLERS))

    @step(
        lambda self: len(self.world.store.all(AgentRun)) < MAX_RUNS, steps=SCRIPTS, caller=CALLERS
    )
    def ask(self, steps, caller):
        super().ask(steps, caller)
