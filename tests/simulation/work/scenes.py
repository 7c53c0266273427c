"""Scenes of late settlements, undos and procedures. Each returns its world for `judge`."""

from unittest import mock

from ringi.gate.run_endings import close_after
from tests.simulation.agents import APPROVAL_SECONDS
from tests.simulation.scenes import approve, ask, later
from tests.simulation.work.agents import AGAIN
from tests.simulation.work.workshop import Workshop
from tests.simulation.world import person


def write(tool, amount=1000, **more):
    return tool, {"order_id": "ORD-1", "amount": amount, **more}


def steps(*tools, on_failure="undo", amount=1000):
    return write(f"or_{on_failure}", amount, steps=list(tools))


def approved(world, call, *mishaps):
    """The vendor meets its next requests with these mishaps."""
    world.ask(person("customer"), [[call]])
    world.go_on()
    approve(world, *mishaps)
    return world


def vendor_reports(world, happened):
    for transfer in world.bank.undecided():
        world.bank.decide(transfer, happened)
        world.webhook(transfer, "reference")
    world.go_on()
    return world


def a_lookup_finds_no_outcome_yet():
    world = approved(Workshop("webhook and lookup"), write("reserve"))
    later(world, 600)
    return world


def an_old_failure_is_delivered_again():
    world = vendor_reports(approved(Workshop("webhook"), write("reserve")), False)
    approved(world, write("reserve"))
    world.webhook(world.bank.transfers[0], "reference")
    return world


def an_effect_is_asked_for_while_its_undo_is_open():
    world = vendor_reports(approved(Workshop("webhook"), write("reserve")), True)
    world.undo(person("customer"), world.done()[0])
    world.go_on()
    approve(world)
    return approved(world, write("reserve"))


def a_second_credit_is_asked_for():
    world = Workshop("lookup")
    ask(world, [write(AGAIN)])
    return approved(world, write(AGAIN, 2000))


def a_step_is_in_doubt():
    return approved(Workshop("operator"), steps("reserve", "charge"), None, "pays, then errors")


def a_step_is_settled_after_the_approval_has_expired():
    world = approved(Workshop("webhook"), steps("reserve", "charge"))
    later(world, APPROVAL_SECONDS)
    approve(vendor_reports(world, True))
    return world


def an_undo_fails():
    return approved(Workshop("lookup"), steps("reserve", "charge"), None, "refuses", "refuses")


def an_operator_finds_that_an_undo_did_not_happen():
    call = steps("reserve", "charge")
    world = approved(Workshop("operator"), call, None, "refuses", "kills the function")
    later(world, 60)
    world.resolve(*world.unsettled())
    world.go_on()
    return world


def an_execution_is_lost_as_a_capped_step_begins(*, once_claimed=False):
    world = Workshop("lookup")
    run = ask(world, [steps("charge", "ship")])
    deliver = world.deliver

    def lose_it(delivery, retried=0):
        if delivery.name != "run" or not world.store.peek(run.key()).procedure:
            return deliver(delivery, retried)
        claimed = once_claimed and deliver(delivery, retried)
        close_after(world.deployment, run.key(), "FAILED")
        return claimed or deliver(delivery, retried)

    with mock.patch.object(world, "deliver", lose_it):
        approve(world)
    return world


def the_last_step_fails(world=None, on_failure="undo"):
    call = steps("reserve", "charge", "ship", on_failure=on_failure)
    return approved(world or Workshop("lookup"), call, None, None, "refuses")


def the_vendor_turns_the_second_step_down(world=None):
    world = approved(world or Workshop("webhook"), steps("reserve", "charge"))
    for happened in (True, False, True):
        vendor_reports(world, happened)
    return world
