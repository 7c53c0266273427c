"""The judge passes a world in which nothing happens, so these say what the scenes come to."""

from dataclasses import replace
from unittest import mock

import pytest

from ringi.core.storage.store import Counter
from ringi.gate.runs.procedures import ProcedureRecord
from ringi.operations.procedures import step_states
from tests.simulation.bank import LANDS_WITHIN
from tests.simulation.routes import scenes as routes
from tests.simulation.scenes import judge, later
from tests.simulation.schedules import SKEW
from tests.simulation.work import scenes
from tests.simulation.work.agents import AGAIN, AGENTS
from tests.simulation.work.workshop import Workshop


def what_happened(world):
    judge(world)
    return [world.oracle.claim_of(payment).tool for payment in world.bank.payments]


@pytest.mark.parametrize(
    ("on_failure", "undos"), [("undo", ["refund", "release"]), ("stop", []), ("continue", [])]
)
def test_a_failed_step_undoes_the_others_only_if_the_procedure_says_so(on_failure, undos):
    world = scenes.the_last_step_fails(on_failure=on_failure)
    assert what_happened(world) == ["reserve", "charge", *undos]


def test_a_procedure_goes_on_when_a_second_gate_step_begins_it_between_the_reads_of_the_first():
    world = Workshop("lookup")
    deliver, read, twins = world.deliver, world.store.read, []

    def deliver_twice(delivery, retried=0):
        twins[:] = [delivery] if delivery.name == "gate" else []
        return deliver(delivery, retried)

    def let_the_twin_overtake(keys):
        found = read(keys)
        if twins:
            twins.pop().work(world.scheduler.current, 0)
        return found

    with (
        mock.patch.object(world, "deliver", deliver_twice),
        mock.patch.object(world.store, "read", let_the_twin_overtake),
    ):
        scenes.approved(world, scenes.steps("reserve", "charge"))
    assert what_happened(world) == ["reserve", "charge"]


def test_a_late_failure_undoes_the_step_before_it():
    assert what_happened(scenes.the_vendor_turns_the_second_step_down()) == ["reserve", "release"]


@pytest.mark.parametrize(("once_claimed", "counted"), [(False, 0), (True, 1000)])
def test_an_interrupted_step_counts_against_its_cap_only_if_it_ran(once_claimed, counted):
    world = scenes.an_execution_is_lost_as_a_capped_step_begins(once_claimed=once_claimed)
    judge(world)
    assert sum(each.used for each in world.store.all(Counter) if "amount" in each.name) == counted


def test_operators_read_at_once_that_a_step_is_left_when_its_undo_has_failed():
    world = scenes.an_operator_finds_that_an_undo_did_not_happen()
    [record] = world.store.all(ProcedureRecord)
    first, _ = step_states(world.store, record.steps)
    assert (record.status, first.state, first.why) == ("needs_operator", "left", "not_performed")
    judge(world)


def test_a_stale_ballot_does_not_stop_the_rest_of_its_batch():
    world = routes.waiting(("ORD-1", 1000), ("ORD-2", 2000))
    shown = world.pending()
    world.decide(world.person("kato"), shown[0], "edit", 500)
    stale, decided = world.decide_many(world.person("mori"), shown, "approve").value
    assert (stale.code, decided.progress.stage.name) == ("stale_digest", "finance")
    judge(world)


def test_a_reversing_call_undoes_the_latest_effect_although_a_slow_clock_dated_that():
    world, agent, ahead = Workshop("lookup"), AGENTS["lookup"], SKEW / 2
    [reclaim] = [each.undo for each in agent.tools if each.name == AGAIN]
    policy = replace(agent.policy, approval_required=[*agent.policy.approval_required, "reclaim"])
    world.deploy(replace(agent, tools=[*agent.tools, reclaim], policy=policy))
    world.scheduler.skew, world.scheduler.clock_error = SKEW, lambda: ahead
    scenes.approved(world, scenes.write(AGAIN))
    ahead = -SKEW / 2
    scenes.approved(world, scenes.write("reclaim"))
    for tool in (AGAIN, "reclaim"):
        world.pass_time(1)
        scenes.approved(world, scenes.write(tool))
    assert what_happened(world) == [AGAIN, "reclaim"] * 2


def test_a_further_effect_may_begin_beside_a_retry_that_the_vendor_will_ignore():
    world = Workshop("retry")
    world.bank.planned = ["pays, then errors", "pays late"]
    with mock.patch.object(world.scheduler.dice, "uniform", return_value=LANDS_WITHIN):
        scenes.approved(world, scenes.write(AGAIN))
        later(world, world.unsettled()[0].quiet_at - world.now)
    [entry] = world.unsettled()
    world.pass_time(max(entry.lease_until - world.now, 0))
    world.resolve(entry)
    scenes.approved(world, scenes.write(AGAIN, 2000))
    assert [each.amount for each in world.bank.in_flight] == [1000]
    assert what_happened(world) == [AGAIN, AGAIN]
