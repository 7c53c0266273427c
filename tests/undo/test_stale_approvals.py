"""An approval that waits for a version which an undo has ended."""

from datetime import timedelta

import pytest

from ringi import Caller
from ringi.core.errors import Conflicting
from ringi.gate.decisions import decide
from ringi.testing import call
from tests.procedures.company import Company, accept, onboard, outcomes
from tests.undo.office import AGAIN, Office, outcome, refund

KEY = "tenant-a:ORD-1:refund-v1"
ACCOUNT = "tenant-a:E-7:create_account-v1"
APPROVER = Caller(tenant="tenant-a", user="ann", groups=("approvers", "finance"))
POLICY = {"approval_required": ["refund"], "unattended": ["charge_back"]}


def test_it_leaves_the_inbox_and_its_run_ends_with_no_vote(sandbox):
    desk = sandbox((office := Office(policy=POLICY)).agent)
    first, second, other = refund(desk), refund(desk), refund(desk, order="ORD-2")
    desk.approve(first)
    [waiting] = desk.approvals(second)
    desk.undo(KEY)

    assert [each.run_id for each in desk.inbox(APPROVER)] == [other.id]
    seen = desk.approval(waiting)
    assert (seen.status, seen.outcome_error, seen.can_decide) == ("stale", "stale", False)
    with pytest.raises(Conflicting, match="stale"):
        decide(desk._deployment, APPROVER, waiting.id, choice="approve", digest=waiting.digest)
    second = desk.refresh(second)
    assert (second.status, outcome(second)) == ("succeeded", "stale")
    assert office.count("refund") == 1


@pytest.mark.parametrize(("happened", "status"), [(True, "stale"), (False, "pending")])
def test_only_an_undo_that_is_done_makes_it_stale(sandbox, happened, status):
    desk = sandbox((office := Office(policy=POLICY, accepts=True, lookup=False)).agent)
    first, second = refund(desk), refund(desk)
    desk.approve(first)
    [waiting] = desk.approvals(second)
    office.trouble = ["accept"]
    desk.undo(KEY)
    assert desk.approval(waiting).status == "pending"
    desk.settle("CB-1", happened=happened)
    desk.advance(timedelta(minutes=2))
    assert desk.approval(waiting).status == status


def test_the_other_calls_of_its_reply_go_on_waiting(sandbox):
    desk = sandbox(Office(policy=POLICY).agent)
    both = [call("refund", order=order, yen=10_000) for order in ("ORD-1", "ORD-2")]
    run = desk.ask("Refund both.", [both, "OK"])
    desk.approve(refund(desk))
    desk.undo(KEY)
    assert desk.refresh(run).status == "waiting"
    run = desk.approve(desk.refresh(run))
    assert [each.error or each.outcome for each in run.calls] == ["stale", "created"]


def test_a_repeatable_effect_was_checked_on_what_the_undo_reversed(sandbox):
    desk = sandbox(Office(policy=POLICY, repeatable=True).agent)
    key = desk.approve(refund(desk)).calls[0].key
    waiting = refund(desk, 500)
    desk.undo(key)
    assert outcome(desk.refresh(waiting)) == "stale"
    assert outcome(desk.approve(refund(desk, 500))) == "created"


@pytest.mark.parametrize(("earlier", "then"), [([100], "stale"), ([100, 200], "created")])
def test_a_further_effect_is_stale_once_no_earlier_one_stands(sandbox, earlier, then):
    desk = sandbox(Office(policy=POLICY, again=AGAIN).agent)
    for yen in earlier:
        desk.approve(refund(desk, yen))
    run = refund(desk, 300)
    desk.undo(KEY)
    run = desk.refresh(run)
    assert bool(run.approvals) == (then == "created")
    assert outcome(desk.approve(run) if run.approvals else run) == then


def create_account(desk):
    desk.approve(desk.ask("Go.", [call("create_account", employee="E-7"), "OK."]))


@pytest.mark.parametrize("step", ["runs", "replays"])
@pytest.mark.parametrize("on_failure", ["undo", "continue"])
def test_a_procedure_is_stale_with_any_of_its_steps_unless_it_is_a_batch(sandbox, step, on_failure):
    desk = sandbox(Company(on_failure).agent("create_account"))
    if step == "replays":
        create_account(desk)
    run = onboard(desk)
    if step == "runs":
        create_account(desk)
    desk.approve(desk.undo(ACCOUNT))
    run = desk.refresh(run)
    if on_failure == "continue":
        assert desk.approve(run).calls[0].steps[0].error == "stale"
    else:
        assert (run.status, outcome(run)) == ("succeeded", "stale")


def test_a_replayed_step_that_is_undone_during_a_halt_is_not_reported_as_done(sandbox):
    company = Company()
    company.faults["order_laptop"] = accept
    desk = sandbox(company.agent("create_account"))
    create_account(desk)
    run = desk.approve(onboard(desk))
    desk.approve(desk.undo(ACCOUNT))
    desk.settle("PO-1", happened=True, result="L-1")
    run = desk.refresh(run)
    assert (outcome(run), outcomes(run)) == ("partly_done", ["undone", "created", "created"])
    assert [step.state for step in desk.procedures()[0].steps] == ["undone", "left", "left"]


def test_its_call_reads_as_denied_while_the_rest_of_its_reply_waits(sandbox):
    desk = sandbox(Office(policy=POLICY).agent)
    both = [call("refund", order=order, yen=10_000) for order in ("ORD-1", "ORD-2")]
    run = desk.ask("Refund both.", [both, "OK"])
    desk.approve(refund(desk))
    desk.undo(KEY)
    assert [each.status for each in desk.refresh(run).calls] == ["denied", "waiting"]
