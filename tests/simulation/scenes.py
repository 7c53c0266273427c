"""Steps for tests that play one chosen schedule."""

from tests.simulation.schedules import calm_down
from tests.simulation.world import World, person

PAY = [("ORD-1", 1000)]


def waiting(agent, *steps):
    world = World(agent)
    return world, ask(world, *steps)


def ask(world, *steps):
    run = world.ask(person("customer"), steps or [PAY]).value
    world.go_on()
    return run


def approve(world, *mishaps):
    """The bank meets its next requests with these mishaps."""
    world.bank.planned += mishaps
    for approval in world.pending():
        world.decide(person("approver-1"), approval, "approve")
    world.go_on()


def later(world, seconds):
    world.pass_time(seconds)
    world.reconcile()
    world.go_on()


def judge(world):
    """Raises AssertionError if a promise is broken, now or once the world has come to rest."""
    world.oracle.check()
    calm_down(world)
    world.oracle.check_the_end()


def told(world, run):
    world.oracle.check()
    return [result.error or result.outcome for result in world.look_at(run).value]
