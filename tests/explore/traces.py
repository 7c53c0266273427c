"""Write out the schedule that broke a promise, step by step, and play such a text again."""

from operator import itemgetter

from tests.explore.actors import FINISHED
from tests.explore.endings import Endings
from tests.explore.machine import STALL

THE_END = "From here on there are no faults, and Ringi repairs what it can"


def trace_of(machine, result):
    """The search kept only the steps that change something. This puts the silent ones back."""
    path = [result.node]
    while path[-1].parent:
        path.append(path[-1].parent)
    # For each actor, and each place that it may be at: the steps that lead there, and when.
    ways = {name: {at: ()} for name, at in machine.first_places.items()}
    steps = []
    for position, node in enumerate(reversed(path)):
        if name := node.actor:
            ways[name] = {
                move.target: (*ways[name][move.source], (2 * position, name, move))
                for move in node.moves
            }
        elif node.moves:
            steps.append((2 * position, None, node.moves[0]))
            if not node.moves[0].fault:
                for name, found in ways.items():
                    idle = (at for at in found if machine.is_idle(at, node.parent.state))
                    ways[name] = {at: found[at] for at in idle}
        if node.moves:
            ways |= {name: {first: ()} for name, first in node.moves[0].started}
        for name, found in ways.items():
            _add_silent_steps(machine, node.state, name, found, 2 * position + 1)
    is_ending = result.last_places is not None
    for name, found in ways.items():
        last = result.last_places.get(name, FINISHED) if is_ending else None
        steps += found[last] if is_ending else min(found.values(), key=len)
    lines = [machine.describe(name, move) for _, name, move in sorted(steps, key=itemgetter(0))]
    return [*lines, THE_END] if is_ending else lines


def _add_silent_steps(machine, state, name, ways, when):
    for place in list(ways):
        while (following := machine.silently(place, state)) not in (None, *ways):
            ways[following] = (*ways[place], (when, name, machine.step(place, state)))
            place = following


def replay(machine, steps, say=lambda line: None):
    """Takes these steps one by one, with no reduction. Returns the promise that breaks, if any."""
    state, crowd = machine.start()
    for line in steps:
        if machine.states.violation(state):
            break
        if line == THE_END:
            say(line)
            ending = Endings(machine, lambda name, move: say(f"  {machine.describe(name, move)}"))
            return ending.violation(state, crowd)
        possible = {machine.describe(*each): each for each in _moves(machine, state, crowd)}
        if line not in possible:
            raise ValueError(f"This step cannot come next: {line}")
        say(line)
        name, move = possible[line]
        state = move.state
        crowd |= [(name, move.target), *move.started] if name else move.started
    return machine.states.violation(state)


def _moves(machine, state, crowd):
    for name, place in crowd.items():
        if not machine.is_blocked(place, state):
            yield name, machine.step(place, state)
            yield from ((name, move) for move in machine.faults(place, state))
    if machine.has_time_left(state):
        yield None, machine.tick(state, STALL)
        if all(machine.is_idle(place, state) for place in crowd.values()):
            yield None, machine.tick(state)
