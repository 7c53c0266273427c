"""A call that waited is held to today's definitions."""

from dataclasses import replace
from datetime import timedelta

import pytest

from ringi import Deny, Review
from ringi.gate.ledger.settlement import settle
from tests.simulation.agents import AGENTS, Order, payer
from tests.simulation.redeploys import WithCurrency, forbidding, ruled, taking
from tests.simulation.scenes import approve, later, told, waiting
from tests.simulation.world import person


class WithReason(Order):
    reason: str


@pytest.mark.parametrize(
    ("today", "error"),
    [
        pytest.param(taking(WithReason), "definition_changed", id="a new required field"),
        pytest.param(taking(WithCurrency), "definition_changed", id="a default nobody approved"),
        pytest.param(forbidding(), "tool_not_allowed", id="a forbidden tool"),
        pytest.param(ruled(Deny("No more.")), "denied_by_rule", id="a rule that denies"),
        pytest.param(
            ruled(Review("More.", approvers=2)), "definition_changed", id="more approvers"
        ),
        pytest.param(ruled(Review("Us.", group="finance")), "definition_changed", id="a new group"),
        pytest.param(payer(entity=lambda args: "another"), "stale", id="another key"),
    ],
)
def test_an_approved_call_does_not_run_after_a_redeploy_with(today, error):
    world, run = waiting(payer())
    world.deploy(today)
    approve(world)
    assert (told(world, run), world.bank.payments, world.unended()) == ([error], [], [])


def test_a_redeploy_that_changes_nothing_for_the_call_lets_it_run():
    world, run = waiting(payer())
    world.deploy(taking(Order))
    approve(world)
    assert told(world, run) == ["created"]


@pytest.mark.parametrize(
    "today",
    [forbidding(key_remembered_for=timedelta(days=1)), payer(operation="renamed")],
    ids=["forbidden", "renamed"],
)
def test_an_effect_in_doubt_goes_to_an_operator_once_its_tool_is(today):
    world, run = waiting(AGENTS["retry"])
    approve(world, "drops it")
    world.deploy(today)
    later(world, 60)
    [entry] = world.unsettled()
    assert (entry.due_at, told(world, run), world.bank.payments) == (None, ["outcome_unknown"], [])


@pytest.mark.parametrize(("name", "state"), [("pay", "failed"), ("repay", "in_doubt")])
def test_only_the_tool_that_reserved_an_amount_frees_it(name, state):
    world, _ = waiting(AGENTS["operator"])
    approve(world, "drops it")
    later(world, 60)
    [entry] = world.unsettled()
    today = replace(AGENTS["lookup"].tools[0], name=name)
    settled = world.scheduler.run(
        "settle", lambda _: settle(world.deployment, today, today.effect, entry, world.now + 10)
    )
    assert settled.value.state == state


@pytest.mark.parametrize(
    ("before", "after"), [(Order, WithCurrency), (WithCurrency, Order)], ids=["added", "removed"]
)
@pytest.mark.parametrize(("amount", "outcome"), [(1000, "replayed"), (1001, "created")])
def test_a_request_repeats_no_effect_because_an_argument_was(before, after, amount, outcome):
    world, run = waiting(
        taking(before, repeatable=True), [("ORD-1", 1000)], [("ORD-1", 500)], [("ORD-1", amount)]
    )
    approve(world)
    world.deploy(taking(after, repeatable=True))
    for approval in world.pending():
        world.decide(person("approver-1"), approval, "reject")
    world.go_on()
    approve(world)
    assert told(world, run)[::2] == ["created", outcome]
