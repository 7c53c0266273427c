"""Two faults of the store: an index misses a write, or a commit is held up on its way.

Each starts an actor that ends the delay in one step, at any later moment. The controls' switches
are those of the simulation's `MemoryStore`.
"""

from ringi.core.errors import TryAgain
from ringi.core.storage.records import DUE, INDEXES
from tests.explore.requests import Commit, Outcome, Plain
from tests.explore.states import Raised
from tests.explore.tables import Snapshot
from tests.simulation.memory import MemoryStore


def _due(record):
    return record and record.listings().get(DUE)


class Delays:
    def __init__(self, actors):
        self._actors, self._states, self._values = actors, actors.states, actors.states.values
        self._timed_out = self._values.number(Raised(TryAgain("injected"))), None
        self._arrivals, self._catch_ups = {}, {}

    def held_up(self, request, state):
        """The outcome for its sender, or None unless this is a commit that could go through."""
        if not isinstance(request, Commit) or request.silent_answer(state):
            return None
        if request not in self._arrivals:
            late = request.copy(checked=MemoryStore.checks_late_commits)
            self._arrivals[request] = self._actors.between_jobs(late, is_patient=True)
        state = state._replace(late_commits=state.late_commits + 1)
        arrival = f"late request {state.late_commits}", self._arrivals[request]
        return Outcome(state, self._timed_out, (arrival,))

    def missed_by_the_index(self, request, state):
        """A fault and its outcome for each record whose due time this commit changes."""
        if not isinstance(request, Commit):
            return
        after, answer, _ = request.perform(state)
        for key in request.keys:
            if key.table not in INDEXES or key in dict(state.behind):
                continue
            old, new = (Snapshot(each.tables).peek(key) for each in (state, after))
            if _due(old) != _due(new):
                behind = state.behind | {(key, self._values.number(old))}
                outcome = Outcome(after._replace(behind=behind), answer, (self._catch_up(key),))
                yield f"the index of {key.table} misses it", outcome

    def _catch_up(self, key):
        def catch_up(state):
            left = frozenset(pair for pair in state.behind if pair[0] != key)
            return state._replace(behind=left) if MemoryStore.catches_up else state, None

        if key not in self._catch_ups:
            step = Plain(self._states, "is due to catch up", catch_up)
            self._catch_ups[key] = self._actors.between_jobs(step, is_patient=True)
        return f"the index of {key.table}, behind on {key.partition},", self._catch_ups[key]
