"""Chosen schedules: the time limits to the second, and races too narrow to leave to chance."""

from unittest import mock

import pytest

from ringi.core.errors import TryAgain
from ringi.gate.ledger import rules, settlement
from ringi.gate.ledger.entry import Entry
from ringi.gate.worker.deliveries import serve_call
from ringi.loop.steps import preparation
from ringi.operations.pauses import set_pause
from tests.simulation import delegation
from tests.simulation.agents import AGENTS, APPROVAL_SECONDS, payer
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN
from tests.simulation.executions import TOOL_SECONDS
from tests.simulation.scenes import PAY, approve, ask, later, told, waiting
from tests.simulation.schedules import SKEW
from tests.simulation.world import OPTIONS, World, person

LEASE = TOOL_SECONDS + OPTIONS.lease_margin_seconds


@pytest.mark.parametrize(("kind", "end"), [("lookup", "not_performed"), ("retry", "created")])
@pytest.mark.parametrize(("mishap", "quiet"), [("drops it", 0), ("kills the function", LEASE)])
def test_nothing_is_concluded_or_resent_until_the_last_request_cannot_land(
    kind, end, mishap, quiet
):
    world, run = waiting(AGENTS[kind])
    approve(world, mishap)
    later(world, quiet + LANDS_WITHIN - 1)
    assert (told(world, run), world.bank.payments) == (["outcome_unknown"], [])
    later(world, 1)
    assert told(world, run) == [end]


@pytest.mark.parametrize("kind", ["retry", "lookup and retry"])
def test_a_downstream_that_has_forgotten_the_key_is_neither_retried_nor_believed(kind):
    world, run = waiting(AGENTS[kind])
    approve(world, "pays late")
    later(world, KEY_REMEMBERED_FOR + LANDS_WITHIN)
    [entry] = world.unsettled()
    assert (entry.due_at, told(world, run)) == (None, ["outcome_unknown"])
    assert len(world.bank.payments) == 1


def test_a_refused_retry_says_nothing_of_the_first_attempt_and_retries_run_out():
    world, run = waiting(AGENTS["retry"])
    approve(world, "pays, then errors", *["refuses"] * 9)
    for _ in range(6):
        later(world, LANDS_WITHIN)
    [entry] = world.unsettled()
    assert (entry.retries, entry.due_at) == (rules.MAX_RETRIES, None)
    assert told(world, run) == ["outcome_unknown"]


def test_a_lookup_that_returns_false_is_not_taken_for_a_result():
    world, run = waiting(payer(lookup=lambda *_: False))
    approve(world, "drops it")
    later(world, 60)
    assert told(world, run) == ["outcome_unknown"]


def test_a_first_attempt_that_returns_late_cannot_overwrite_a_later_one():
    world, _ = waiting(AGENTS["lookup"])
    approve(world, "kills the function")
    [first] = world.unsettled()
    later(world, 60)
    ask(world, [("ORD-1", 2000)])
    approve(world, "kills the function")
    [second] = world.unsettled()
    late = settlement.record(world.deployment, first, lambda e: rules.done(e, 0, "tool", "late"))
    assert [late] == [second] == world.store.all(Entry)


def test_the_downstreams_key_is_particular_to_the_deployment():
    handed = set()
    for name in ("one", "another"):
        world = World(payer())
        world.deploy(payer(), deployment_id=name)
        ask(world)
        approve(world)
        handed |= {(payment.key, payment.idempotency_key) for payment in world.bank.payments}
    assert [len(set(part)) for part in zip(*handed, strict=True)] == [1, 2]


def test_an_outage_does_not_turn_a_watched_unknown_outcome_into_a_failure():
    world, _ = waiting(AGENTS["retry"])
    approve(world, "pays, then errors")
    again = ask(world)
    with mock.patch.object(world.bank, "describe", side_effect=ConnectionError):
        later(world, 2)
    assert world.heard[f"{again.id}-1-0"]["outcome"] == "in_doubt"
    later(world, 60)
    assert told(world, again) == ["replayed"]


def test_a_call_does_not_take_a_later_claim_with_other_arguments_for_its_own():
    world, _ = waiting(AGENTS["lookup"])
    approve(world, "drops it")
    world.executions.started.clear()

    def slow_lookup(_):
        """Meanwhile the first claim fails, and another call takes the key."""
        del world.bank.find
        looking, executions = world.scheduler.current, dict(world.executions.started)
        world.executions.started.clear()
        world.pass_time(LANDS_WITHIN)
        world.resolve(*world.unsettled())
        ask(world, [("ORD-1", 2000)])
        approve(world, "kills the function")
        world.scheduler.current = looking
        world.executions.started |= executions

    world.bank.find = slow_lookup
    assert told(world, ask(world)) == ["conflict"]


