"""What an approver of a procedure is warned of, and what came of it."""

from datetime import timedelta

import pytest

from ringi import Caller
from ringi.gate.calls.status import lasting_results
from ringi.gate.decisions import get_approval
from ringi.operations.pauses import set_pause
from ringi.testing import Refused, call
from tests.procedures.company import Company, accept, onboard, refuse

OPERATOR = Caller(tenant="tenant-a", user="olga", groups=("operators",))


def test_a_pause_of_a_steps_tool_keeps_the_approval_pending(sandbox):
    desk = sandbox(Company().agent())
    run = onboard(desk)
    set_pause(desk._deployment, OPERATOR, "tool", "order_laptop", reason="No stock.")
    assert desk.approvals(run)[0].paused.name == "order_laptop"
    with pytest.raises(Refused, match="paused"):
        desk.approve(run)


def test_the_approver_is_warned_when_a_steps_key_is_taken(sandbox):
    desk = sandbox(Company().agent("order_laptop"))
    run = onboard(desk)
    assert not desk.approvals(run)[0].key_taken
    desk.approve(desk.ask("A laptop.", [call("order_laptop", employee="E-7"), "OK."]))
    assert desk.approvals(run)[0].key_taken


@pytest.mark.parametrize("faults", [{}, {"order_laptop": refuse}])
def test_the_audit_trail_keeps_the_outcome_that_the_call_had(sandbox, faults):
    company = Company()
    company.faults = faults
    desk = sandbox(company.agent())
    run = onboard(desk)
    [seen] = desk.approvals(run)
    [ended], shown = desk.approve(run).calls, desk.approval(seen)
    ref = get_approval(desk._deployment, OPERATOR, seen.id).call
    lasting = lasting_results(desk._deployment.store, {ref: None})[ref]
    assert (shown.outcome, shown.outcome_error) == (ended.outcome, ended.error)
    assert (lasting.outcome, lasting.error) == (ended.outcome, ended.error)


def test_a_renewed_approval_has_the_procedures_outcome_and_passes_its_comment_on(sandbox):
    company = Company()
    company.faults = {"grant_licence": accept, "order_laptop": refuse}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk), "Welcome.")
    desk.advance(timedelta(days=3))
    desk.settle("PO-1", happened=True, result="granted")
    [renewal] = desk.approvals(run)
    [ended] = desk.approve(run, "Still fine.").calls
    assert (desk.approval(renewal).outcome, ended.outcome) == ("error", "error")
    assert ended.comment == "Welcome.\n\nStill fine."
