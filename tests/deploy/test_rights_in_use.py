"""Procedures and undos need no right on a table that their functions' roles lack."""

from datetime import timedelta

import pytest

from ringi import Agent, AmountCap, Policy
from ringi.core.storage.records import Table
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.operations import effects
from ringi.operations.erasure.users import erase_user
from ringi_cdk import rights
from tests.deploy.sandbox_roles import watching_roles
from tests.procedures.company import Company, accept, onboard, outcomes, pay_all, refuse
from tests.undo.office import ALICE, OPERATOR, Office, charge_back, outcome, refund
from tests.undo.test_safeguards import GATED, KEY, redeploy, wait_for_the_reconciler


class Redeploying:
    """Stands in for an office's list of troubles, which its charge-back reads as it runs."""

    def __init__(self, deploy):
        self.pop = lambda _: deploy()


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


@pytest.mark.parametrize("of_role", [rights.of_model_step, rights.of_gate])
def test_marking_undos_gives_a_right_to_write_only_the_operations_that_have_one(of_role):
    tools = [*Office().tools, Company().tools["pay"], Company().tools["grant_licence"]]
    policy = Policy(unattended=[each.name for each in tools])
    agent = Agent(name="desk", instructions="Help.", tools=tools, policy=policy)
    on_ledger = [row for row in of_role([agent]) if row[0] is Table.LEDGER]
    assert [(some, kinds) for _, some, kinds in on_ledger if some != ("read",)] == [
        (("put",), ("effect:grant_licence", "effect:refund"))
    ]


@pytest.mark.parametrize("still_has_an_undo", [True, False])
def test_an_undo_is_marked_by_the_model_step_or_else_the_reconciler(
    sandbox, roles, still_has_an_undo
):
    office = Office()
    desk = sandbox(office.agent)
    refund(desk)
    if not still_has_an_undo:
        # The reversing tool now undoes another operation, and this takes effect while it runs.
        other = Office(operation="credit").agent
        office.trouble = Redeploying(lambda: redeploy(desk, other))
    assert outcome(charge_back(desk)) == "created"
    wait_for_the_reconciler(desk)
    assert desk._store.get(entry_key(EffectKey.parse(KEY))).is_undone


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
