"""Each control has a scene that keeps every promise, and breaks one once its guard is taken out."""

from datetime import timedelta
from unittest import mock

import pytest

from ringi.core.errors import TryAgain
from ringi.gate.ledger import rules, settlement
from tests.simulation.agents import AGENTS, payer
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN
from tests.simulation.guards import GUARDS, without
from tests.simulation.routes import scenes as routes
from tests.simulation.scenes import approve, ask, judge, later, waiting
from tests.simulation.work import scenes as work
from tests.simulation.world import World, person


def a_first_attempt_reports_after_a_second_has_claimed_the_key():
    world, _ = waiting(AGENTS["lookup"])
    approve(world, "kills the function")
    [first] = world.unsettled()
    later(world, 60)
    ask(world, [("ORD-1", 2000)])
    approve(world, "kills the function")

    def report(operation):
        operation.fences[str(first.effect)] = first.fence
        settlement.record(world.deployment, first, lambda e: rules.done(e, 0, "tool", "late"))

    world.scheduler.run("late report", report)
    return world


def a_lookup_could_come_before_the_payment_lands():
    world, _ = waiting(AGENTS["lookup"])
    with mock.patch.object(world.scheduler.dice, "uniform", return_value=LANDS_WITHIN):
        approve(world, "pays late")
    later(world, LANDS_WITHIN - 1)
    later(world, 1)
    return world


def the_bank_forgets_the_key_before_the_retry():
    world, _ = waiting(AGENTS["retry"])
    approve(world, "pays late")
    later(world, KEY_REMEMBERED_FOR + LANDS_WITHIN)
    return world


def an_approver_votes_on_a_call_that_was_edited_meanwhile():
    world, _ = waiting(payer(), [("ORD-1", 4000)])
    [shown] = world.pending()
    world.decide(person("approver-1"), shown, "edit", 5000)
    world.decide(person("approver-2"), shown, "approve")
    return world


def the_preview_changes_while_the_approver_reads_it():
    world, _ = waiting(payer())
    world.bank.notes["tenant-a", "ORD-1"] += 1
    approve(world)
    return world


def a_run_is_cancelled_between_its_grant_and_its_payment():
    world, run = waiting(payer())
    deliver = world.deliver

    def cancel_first(delivery, retried=0):
        if delivery.name == "run":
            world.cancel(run)
        return deliver(delivery, retried)

    with mock.patch.object(world, "deliver", cancel_first):
        approve(world)
    return world


def a_decision_is_stored_but_its_wake_up_is_lost():
    world, _ = waiting(payer())
    with mock.patch.object(world.executions, "wake", side_effect=TryAgain):
        approve(world)
    return world


def a_client_sends_a_waiting_call_again():
    world = World(payer())
    for _ in range(2):
        world.call(person("customer"), "ORD-1", 1000)
        world.go_on()
    approve(world)
    return world


def a_run_is_cancelled_but_its_wake_up_is_lost():
    world, run = waiting(payer(policy={"approval_timeout": timedelta(days=30)}))
    with mock.patch.object(world.executions, "wake", side_effect=TryAgain):
        world.cancel(run)
    return world


CONTROLS = {
    "fence": (a_first_attempt_reports_after_a_second_has_claimed_the_key, "A late attempt"),
    "quiet-time": (a_lookup_could_come_before_the_payment_lands, "A failed effect was paid"),
    "key-memory": (the_bank_forgets_the_key_before_the_retry, "A key was paid twice"),
    "decision-digest": (an_approver_votes_on_a_call_that_was_edited_meanwhile, "nobody saw"),
    "grant-digest": (the_preview_changes_while_the_approver_reads_it, "without a matching"),
    "live-run": (a_run_is_cancelled_between_its_grant_and_its_payment, "after it had ended"),
    "attaching": (a_client_sends_a_waiting_call_again, "Identical calls"),
    "wake": (a_decision_is_stored_but_its_wake_up_is_lost, "A run overslept"),
    "last-wake": (a_run_is_cancelled_but_its_wake_up_is_lost, "A run overslept"),
    "counted-once": (routes.two_requests_are_decided_in_batches, "counted twice"),
    "not-the-requester": (routes.the_requester_votes_for_finance, "The requester counted"),
    "later-stages": (routes.a_manager_also_votes_for_finance, "A stage was skipped"),
    "escalation-time": (routes.a_director_votes_before_and_after_the_escalation, "not on it"),
    "edit-keeps-stages": (routes.a_manager_lowers_a_large_amount, "A stage was skipped"),
    "deputy-period": (routes.a_deputy_votes_before_and_during_their_period, "not on it"),
    "stays-accepted": (work.a_lookup_finds_no_outcome_yet, "An open request lost its key"),
    "settled-claim": (work.an_old_failure_is_delivered_again, "An open request lost its key"),
    "undo-is-done": (work.an_effect_is_asked_for_while_its_undo_is_open, "marked undone"),
    "again-review": (work.a_second_credit_is_asked_for, "without a matching approval"),
    "halting": (work.a_step_is_in_doubt, "half done"),
    "renewal": (work.a_step_is_settled_after_the_approval_has_expired, "an expired approval"),
    "hand-over": (work.an_undo_fails, "half done"),
    "open-share": (work.an_execution_is_lost_as_a_capped_step_begins, "cap lost count"),
    "undoing": (work.the_last_step_fails, "A finished step was never undone"),
}


@pytest.mark.parametrize("guard", GUARDS)
def test_a_promise_breaks_without_the_guard_and_only_then(guard):
    scene, broken = CONTROLS[guard]
    judge(scene())
    with without(guard), pytest.raises(AssertionError, match=broken):
        judge(scene())
