"""Procedures whose steps, or whose steps' undos, meet other undos and later settlements."""

from datetime import timedelta

import pytest

from ringi import Agent, Policy, Step, procedure
from ringi.operations.corrections import why_final
from ringi.operations.effects import get_effect
from ringi.testing import call
from tests.procedures.company import Company, accept, onboard, outcomes, refuse
from tests.undo.office import OPERATOR
from tests.undo.test_safeguards import redeploy

ACCOUNT = "tenant-a:E-7:create_account-v1"


def test_a_step_that_needs_an_earlier_steps_undo_is_refused_before_anything_runs(sandbox):
    company = Company()
    close, create = company.tools["close_account"], company.tools["create_account"]

    @procedure(uses=[close, create])
    def reset(employee: str) -> list[Step]:
        """Close an account, and create it anew."""
        return [Step(close, employee=employee), Step(create, employee=employee)]

    policy = Policy(unattended=["create_account", "reset"])
    desk = sandbox(Agent(name="it", instructions="Help.", tools=[create, reset], policy=policy))
    desk.ask("Create it.", [call("create_account", employee="E-7"), "OK."])
    run = desk.ask("Reset it.", [call("reset", employee="E-7"), "OK."])
    assert (outcomes(run), company.done) == (["not_run", "conflict"], ["create_account"])


@pytest.mark.parametrize("happened", [True, False])
@pytest.mark.parametrize("cancelled", [False, True])
def test_an_accepted_undo_halts_the_undoing_until_it_is_settled(sandbox, happened, cancelled):
    company = Company()
    company.faults |= {"order_laptop": refuse, "revoke_licence": accept}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    if cancelled:
        desk.cancel(run)
    desk.advance(timedelta(days=3))
    assert company.done[-1] == "revoke_licence"
    desk.settle("PO-1", happened=happened)
    run = desk.refresh(run)
    assert run.status == ("cancelled" if cancelled else "succeeded")
    assert outcomes(run) == ["undone", "undone" if happened else "created", "error"]
    assert len(desk.procedures()) == (not happened)

    company.faults.clear()
    again = desk.approve(onboard(desk))
    assert outcomes(again) == ["created", "created" if happened else "replayed", "created"]


def test_a_toolbox_is_not_told_that_a_step_stands_while_it_is_being_undone(sandbox):
    company = Company()
    company.faults["close_account"] = accept
    office = sandbox(company.toolbox())
    office.approve(office.call("onboard", {"employee": "E-7"}))
    office.approve(office.undo(ACCOUNT))
    assert office.call("onboard", {"employee": "E-7"}).calls[0].outcome == "conflict"


@pytest.mark.parametrize("happened", [True, False])
def test_if_a_deployment_removes_a_halted_procedure_operators_hear_what_is_left(sandbox, happened):
    company = Company()
    company.faults["grant_licence"] = accept
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    tools = [company.tools[name] for name in ("pay_all", "grant_licence")]
    policy = Policy(approval_required=["pay_all", "grant_licence"])
    redeploy(desk, Agent(name="desk", instructions="Help.", tools=tools, policy=policy))
    desk.settle("PO-1", happened=happened)
    assert desk.refresh(run).calls[0].error == "partly_done"
    states = [step.state for step in desk.procedures()[0].steps]
    assert states == ["left", "left" if happened else "not_done", "not_done"]


@pytest.mark.parametrize("interrupted", [True, False])
def test_a_steps_settlement_can_be_corrected_if_its_procedure_never_heard_it(sandbox, interrupted):
    company = Company()
    company.faults["grant_licence"] = accept
    desk = sandbox(company.agent())
    desk.approve(onboard(desk))
    if interrupted:
        desk._engine._flows.clear()
    desk.advance(timedelta(hours=1))
    desk.advance(timedelta(minutes=1))
    desk.settle("PO-1", happened=True)
    entry = get_effect(desk._deployment, OPERATOR, "tenant-a:E-7:grant_licence-v1")
    assert (why_final(desk._deployment, entry) is None) == interrupted
