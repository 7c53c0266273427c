"""Visit every state that a world can reach, with the fewest faults first.

A silent step changes nothing that actors share: a read, or a commit that loses its race. Silent
steps of different actors commute, so the search does not try their orders one by one. A node holds
the shared state and, for each actor, the set of all places that silent steps could have brought it
to by now. It stands for every choice of one place from each set. Only the other steps branch.

A node is skipped if an earlier one has the same shared state and includes each of its sets.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

from tests.explore.actors import FINISHED
from tests.explore.endings import Endings
from tests.explore.machine import STALL

_GONE = frozenset({FINISHED})


class Node:
    __slots__ = ("actor", "is_covered", "moves", "names", "parent", "sets", "state")

    def __init__(self, state, names, sets, parent, actor, moves):
        self.state, self.names, self.sets, self.is_covered = state, names, sets, False
        # How the search came here.
        self.parent, self.actor, self.moves = parent, actor, moves


@dataclass
class Result:
    # The distinct shared states, and those in which a schedule came to rest.
    states: set = field(default_factory=set)
    at_rest: set = field(default_factory=set)
    nodes: int = 0
    moves: int = 0
    # The broken promise and its node. If it broke in the ending, the places where that began.
    promise: str | None = None
    node: Node | None = None
    last_places: dict | None = None
    trace: list = field(default_factory=list)


class _Found(Exception):
    pass


class Search:
    def __init__(self, machine, faults, *, reduced=True):
        self._machine, self._faults, self._reduced = machine, faults, reduced
        self._endings = Endings(machine)
        self.result = Result(at_rest=self._endings.at_rest)
        self._seen, self._sets, self._names = defaultdict(list), {}, {}

    def run(self):
        state, crowd = self._machine.start()
        with suppress(_Found):
            first = self._add(state, {name: {at} for name, at in crowd.items()}, None, None, None)
            layers = self._layers([first], [])
            for _ in range(self._faults):
                layers = self._layers([], layers)
        return self.result

    def _layers(self, layer, with_a_fault_less):
        """All the nodes with one number of faults, breadth first."""
        layers = []
        while layer or len(layers) <= len(with_a_fault_less):
            if 0 < len(layers) <= len(with_a_fault_less):
                layer += self._children(with_a_fault_less[len(layers) - 1], self._faulty_moves)
            layer = [node for node in layer if not node.is_covered]
            layers.append(layer)
            self.result.nodes += len(layer)
            for node in layer:
                self._end(node)
            layer = self._children(layer, self._moves)
        return layers

    def _children(self, layer, moves_of):
        children = []
        for node in layer:
            for name, moves, sets in moves_of(node):
                self.result.moves += 1
                sets = dict(zip(node.names, sets, strict=True))
                if name:
                    sets[name] = [move.target for move in moves]
                for started, first in moves[0].started:
                    assert started not in sets, f"Two actors are called {started}"
                    sets[started] = [first]
                if child := self._add(moves[0].state, sets, node, name, moves):
                    children.append(child)
        return children

    def _moves(self, node):
        machine, state = self._machine, node.state
        yield from self._of_each_actor(node, self._own_step)
        if machine.has_time_left(state) and (idle := self._only(node, machine.is_idle)) is not None:
            yield None, [machine.tick(state)], idle

    def _own_step(self, place, state):
        following = self._machine.silently(place, state)
        if following is None or not (self._reduced or following == place):
            yield self._machine.step(place, state)

    def _faulty_moves(self, node):
        yield from self._of_each_actor(node, self._machine.faults)
        if self._machine.world.overlaps and self._machine.has_time_left(node.state):
            yield None, [self._machine.tick(node.state, STALL)], node.sets

    def _of_each_actor(self, node, moves_from):
        """An actor's moves that do the same to the others lead to one node."""
        for name, places in zip(node.names, node.sets, strict=True):
            alike = defaultdict(dict)
            for place in places:
                for move in moves_from(place, node.state):
                    effect = move.state, move.started, None if self._reduced else move.target
                    alike[effect].setdefault(move.target, move)
            for moves in alike.values():
                yield name, list(moves.values()), node.sets

    def _only(self, node, holds):
        """The node's sets with only such places, or None if some actor has none."""
        sets = []
        for places in node.sets:
            if not (kept := [place for place in places if holds(place, node.state)]):
                return None
            sets.append(kept)
        return sets

    def _closed(self, places, state):
        if self._reduced:
            silently, places = self._machine.silently, set(places)
            for place in tuple(places):
                while (place := silently(place, state)) is not None and place not in places:
                    places.add(place)
        places = frozenset(places)
        return self._sets.setdefault(places, places)

    def _add(self, state, sets, parent, name, moves):
        is_same = parent and state == parent.state
        sets = {
            actor: places if is_same and type(places) is frozenset else self._closed(places, state)
            for actor, places in sets.items()
        }
        names = tuple(sorted(actor for actor, places in sets.items() if places != _GONE))
        names, sets = self._names.setdefault(names, names), tuple(sets[actor] for actor in names)
        rivals = self._seen[(state, names) if self._reduced else (state, names, sets)]
        if any(all(map(frozenset.issubset, sets, rival.sets)) for rival in rivals):
            return None
        node = Node(state, names, sets, parent, name, moves)
        for rival in rivals:
            rival.is_covered = all(map(frozenset.issubset, rival.sets, sets))
        rivals[:] = [*(rival for rival in rivals if not rival.is_covered), node]
        if state not in self.result.states:
            self.result.states.add(state)
            self._stop_if(self._machine.states.violation(state), node)
        return node

    def _end(self, node):
        if self._machine.has_time_left(node.state):
            return
        if (blocked := self._only(node, self._machine.is_blocked)) is not None:
            for places in product(*blocked):
                crowd = dict(zip(node.names, places, strict=True))
                self._stop_if(self._endings.violation(node.state, crowd), node, crowd)

    def _stop_if(self, promise, node, last_places=None):
        if promise:
            self.result.promise, self.result.node = promise, node
            self.result.last_places = last_places
            raise _Found