def test_a_check_that_comes_after_the_gate_reaches_no_approver():
    world = World(payer())
    # The first call's check never answers. The second's does, so the step stays open.
    with mock.patch("ringi.testing.driver.serve_call", _serve_only_the_second):
        run = ask(world, [*PAY, ("ORD-2", 1000)])
    for task, retried in list(world.delivered):
        world.deliver(task, retried)
    assert [approval.call.index for approval in world.pending()] == [1]
    assert told(world, run) == ["tool_failed", "pending"]


def _serve_only_the_second(deployment, tool, request, deadline):
    if request.call.index == 1:
        serve_call(deployment, tool, request, deadline)


def test_an_outage_during_an_edit_is_not_blamed_on_the_edit():
    world, _ = waiting(payer())
    [approval] = world.pending()
    with mock.patch.object(world.bank, "describe", side_effect=ConnectionError):
        failed = world.decide(person("approver-1"), approval, "edit", 500)
    assert (type(failed.error), world.pending()) == (TryAgain, [approval])


def test_a_vote_repeated_after_expiry_is_late_even_before_the_run_has_woken():
    world, _ = waiting(payer(), [("ORD-1", 4000)])
    [approval] = world.pending()
    approve(world)
    world.pass_time(APPROVAL_SECONDS)
    assert world.decide(person("approver-1"), approval, "approve").error.code == "expired"


def test_a_record_that_cannot_be_read_holds_up_no_other_repair():
    world = World(payer())
    unreadable, dead = (world.ask(person("customer"), [PAY]).value for _ in range(2))
    for execution in world.executions.started.values():
        execution.status = "FAILED"
    read = world.store.read

    def choosy(keys):
        if unreadable.key() in (keys := list(keys)):
            raise ValueError
        return read(keys)

    world.store.read = choosy
    world.pass_time(OPTIONS.reconcile_after_seconds)
    assert world.reconcile().value == 1
    assert world.store.peek(dead.key()).reason == "execution_lost"


def test_a_pause_does_not_turn_a_watched_unknown_outcome_into_a_denial():
    world, _ = waiting(AGENTS["retry"])
    approve(world, "drops it")
    again = ask(world)
    set_pause(world.deployment, person("operator"), "tool", "pay", reason="Wait.")
    later(world, 60)
    assert (told(world, again), world.bank.payments) == (["outcome_unknown"], [])
    set_pause(world.deployment, person("operator"), "tool", "pay", reason=None)
    later(world, 60)
    assert told(world, again) == ["replayed"]


def test_a_next_version_that_failed_is_still_open():
    world, _ = waiting(payer())
    approve(world)
    [first] = world.store.all(Entry)
    opened = world.open_next_version(first).value
    later(world, 1)
    declined = ask(world)
    approve(world, "refuses")
    assert (told(world, declined), world.open_next_version(first).value) == (["declined"], opened)


def test_a_second_delivery_of_a_toolboxs_last_step_asks_no_model(monkeypatch):
    world = World(payer())
    world.call(person("customer"), "ORD-1", 1000)
    world.go_on()
    read_history = preparation.read_history

    def after_a_rival(store, *args, closing, ahead):
        monkeypatch.undo()
        step = closing.steps + 1
        preparation.prepare(world.deployment, closing.key(), "till", closing.execution, step)
        return read_history(store, *args, closing=closing, ahead=ahead)

    monkeypatch.setattr(preparation, "read_history", after_a_rival)
    approve(world)
    assert preparation.read_history is read_history
    assert (world.unended(), len(world.bank.payments)) == ([], 1)


def test_a_slow_clock_does_not_let_two_children_of_one_request_repeat_an_effect():
    world, ahead = delegation.Firm(delegation.DESKS["repeatable"]), SKEW / 2
    world.scheduler.skew, world.scheduler.clock_error = SKEW, lambda: ahead
    ask(world, *[[delegation.ask("payer", PAY)]] * 2)
    ahead = -SKEW / 2
    approve(world)
    approve(world)
    assert (len(world.bank.payments), world.unended()) == (1, [])
