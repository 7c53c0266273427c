"""A further effect on an entity, with a person's approval."""

import pytest

from ringi import Agent, Caller, Policy, Step, procedure
from ringi.definitions.groups import named_groups
from ringi.gate.worker import further_effects
from ringi.testing import call
from tests.undo.office import AGAIN, BOB, Office, outcome, reasons, refund

V1, V2, V3 = (f"tenant-a:ORD-1:refund-v{number}" for number in (1, 2, 3))


@pytest.fixture
def office():
    return Office(again=AGAIN)


@pytest.fixture
def desk(sandbox, office):
    desk = sandbox(office.agent)
    assert refund(desk, 3000).calls[0].key == V1
    return desk


def test_other_arguments_go_to_a_person_who_sees_the_earlier_effects(desk, office):
    assert desk.approve(refund(desk, 2000)).calls[0].key == V2
    run = refund(desk, 1000)
    (approval,) = desk.approvals(run)
    assert (reasons(desk, run), approval.key) == (["again", "rule"], V3)
    assert "finance" in approval.approver_groups
    assert "finance" in named_groups([office.agent])
    assert [each.arguments["yen"] for each in approval.earlier_effects] == [3000, 2000]


def test_the_arguments_of_any_earlier_effect_replay(desk):
    desk.approve(refund(desk, 2000))
    calls = [refund(desk, yen).calls[0] for yen in (3000, 2000)]
    assert [(each.outcome, each.key) for each in calls] == [("replayed", V1), ("replayed", V2)]
    assert calls[0].message.endswith(V2)


def test_a_call_that_names_an_effect_follows_it_once(desk, office):
    assert desk.approve(refund(desk, 3000, follows=V1)).calls[0].key == V2
    retry = refund(desk, 3000, follows=V1).calls[0]
    assert (retry.outcome, retry.key) == ("replayed", V2)
    assert V2 in refund(desk, 5, follows=V1).calls[0].message
    assert desk.approve(refund(desk, 3000, follows=V2)).calls[0].key == V3
    assert office.count("refund") == 3


@pytest.mark.parametrize("follows", [V2, "tenant-a:ORD-2:refund-v1", 1, ["x"], "x" * 5000])
def test_a_call_cannot_follow_what_was_not_done(desk, follows):
    assert outcome(refund(desk, 3000, follows=follows)) == "invalid_arguments"


@pytest.mark.parametrize(("yen", "second"), [(2000, "replayed"), (1000, "stale")])
def test_two_requests_for_the_next_one_make_one_effect(desk, office, yen, second):
    runs = [refund(desk, 2000), refund(desk, yen)]
    assert [outcome(desk.approve(run)) for run in runs] == ["created", second]
    assert office.count("refund") == 2


def test_an_approval_for_the_first_effect_does_not_cover_a_further_one(sandbox):
    policy = {"approval_required": ["refund", "charge_back"]}
    desk = sandbox(Office(again=AGAIN, policy=policy).agent)
    runs = [refund(desk, 2000), refund(desk, 1000)]
    assert [outcome(desk.approve(run)) for run in runs] == ["created", "stale"]


def test_nothing_is_offered_while_an_earlier_effect_is_unsettled(desk):
    assert outcome(desk.approve(refund(desk, 2000, note="crash"))) == "in_doubt"
    assert [outcome(refund(desk, yen)) for yen in (1000, 3000)] == ["conflict", "replayed"]


def test_a_failed_further_effect_leaves_no_version_open(desk):
    assert outcome(desk.approve(refund(desk, 2000, note="refuse"))) == "declined"
    assert "again" in reasons(desk, refund(desk, 2000))


def test_an_edit_keeps_the_review(desk, office):
    finance = Caller(tenant="tenant-a", user="cfo", groups=("approvers", "finance"))
    assert outcome(desk.edit(refund(desk, 2000), {"yen": 500}, by=finance)) == "created"
    assert office.log[-1] == ("refund", "ORD-1", 500)


def test_another_user_may_ask_but_learns_nothing_of_the_earlier_effect(desk):
    assert outcome(refund(desk, 3000, caller=BOB)) == "conflict"
    (earlier,) = desk.approvals(refund(desk, 1, caller=BOB))[0].earlier_effects
    assert (earlier.user, earlier.arguments) == (None, None)


def test_the_review_applies_while_any_effect_stands(desk):
    desk.approve(refund(desk, 2000))
    desk.undo(V2)
    waiting = refund(desk, 2000)
    assert [each.undone for each in desk.approvals(waiting)[0].earlier_effects] == [False, True]
    desk.undo(V1)
    assert outcome(desk.refresh(waiting)) == "stale"
    assert refund(desk, 2000).calls[0].key == V3


def test_a_procedure_whose_step_is_a_further_effect_shows_the_earlier_ones(sandbox, office):
    @procedure(uses=[office.refund])
    def refund_all(yen: int) -> list[Step]:
        """Refund two orders."""
        return [Step(office.refund, order=order, yen=yen) for order in ("ORD-1", "ORD-2")]

    policy = Policy(unattended=["refund", "refund_all"])
    tools = [office.refund, refund_all]
    desk = sandbox(Agent(name="desk", instructions="Help.", tools=tools, policy=policy))
    refund(desk, 3000)
    run = desk.ask("Go.", [call("refund_all", yen=5), "OK"])
    (approval,) = desk.approvals(run)
    assert [each.key for each in approval.earlier_effects] == [V1]
    assert "finance" in approval.approver_groups
    assert (outcome(desk.approve(run)), office.count("refund")) == ("created", 3)


def test_a_series_has_a_limit(desk, monkeypatch):
    monkeypatch.setattr(further_effects, "MAX_SERIES", 2)
    desk.approve(refund(desk, 2000))
    assert outcome(refund(desk, 1000)) == "conflict"
