"""An undo that its requester or an operator asks for."""

from datetime import timedelta

import pytest

from ringi import AmountCap, Caller, Policy, Toolbox
from ringi.testing import Refused
from tests.undo.office import ALICE, BOB, OPERATOR, Office, charge_back, outcome, reasons, refund

KEY = "tenant-a:ORD-1:refund-v1"
UNDO = "tenant-a:ORD-1:charge_back-vundo.refund.1"


def refusal(desk, key=KEY, by=ALICE):
    with pytest.raises(Refused) as refused:
        desk.undo(key, by=by)
    return refused.value.code


@pytest.mark.parametrize("by", [ALICE, OPERATOR])
def test_an_undo_gets_the_original_and_opens_the_next_version(sandbox, by):
    desk = sandbox((office := Office()).agent)
    first = refund(desk, note="Broken").calls[0]
    undo = desk.undo(first.key, by=by)
    assert (undo.undoes, undo.calls[0].key, outcome(undo)) == (KEY, UNDO, "created")
    original = office.originals[0]
    assert (original.arguments, original.result) == (first.arguments, first.result)
    assert (original.caller, original.idempotency_key) == (ALICE, first.result["receipt"])
    marked, reversal = desk.effects()
    assert (marked.state, marked.undo_key, reversal.undoes) == ("done", UNDO, KEY)
    assert marked.undone_at

    second = refund(desk, note="Broken").calls[0]
    assert (second.outcome, second.key) == ("created", "tenant-a:ORD-1:refund-v2")
    assert second.result != first.result
    assert outcome(refund(desk, note="Broken")) == "replayed"


def test_however_it_is_asked_for_an_undo_happens_once(sandbox):
    policy = {"unattended": ["refund"], "approval_required": ["charge_back"]}
    desk = sandbox((office := Office(policy=policy, reverser={"per_caller": True})).agent)
    refund(desk)
    runs = [desk.undo(KEY, by=OPERATOR), desk.undo(KEY), charge_back(desk)]
    assert desk.undo(KEY).id == runs[1].id
    done = [desk.approve(run).calls[0] for run in runs]
    assert [each.outcome for each in done] == ["created", "replayed", "replayed"]
    assert [each.result for each in done] == ["charged", None, None]
    refund(desk)
    assert outcome(desk.undo(KEY)) == "replayed"
    assert office.count("charge_back") == 1
    assert outcome(refund(desk)) == "replayed"


def test_an_unlisted_undo_needs_an_approver_who_sees_the_original_and_cannot_edit(sandbox):
    desk = sandbox((office := Office(listed=False)).agent)
    refund(desk)
    run = desk.undo(KEY, reason="Wrong order.")
    (approval,) = desk.approvals(run)
    assert (reasons(desk, run), approval.request) == (["undo"], "Wrong order.")
    assert (approval.undoes, approval.earlier_effects[0].arguments["yen"]) == (KEY, 10_000)
    with pytest.raises(Refused, match="edit_changes_key"):
        desk.edit(run, {"yen": 1})
    assert outcome(desk.reject(run)) == "rejected"
    assert outcome(refund(desk)) == "replayed"
    assert outcome(desk.approve(desk.undo(KEY))) == "created"
    assert office.count("charge_back") == 1


def test_others_cannot_tell_that_the_effect_exists(sandbox):
    desk = sandbox(Office().agent)
    refund(desk)
    outsider = Caller(tenant="tenant-b", user="operator-1", groups=("operators",))
    for by in (BOB, outsider, ALICE.but(toolbox="box"), OPERATOR.but(toolbox="box")):
        assert refusal(desk, by=by) == "not_found"
    assert refusal(desk, "nonsense") == "not_found"


