"""Procedures and undos need no right on a table that their functions' roles lack."""

from datetime import timedelta

import pytest

from ringi import AmountCap
from ringi.operations import effects
from ringi.operations.erasure.users import erase_user
from tests.deploy.sandbox_roles import watching_roles
from tests.procedures.company import Company, accept, onboard, outcomes, pay_all, refuse
from tests.undo.office import ALICE, OPERATOR, Office, charge_back, outcome, refund
from tests.undo.test_safeguards import GATED, KEY, redeploy, wait_for_the_reconciler


@pytest.fixture
def roles():
    with watching_roles() as (refused, seen):
        yield seen
    assert not refused


def test_a_procedure_that_halts_is_renewed_and_undoes(sandbox, roles):
    company = Company()
    company.faults |= {"grant_licence": accept, "order_laptop": refuse}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    desk.advance(timedelta(days=2))
    desk.settle("PO-1", happened=True, result="L-1")
    assert outcomes(desk.approve(desk.refresh(run))) == ["undone", "undone", "error"]
    assert roles >= {"converse", "gate", "reconciler", "close_account"}


def test_the_reconciler_ends_a_procedure_that_is_no_longer_deployed(sandbox, roles):
    company = Company(amount_caps={"pay": AmountCap(amount=lambda args: args.yen, per_caller=900)})
    company.faults["pay"] = accept
    desk = sandbox(company.agent())
    desk.approve(pay_all(desk, [400, 400]))
    redeploy(desk, Office().agent)
    desk._engine._flows.clear()
    desk.advance(timedelta(hours=1))
    assert [each.reason for each in desk.procedures()] == ["interrupted"]


def test_an_undo_that_makes_an_approval_stale(sandbox, roles):
    policy = {"approval_required": ["refund"], "unattended": ["charge_back"]}
    desk = sandbox(Office(policy=policy).agent)
    first, second = refund(desk), refund(desk)
    desk.approve(first)
    desk.undo(KEY, by=OPERATOR)
    assert outcome(desk.refresh(second)) == "stale"


def test_the_reconciler_erases_the_copy_in_an_operators_undo(sandbox, roles):
    desk = sandbox(Office(policy=GATED).agent)
    refund(desk, note="crash")
    erase_user(desk._deployment, OPERATOR, ALICE.user, "Asked.", None)
    found = {"happened": True, "result": {"receipt": "R-1"}, "reason": "Seen.", "fence": None}
    effects.resolve(desk._deployment, OPERATOR, KEY, **found)
    run = charge_back(desk, caller=OPERATOR)
    wait_for_the_reconciler(desk)
    assert outcome(desk.approve(run)) == "stale"
