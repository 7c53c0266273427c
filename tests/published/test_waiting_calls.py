"""A call that waits is judged again under the version that is in force when it is to run."""

import pytest

from ringi.gate.worker import claims
from ringi.operations.audit.verification.routes import follow, routes_in
from tests.cedar.shop import ending, forbid
from tests.deploy.sandbox_roles import watching_roles
from tests.inbox.desk import person
from tests.published.tenant import APPROVER, FINANCE, LARGE, NO_PAYING, SECOND, UNRELATED

DENIED, OK = ("denied", "denied_by_rule"), ("ok", None)
GATED = {"approval_required": ["pay", "pay_all"]}
ROUTED = forbid("pay", notes='@review("route:large")')


def test_a_newer_version_denies_a_call_that_was_waiting(tenant):
    t = tenant(**GATED)
    run = t.pay()
    t.publish(NO_PAYING)
    assert (ending(t.box.approve(run)), t.log) == (DENIED, [])


@pytest.mark.parametrize("start", ["pay", "pay_all"])
def test_a_newer_version_asks_for_more_before_anything_runs(tenant, start):
    t = tenant(**GATED)
    run = getattr(t, start)("C-1")
    t.publish(LARGE)
    [again] = t.box.approvals(t.box.approve(run, by=APPROVER))
    assert (again.approver_groups, t.log) == (["approvers", "finance"], [])
    assert (again.reasons[0].code, again.original_arguments) == ("policy_changed", None)
    assert again.id == run.approvals[0]
    assert [each.id for each in t.box.inbox(FINANCE)] == [again.id]
    t.box.approve(run, by=FINANCE)
    assert t.log == ["pay C-1"]


def test_an_approval_that_already_meets_the_newer_version_is_enough(tenant):
    t = tenant(**GATED)
    run = t.pay()
    t.publish(LARGE)
    assert ending(t.box.approve(run, by=FINANCE)) == OK


def test_the_trail_proves_a_route_that_a_newer_version_added(tenant):
    t = tenant(**GATED)
    run = t.pay()
    t.publish(ROUTED)
    for each in (APPROVER, person("manager", "managers"), person("cfo", "finance"), APPROVER):
        assert not t.log
        t.box.approve(run, by=each)
    assert t.log == ["pay C-1"]
    [events] = routes_in(event.model_dump() for event in reversed(t.trail(run)))
    follow(events)


def test_a_laxer_version_releases_nothing_even_after_an_edit(tenant):
    t = tenant(**GATED)
    t.publish(LARGE + forbid("pay", notes='@review("finance") @approvers("2")'))
    run = t.pay()
    t.box.approve(t.roll_back(0), by=SECOND)
    assert t.box.refresh(run).status == "waiting"
    [edited] = t.box.approvals(t.box.edit(run, {"yen": 101}, by=FINANCE))
    assert (edited.approvers_needed, t.log) == (2, [])


def test_an_edit_is_judged_under_the_published_set(tenant):
    t = tenant(**GATED)
    t.publish(forbid("pay", "context.input.yen > 500"))
    with pytest.raises(Exception, match="denied_by_rule"):
        t.box.edit(t.pay(), {"yen": 501})


@pytest.mark.parametrize("gates", [{}, GATED], ids=["unattended", "approved"])
@pytest.mark.parametrize(
    ("rules", "expected"), [(NO_PAYING, DENIED), (UNRELATED, OK), (LARGE, ("pending", None))]
)
def test_a_granted_call_goes_back_to_the_gate(tenant, gates, rules, expected):
    t = tenant(**gates)
    t.publish_before_running(rules)
    run = t.box.approve(t.pay(), by=APPROVER) if gates else t.pay()
    assert (ending(run), len(t.log)) == (expected, expected == OK)
    if rules == LARGE:
        assert (ending(t.box.approve(run, by=FINANCE)), t.log) == (OK, ["pay C-1"])


def test_a_granted_call_with_no_key_goes_back_too(tenant):
    t = tenant(unattended=["pay", "pay_all"], approval_required=["look"])
    t.publish_before_running(UNRELATED, "look")
    assert ending(t.box.approve(t.box.call("look", {"customer": "C-1"}))) == DENIED


def test_a_version_published_just_before_the_claims_commit_stops_it(tenant, monkeypatch):
    t, unless_replaced = tenant(), claims.unless_replaced
    publish = t.ready_to_publish(NO_PAYING)

    def and_then_publish(*arguments):
        condition = unless_replaced(*arguments)
        monkeypatch.setattr(claims, "unless_replaced", unless_replaced)
        publish()
        return condition

    monkeypatch.setattr(claims, "unless_replaced", and_then_publish)
    assert (ending(t.pay()), t.log) == (DENIED, [])


def test_no_step_runs_if_a_newer_version_denies_a_later_one(tenant):
    t = tenant(**GATED)
    run = t.pay_all("C-1", "C-2")
    t.publish(forbid("pay", 'context.input.customer == "C-2"'))
    assert (ending(t.box.approve(run)), t.log) == (DENIED, [])


@pytest.mark.parametrize(
    ("rules", "log"),
    [
        (UNRELATED, ["pay C-1", "pay C-2", "pay C-3"]),
        (NO_PAYING, ["pay C-1", "recall C-1"]),
        (forbid("pay_all"), ["pay C-1", "pay C-2", "recall C-2", "recall C-1"]),
    ],
    ids=["unrelated", "the step", "the procedure"],
)
def test_a_procedure_under_way_meets_the_newer_version(tenant, rules, log):
    t = tenant()
    t.publish_before_running(rules, skip=1)
    t.pay_all("C-1", "C-2", "C-3")
    assert t.log == log


def test_a_procedure_under_way_asks_for_what_its_remaining_steps_now_need(tenant):
    t = tenant()
    rule = forbid("pay", 'context.input.customer == "C-2"', '@review("finance")')
    t.publish_before_running(rule)
    run = t.pay_all("C-1", "C-2")
    [asked] = t.box.approvals(run)
    assert ([step.number for step in asked.steps], t.log) == ([2], ["pay C-1"])
    assert asked.reasons[0].code == "policy_changed"
    t.box.approve(run, by=FINANCE)
    assert t.log == ["pay C-1", "pay C-2"]


def test_each_role_has_the_rights_that_this_takes(tenant):
    with watching_roles() as (refused, seen):
        t = tenant(**GATED)
        waiting = [t.pay("C-1"), t.pay_all("C-2")]
        t.publish(LARGE)
        for run in waiting:
            t.box.approve(t.box.approve(run, by=APPROVER), by=FINANCE)
    assert (t.log, refused) == (["pay C-1", "pay C-2"], set())
    assert seen >= {"gate", "ringi_publish_policy"}
