"""What people and outside systems do. Each acts once, at any moment at which it can."""

import json
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

from ringi.gate.run_endings import close_after
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import start_run
from tests.simulation.work.workshop import Workshop
from tests.simulation.world import World, person

ORDER = "ORD-1"


class Person(NamedTuple):
    name: str
    # Takes a world whose services make requests, and what `sees` gave.
    act: Callable
    # Looks at the shared state, and gives a tuple. None means that there is nothing to act on yet.
    sees: Callable = lambda world: ()


def _who(world, user):
    return world.person(user) if hasattr(world, "person") else person(user)


def _first(records):
    """By a fixed order, since equal states may have been filled in different orders."""
    ordered = sorted(records, key=lambda each: (each.key().partition, each.key().sort))
    return tuple(ordered[:1]) or None


def calls(user, amount=1000, name=None):
    """Through the toolbox."""
    return Person(name or user, lambda world: world.call(_who(world, user), ORDER, amount))


def asks(user, *calls):
    """Through the agent, whose model proposes these calls, one after another."""

    def act(world):
        request = RunRequest(agent=world.front, prompt=json.dumps([[call] for call in calls]))
        start_run(world.deployment, _who(world, user), request, user)

    return Person(user, act)


def decides(user, choice="approve", *, of=None, amount=None):
    """On an approval as it was when they looked, which may be long before they send the vote."""

    def sees(world):
        return _first([each for each in world.pending() if of in (None, each.requester.user)])

    def act(world, shown):
        world.decide(_who(world, user), shown, choice, amount)

    return Person(user, act, sees)


def _an_open_run(world):
    """With only what never changes in it, so that it does not matter when they looked."""
    found = _first(run for run in world.unended() if not run.ancestors)
    return found and (found[0].key(), found[0].caller, found[0].id)


def cancels():
    def act(world, key, caller, run_id):
        world.cancel(SimpleNamespace(caller=caller, id=run_id))

    return Person("the canceller", act, _an_open_run)


def reports_the_execution_lost():
    def act(world, key, *_):
        close_after(world.deployment, key, "FAILED")

    return Person("the event of a failed execution", act, _an_open_run)


def changes_the_order():
    def change(world):
        world.bank.notes["tenant-a", ORDER] += 1

    return Person("a clerk", lambda world: world.bank.ask("changes the order", change))


def deploys(release):
    """`release` is a place among the world's `releases`."""
    name = f"the author of release {release + 1}"
    return Person(name, lambda world: world.deployment.functions.deploy(release))


def undoes(user):
    def act(world, entry):
        world.undo(person(user), entry)

    return Person(f"{user}, undoing", act, lambda world: _first(world.done()))


def names_a_deputy(user, deputy, starts_in):
    return Person(user, lambda world: world.name_deputy(user, deputy, starts_in=starts_in))


def _report(number, happened, named_by, world):
    def decide(books):
        books.bank.decide(books.bank.transfers[number], happened)
        return books.bank.transfers[number]

    text = f"{'carries out' if happened else 'turns down'} transfer {number + 1}, if it is open"
    world.webhook(world.bank.ask(text, decide), named_by)


def vendor(number, happened, named_by="reference"):
    """Decides a transfer, unless it has been decided, and sends a webhook with the outcome."""
    name = f"the vendor's {'yes' if happened else 'no'} to transfer {number + 1}"
    act = partial(_report, number, happened, named_by)
    return Person(name, act, lambda world: () if world.bank.transfers[number:] else None)


def vendor_catches_up(world):
    """For the ending. Gives each job's name, its work, and what sets it apart from others."""
    transfers = world.bank.transfers if isinstance(world, Workshop) else []
    return [
        ("the vendor", partial(_report, number, True, "idempotency_key"), number)
        for number, transfer in enumerate(transfers)
        if transfer.happened is None
    ]


def operator_settles(world):
    """Like `vendor_catches_up`, for the effects that Ringi has given up on."""
    left = sorted((e for e in world.unsettled() if e.due_at is None), key=lambda e: str(e.effect))
    return [("an operator", partial(World.resolve, entry=entry), entry) for entry in left]


def look_at(run, world):
    world.look_at(run)
