"""Search a world, or play one trace in it."""

from contextlib import contextmanager, nullcontext

from tests.explore.machine import Machine
from tests.explore.search import Search
from tests.explore.traces import replay, trace_of
from tests.simulation.guards import without


@contextmanager
def machine_of(world, guard=None, *, reduced=True, states=None):
    with without(guard) if guard else nullcontext():
        machine = Machine(world, states)
        with machine.actors.code.at_work(reduced=reduced):
            yield machine


def explore(world, guard=None):
    """A violation counts only once its trace has been played again, with no reduction."""
    with machine_of(world, guard) as machine:
        found = Search(machine, world.faults).run()
        if found.promise:
            steps = trace_of(machine, found)
    if found.promise:
        again = play(world, steps, guard, found.trace.append)
        assert again == found.promise, "The trace does not replay"
    return found


def play(world, steps, guard=None, say=lambda line: None):
    with machine_of(world, guard, reduced=False) as machine:
        return replay(machine, steps, say)
