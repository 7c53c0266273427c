"""After a schedule's last move: no more faults, only Ringi's repairs and then an operator."""

from functools import partial

from ringi.gate.approvals.record import Approval
from ringi.loop.agent_run import AgentRun
from tests.explore import people
from tests.simulation.agents import APPROVAL_SECONDS
from tests.simulation.world import OPTIONS

WAITS = [OPTIONS.reconcile_after_seconds + 1] * 2 + [APPROVAL_SECONDS + 100] * 30


class Broken(Exception):
    """Its argument is the promise."""


class Endings:
    def __init__(self, machine, on_move=lambda name, move: None):
        self._machine, self._states, self._on_move = machine, machine.states, on_move
        # Many schedules come to the same state on their way to rest.
        self._judged, self._checked = set(), None
        self.at_rest = set()

    def violation(self, state, crowd):
        """Every actor in `crowd` is blocked. People who are still waiting to act never will."""
        places = self._machine.places
        crowd = {name: at for name, at in crowd.items() if at and not places[at].is_patient}
        try:
            self._come_to_rest(state, crowd)
        except Broken as broken:
            return broken.args[0]
        return None

    def _come_to_rest(self, state, crowd):
        for seconds in WAITS:
            # A function with a fast clock has set its due times that much later.
            seconds += self._states.world.scheduler.skew
            if (key := (state, frozenset(crowd.values()), seconds)) in self._judged:
                return
            self._judged.add(key)
            if self._states.opened(state).is_at_rest():
                break
            tick = self._machine.tick(state, seconds=seconds)
            self._moved(None, tick)
            state = self._machine.run_until_idle(tick.state, crowd, tick.started, self._moved)
            self._require_awake(state, crowd)
            for needed in (people.vendor_catches_up, people.operator_settles):
                for name, work, subject in needed(self._states.opened(state)):
                    state = self._run(state, crowd, name, work, subject)
        self.at_rest.add(state)
        for run in sorted(self._states.opened(state).store.all(AgentRun), key=lambda run: run.id):
            look = partial(people.look_at, run)
            state = self._run(state, crowd, f"{run.caller.user}, afterwards", look, run.id)
        if promise := self._states.violation(state, at_the_end=True):
            raise Broken(promise)

    def _run(self, state, crowd, name, work, subject):
        actor = self._machine.actors.once(name, work, subject=subject)
        return self._machine.run_until_idle(state, crowd, [actor], self._moved)

    def _moved(self, name, move):
        self._on_move(name, move)
        if move.state is not self._checked:
            self._checked = move.state
            if promise := self._states.violation(move.state):
                raise Broken(promise)

    def _require_awake(self, state, crowd):
        store = self._states.opened(state).store
        undecided = {a.call.run_id for a in store.all(Approval) if a.status == "pending"}
        for run in filter(None, (self._machine.places[at].run for at in crowd.values())):
            if run.id not in undecided and state.now >= (store.peek(run.key()).held_until or 0):
                raise Broken("A run overslept")
