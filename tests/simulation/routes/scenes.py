"""Scenes of a route. Each keeps every promise, and returns its world for `judge`."""

from tests.simulation.routes.office import Office
from tests.simulation.routes.oracle import MANAGER
from tests.simulation.scenes import later


def waiting(*calls, world=None):
    world = world or Office()
    for call in calls or [("ORD-1", 1000)]:
        world.ask(world.person("customer"), [[call]])
    world.go_on()
    return world


def votes(world, *users, choice="approve", amount=None):
    for user in users:
        for approval in world.pending():
            world.decide(world.person(user), approval, choice, amount)
        world.go_on()
    return world


def a_manager_also_votes_for_finance():
    return votes(waiting(), "mori", "mori", "ueda")


def the_requester_votes_for_finance():
    return votes(waiting(), "kato", "customer", "ueda")


def a_director_votes_before_and_after_the_escalation():
    world = votes(waiting(), "ono")
    later(world, MANAGER.escalates_after)
    return votes(world, "ono", "ueda")


def a_manager_lowers_a_large_amount():
    world = votes(waiting(("ORD-1", 4000)), "kato", choice="edit", amount=1000)
    return votes(world, "ueda", "abe", "ono")


def a_deputy_votes_before_and_during_their_period():
    world = waiting()
    world.name_deputy("mori", "temp", starts_in=100)
    votes(world, "temp")
    later(world, 100)
    return votes(world, "temp", "mori", "ueda")


def two_requests_are_decided_in_batches(world=None):
    world = waiting(("ORD-1", 1000), ("ORD-2", 2000), world=world)
    world.name_deputy("mori", "temp")
    for user in ("temp", "mori", "customer", "ueda"):
        world.decide_many(world.person(user), world.pending(), "approve")
        world.go_on()
    return world
