"""Each control has a scene that keeps every promise, and breaks one once its guard is taken out."""

from datetime import timedelta
from unittest import mock

import pytest

from ringi.core.errors import TryAgain
from ringi.gate.ledger import rules, settlement
from ringi.gate.ledger.entry import Entry
from ringi.gate.run_endings import close_after
from tests.simulation import delegation
from tests.simulation.agents import AGENTS, payer
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN
from tests.simulation.guards import ALL_GUARDS, without
from tests.simulation.redeploys import RELEASES, Pipeline
from tests.simulation.routes import scenes as routes
from tests.simulation.scenes import PAY, approve, ask, judge, later, waiting
from tests.simulation.scheduler import Died
from tests.simulation.schedules import SKEW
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


def a_slow_clock_sends_a_late_payment_and_a_fast_one_looks_for_it():
    world, _ = waiting(AGENTS["lookup"])
    scheduler, ahead = world.scheduler, -SKEW / 2
    scheduler.skew, scheduler.clock_error = SKEW, lambda: ahead
    with mock.patch.object(scheduler.dice, "uniform", return_value=LANDS_WITHIN):
        approve(world, "pays late")
    [entry], ahead = world.unsettled(), SKEW / 2
    later(world, entry.quiet_at - ahead - world.now)
    ask(world)
    approve(world)
    later(world, SKEW)
    return world


def an_index_misses_a_run_whose_execution_dies():
    world = World(payer())
    world.store.lag = 1
    run = ask(world)
    world.executions.started[run.id].status = "FAILED"
    return world


def a_claim_arrives_after_its_sender_died_and_a_retry_has_paid():
    world, _ = waiting(payer())
    commit = world.store.commit

    def die_once(changes):
        if not world.store.in_flight and any(isinstance(each, Entry) for each in changes):
            world.store.in_flight.append((world.scheduler.current, True, changes))
            raise Died
        commit(changes)

    with mock.patch.object(world.store, "commit", die_once):
        approve(world)
    world.store.land(*world.store.in_flight)
    return world


def a_model_asks_twice_for_a_repeatable_effect():
    world, _ = waiting(AGENTS["repeatable"], PAY, PAY)
    approve(world)
    approve(world)
    return world


def a_root_is_stopped_while_its_child_waits():
    world = delegation.Firm(delegation.DESKS["lookup"])
    root = ask(world, [delegation.ask("payer", PAY)])
    world.scheduler.run("close", lambda _: close_after(world.deployment, root.key(), "ABORTED"))
    return world


def a_child_pays():
    world = delegation.Firm(delegation.DESKS["lookup"])
    ask(world, [delegation.ask("payer", PAY)])
    approve(world)
    return world


def a_rule_that_denies_is_deployed_while_a_call_waits():
    world = Pipeline(RELEASES["lookup"]["the usual"])
    ask(world)
    world.redeploy(RELEASES["lookup"]["a rule that denies"])
    approve(world)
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
    "skew-margin": (a_slow_clock_sends_a_late_payment_and_a_fast_one_looks_for_it, "still land"),
    "index-catches-up": (an_index_misses_a_run_whose_execution_dies, "A run never ended"),
    "late-conditions": (a_claim_arrives_after_its_sender_died_and_a_retry_has_paid, "done effect"),
    "once-in-a-request": (a_model_asks_twice_for_a_repeatable_effect, "the same effect twice"),
    "children-end-first": (a_root_is_stopped_while_its_child_waits, "A child run outlived"),
    "actions-below": (a_child_pays, "A parent did not hear"),
    "todays-definitions": (a_rule_that_denies_is_deployed_while_a_call_waits, "deployed defin"),
}


@pytest.mark.parametrize("guard", ALL_GUARDS)
def test_a_promise_breaks_without_the_guard_and_only_then(guard):
    scene, broken = CONTROLS[guard]
    judge(scene())
    with without(guard), pytest.raises(AssertionError, match=broken):
        judge(scene())


def test_skew_beyond_the_margin_that_a_tool_leaves_pays_twice():
    scene = a_slow_clock_sends_a_late_payment_and_a_fast_one_looks_for_it
    assert len(scene().bank.payments) == 1
    with without("skew-margin"):
        assert len(scene().bank.payments) == 2
