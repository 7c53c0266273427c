"""An undo's call holds a copy of its original, which may since have been erased or corrected."""

import json

import pytest

from ringi import Agent, Policy, Step, procedure
from ringi.operations import corrections, effects
from ringi.operations.erasure.users import erase_user
from ringi.testing import call
from tests.undo.office import ALICE, OPERATOR, Office, charge_back, outcome, refund
from tests.undo.test_safeguards import GATED, KEY, stored, wait_for_the_reconciler

NOTE = "a private note"


def everything(desk):
    return json.dumps([list(rows.values()) for rows in desk._store._stored.values()], default=str)


def erase_alice(desk):
    return erase_user(desk._deployment, OPERATOR, ALICE.user, "Asked.", None)


def with_a_procedure(office):
    @procedure(uses=[office.charge_back])
    def take_back(order: str, yen: int) -> list[Step]:
        """Take a refund back."""
        return [Step(office.charge_back, order=order, yen=yen)]

    policy = Policy(unattended=["refund"], approval_required=["charge_back", "take_back"])
    tools = [*office.tools, take_back]
    return Agent(name="desk", instructions="Help.", tools=tools, policy=policy)


@pytest.mark.parametrize("tool", ["charge_back", "take_back"])
@pytest.mark.parametrize("ran", [True, False], ids=["ran", "waits"])
def test_the_copy_in_an_operators_own_chat_goes_and_the_chat_stays(sandbox, tool, ran):
    desk = sandbox(with_a_procedure(office := Office()))
    refund(desk, note=NOTE)
    run = desk.ask("My own words.", [call(tool, order="ORD-1", yen=10_000), "OK"], caller=OPERATOR)
    if ran:
        desk.approve(run)
    erase_alice(desk)
    assert NOTE not in everything(desk)
    assert "My own words." in everything(desk)

    run = desk.refresh(run) if ran else desk.approve(run)
    assert (outcome(run) == "created") == ran
    assert office.count("charge_back") == stored(desk).is_undone == ran


@pytest.mark.parametrize("by_name", [True, False])
def test_a_copy_of_an_effect_that_was_settled_after_the_erasure_goes_too(sandbox, by_name):
    desk = sandbox(Office(policy=GATED).agent)
    refund(desk, note="crash")
    assert erase_alice(desk).unsettled_effects == [KEY]
    found = {"happened": True, "result": {"receipt": NOTE}, "reason": "Seen.", "fence": None}
    effects.resolve(desk._deployment, OPERATOR, KEY, **found)
    run = desk.undo(KEY, by=OPERATOR) if by_name else charge_back(desk, caller=OPERATOR)
    assert run.status == "waiting"
    wait_for_the_reconciler(desk)
    assert NOTE not in everything(desk)


def test_an_undo_that_was_checked_before_a_correction_does_not_get_the_old_result(sandbox):
    desk = sandbox((office := Office(policy=GATED)).agent)
    refund(desk)
    waiting, right = desk.undo(KEY), {"receipt": "R-2"}
    corrections.correct(
        desk._deployment, OPERATOR, KEY, happened=True, result=right, reason="The wrong receipt."
    )
    assert outcome(desk.approve(waiting)) == "stale"
    assert outcome(desk.approve(desk.undo(KEY))) == "created"
    assert [each.result for each in office.originals] == [right]