def test_only_a_done_effect_with_an_undo_can_be_undone(sandbox):
    desk = sandbox(Office().agent)
    assert refusal(desk, refund(desk, order="A", note="crash").calls[0].key) == "not_done"
    assert refusal(desk, refund(desk, order="B", note="refuse").calls[0].key) == "not_done"
    assert refusal(desk, charge_back(desk, order="C").calls[0].key) == "no_undo"
    refund(desk)
    assert refusal(desk, desk.undo(KEY).calls[0].key) == "no_undo"


def test_an_undo_gives_back_no_cap(sandbox):
    caps = {"refund": AmountCap(amount=lambda args: args.yen, per_caller=15_000)}
    desk = sandbox(
        Office(policy={"unattended": ["refund", "charge_back"], "amount_caps": caps}).agent
    )
    refund(desk)
    desk.undo(KEY)
    assert outcome(refund(desk)) == "amount_cap"


def test_a_failed_undo_leaves_the_original_standing_and_can_be_asked_for_again(sandbox):
    desk = sandbox((office := Office()).agent)
    refund(desk)
    office.trouble = ["refuse"]
    assert outcome(desk.undo(KEY)) == "declined"
    assert outcome(refund(desk)) == "replayed"
    assert outcome(desk.undo(KEY)) == "created"


@pytest.mark.parametrize(("trouble", "then"), [("after", "created"), ("before", "replayed")])
def test_a_lookup_settles_an_undo_that_crashed(sandbox, trouble, then):
    desk = sandbox((office := Office(reverser={"lands_within": timedelta(hours=2)})).agent)
    receipt = refund(desk).calls[0].result
    office.trouble = [f"crash {trouble}"]
    desk.undo(KEY)
    for _ in range(3):
        desk.advance(timedelta(hours=1))
    assert office.originals[-1].result == receipt
    assert outcome(refund(desk)) == then


@pytest.mark.parametrize(("happened", "then"), [(True, "created"), (False, "replayed")])
def test_an_accepted_undo_opens_nothing_until_it_is_settled(sandbox, happened, then):
    desk = sandbox((office := Office(lookup=False, accepts=True)).agent)
    refund(desk)
    office.trouble = ["accept"]
    assert [outcome(desk.undo(KEY)) for _ in range(2)] == ["accepted"] * 2
    desk.advance(timedelta(minutes=5))
    assert "being undone" in refund(desk).calls[0].message
    assert outcome(desk.undo(KEY, by=OPERATOR)) == "conflict"
    result = {"result": "charged"} if happened else {}
    desk.settle("CB-1", happened=happened, **result)
    desk.advance(timedelta(minutes=1))
    assert (outcome(refund(desk)), office.count("charge_back")) == (then, 1)


def test_an_undo_does_not_repeat_an_equal_call_that_did_not_count(sandbox):
    desk = sandbox((office := Office()).agent)
    refund(desk)
    charge_back(desk, caller=BOB)
    assert outcome(desk.undo(KEY)) == "conflict"
    assert (office.count("charge_back"), outcome(refund(desk))) == (1, "replayed")


def test_only_the_latest_repeatable_effect_can_be_undone(sandbox):
    policy = {"unattended": ["refund"]}
    desk = sandbox((office := Office(listed=False, policy=policy, repeatable=True)).agent)
    first = refund(desk, 1).calls[0].key
    waiting = desk.undo(first)
    refund(desk, 2)
    assert outcome(desk.approve(waiting)) == "stale"
    assert (refusal(desk, first), office.count("charge_back")) == ("not_latest", 0)


def test_the_policy_is_that_of_the_toolbox_that_made_the_effect(sandbox):
    office = Office()
    policy = Policy(approval_required=["refund"], self_confirmed=["charge_back"])
    desk = sandbox(office.agent, Toolbox(name="box", tools=[office.refund], policy=policy))
    desk.approve(desk.call("refund", {"order": "ORD-1", "yen": 5}))
    run = desk.undo(KEY)
    assert (run.agent, desk.approvals(run)[0].by_requester) == ("box", True)
    assert outcome(desk.approve(run)) == "created"
