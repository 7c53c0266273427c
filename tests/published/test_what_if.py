"""Trying a set on past calls."""

from datetime import UTC, datetime, timedelta

from ringi.operations.policies import what_if
from tests.cedar.shop import PERMIT, ask, forbid
from tests.inbox.desk import person
from tests.published.tenant import LARGE, NO_PAYING


def changes(result):
    return [(c.arguments["customer"], c.before.decision, c.after.decision) for c in result.changes]


def test_it_lists_the_changed_verdicts_of_its_own_tenant_and_runs_nothing(tenant):
    t = tenant()
    t.pay("small", 1)
    t.pay("large")
    t.box.advance(timedelta(seconds=1))
    t.box.call("pay", {"customer": "outside", "yen": 99})
    t.box.advance(timedelta(seconds=1))
    t.pay_all("step")
    t.box.call("pay", {"customer": "foreign", "yen": 99}, caller=person("b", tenant="b"))
    before = (t.shop.checks, list(t.log))
    result = t.box.what_if(PERMIT + LARGE)
    assert changes(result) == [
        ("step", "allow", "review"),
        ("outside", "review", "review"),
        ("large", "allow", "review"),
    ]
    assert (result.replayed, result.changes[0].deciding_rules) == (5, ["large"])
    assert (t.shop.checks, t.log) == before
    assert [event.type for event in t.trail()] == ["policy.replayed"]


def test_it_compares_with_the_version_in_force_and_finds_denied_calls(tenant):
    t = tenant()
    t.publish(NO_PAYING)
    t.pay()
    assert not t.box.what_if(PERMIT + NO_PAYING).changes
    assert changes(t.box.what_if("")) == [("C-1", "deny", "allow")]


def test_it_uses_stored_facts_and_counts_the_calls_that_have_none(tenant):
    t = tenant()
    t.shop.tiers["C-1"] = ["blocked"]
    t.pay("C-1")
    t.pay("C-2")
    ask(t.box, "look", customer="C-1")
    blocked = 'context.facts.tier == "blocked"'
    result = t.box.what_if(PERMIT + forbid("pay", blocked) + forbid("look", blocked))
    assert (changes(result), result.replayed, result.undecided) == (
        [("C-1", "allow", "deny")],
        2,
        1,
    )


def test_it_counts_calls_whose_arguments_are_gone_and_keeps_to_its_period(tenant, monkeypatch):
    t = tenant()
    erased = t.pay("erased")
    t.pay("old")
    t.desk.api(erased.caller, "DELETE", f"/v1/sessions/{erased.session_id}")
    t.box.advance(timedelta(days=2))
    t.pay("new")
    monkeypatch.setattr(what_if, "RUNS_AT_A_TIME", 1)
    monkeypatch.setattr(what_if, "PAGE_CHANGES", 1)
    result = t.box.what_if(PERMIT + NO_PAYING)
    assert ([each[0] for each in changes(result)], result.gone) == (["new", "old"], 1)
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert len(t.box.what_if(PERMIT + NO_PAYING, since=tomorrow).changes) == 1
    later = f'context.system.now > datetime("{tomorrow:%Y-%m-%dT%H:%M:%SZ}")'
    assert changes(t.box.what_if(PERMIT + forbid("pay", later))) == [("new", "allow", "deny")]
    t.box.advance(timedelta(days=100))
    assert t.box.what_if(PERMIT + NO_PAYING).gone == 3
