"""Who may publish, what a version does, and what survives a deployment or a crash."""

from datetime import timedelta

import pytest

from ringi import Agent, Policy, tool
from ringi.core.errors import Refused
from ringi.core.storage.store import Delete
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.published import sets, toolbox
from ringi.gate.published.records import InForce, PublishedVersion
from ringi.testing import call
from ringi.testing.engine import Crash
from tests.cedar.shop import PERMIT, Shop, ask, ending, forbid, rulings
from tests.inbox.desk import person
from tests.published.tenant import ADMIN, APPROVER, FINANCE, LARGE, NO_PAYING, SECOND, UNRELATED

DENIED = ("denied", "denied_by_rule")


def code_of(action, *arguments, **options):
    with pytest.raises(Refused) as refusal:
        action(*arguments, **options)
    return refusal.value.code


def test_a_set_applies_once_approved_to_its_tenant_alone_and_by_every_way_in(tenant):
    t = tenant()
    proposed = t.box.publish_policy(PERMIT + NO_PAYING)
    assert ending(t.pay("early")) == ("ok", None)
    assert [each.id for each in t.box.inbox(SECOND)] == proposed.approvals
    t.box.approve(proposed, by=SECOND)

    denied, arguments = t.pay(), {"customer": "C-2", "yen": 1}
    assert ending(denied) == ending(t.box.call("pay", arguments)) == DENIED
    assert ending(t.pay_all("C-3")) == DENIED
    assert t.box.call("pay", arguments, caller=person("b", tenant="b")).status == "waiting"
    current, [ruling] = t.box.policy(), rulings(t.box, denied)
    assert (current.proposed_by, current.approved_by) == ("security-1", ["security-2"])
    assert (ruling["rules"], ruling["published"]) == ("published:frozen", current.digest)
    [event] = (each for each in t.trail(proposed) if each.type == "policy.published")
    assert event.detail["policy_version"] == ruling["policy_version"] == 1
    # IAM keeps every tool out of the operators' trail.
    assert not t.trail()


def test_a_permit_lifts_nothing_that_is_deployed(tenant):
    t = tenant(approval_required=["pay"], unattended=["pay_all"], cedar=PERMIT + UNRELATED)
    t.publish("")
    assert t.pay().status == "waiting"
    assert ending(ask(t.box, "look", customer="C-1")) == DENIED


def test_a_published_rule_can_hold_a_plain_read(tenant):
    t = tenant()
    t.publish(forbid("look", notes='@review("finance")'))
    for run in (ask(t.box, "look", customer="C-1"), t.box.call("look", {"customer": "C-1"})):
        assert run.status == "waiting"
        assert ending(t.box.approve(run, by=FINANCE)) == ("ok", None)


def test_a_delegate_is_no_way_around_a_rule_for_its_parent(sandbox):
    shop = Shop()
    policy = Policy(unattended=["pay"])
    payer = Agent(
        name="payer", description="Pays.", instructions="Pay.", tools=[shop.pay], policy=policy
    )
    box = sandbox(Agent(name="front", instructions="Help.", tools=[], delegates=[payer]))
    rule = 'forbid (principal, action == Ringi::Action::"pay", resource == Ringi::Agent::"front");'
    box.approve(box.publish_policy(PERMIT + rule))
    front = [call("ask_payer", task="Pay C-1"), "Done."]
    box.ask("Pay.", {"front": front, "payer": [call("pay", customer="C-1", yen=1), "No."]})
    assert (shop.checks, shop.log) == (0, [])


def test_only_two_members_in_person_can_publish(tenant):
    t, text = tenant(), PERMIT + LARGE
    through_an_agent = ADMIN.but(toolbox="till", client="bot")
    outsiders = [person("operator", "operators"), ADMIN.but(outside_the_pool=True)]
    for caller in (APPROVER, through_an_agent, ADMIN.but(identity="vouched"), *outsiders):
        assert code_of(t.box.publish_policy, text, by=caller) == "not_a_policy_admin"
        assert code_of(t.box.what_if, text, by=caller) == "not_a_policy_admin"
    direct = {"text": text, "replaces": 0, "restores": None}
    options = {"caller": ADMIN, "toolbox": "ringi-policy"}
    assert code_of(t.box.call, toolbox.PUBLISH, direct, **options) == "unknown_toolbox"

    run, deputy = t.box.publish_policy(text), person("deputy")
    t.box.name_deputy(SECOND, deputy, timedelta(days=1))
    assert code_of(t.box.approve, run, by=ADMIN) == "own_request"
    for caller in (APPROVER, deputy, SECOND.but(toolbox="till", client="bot")):
        assert code_of(t.box.approve, run, by=caller) == "not_found"
    assert not t.box.inbox(deputy)
    assert not t.box.inbox(SECOND)[0].can_edit
    assert code_of(t.box.edit, run, {"text": PERMIT}, by=SECOND) == "edit_changes_key"
    t.box.reject(run, by=SECOND)
    assert t.box.policy().version == 0
    assert t.box.publish_policy(text).status == "waiting"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PERMIT + "\n" + forbid("pay", "context.input.yne > 1"), "line 3"),
        (PERMIT + forbid("pya"), "line 2"),
        (PERMIT + "forbid (", "line 2"),
        (NO_PAYING, "no permit"),
        ("", "roll back to version 0"),
        (PERMIT + "//" + "x" * sets.MAX_BYTES, "100 KB"),
    ],
    ids=["argument", "tool", "syntax", "no permit", "empty", "large"],
)
def test_a_faulty_text_is_refused_before_anyone_is_asked(tenant, text, said):
    t = tenant()
    with pytest.raises(Refused) as refusal:
        t.box.publish_policy(text)
    assert said in refusal.value.detail
    assert not t.box.inbox(SECOND)


def test_the_largest_text_is_published_whole(tenant):
    t, rules = tenant(), "// 規則\n" * 4000 + "//" + "x" * 60_000 + "\n" + NO_PAYING
    t.publish(rules)
    sets._versions.clear()
    assert (t.box.policy().text, ending(t.pay())) == (PERMIT + rules, DENIED)


def test_a_rollback_is_a_new_version_with_its_own_diff(tenant):
    t = tenant()
    t.publish(LARGE)
    t.publish(NO_PAYING)
    run = t.roll_back(1)
    changed = [line for line in t.box.approvals(run)[0].diff if line[0] in "+-"]
    assert changed == [f"-{NO_PAYING.rstrip()}", f"+{LARGE.rstrip()}"]
    t.box.approve(run, by=SECOND)
    assert (t.box.policy().version, t.box.policy().restores) == (3, 1)
    assert t.desk.api(ADMIN, "GET", "/v1/policy/versions/2").body["text"] == PERMIT + NO_PAYING
    assert code_of(t.roll_back, 1) == "policy_unchanged"
    assert code_of(t.roll_back, 4) == "not_found"
    t.box.approve(t.roll_back(0), by=SECOND)
    assert ending(t.pay()) == ("ok", None)


def test_of_two_proposals_on_one_version_only_the_first_is_published(tenant):
    t = tenant()
    first, second = (t.box.publish_policy(PERMIT + each) for each in (LARGE, NO_PAYING))
    t.box.approve(first, by=SECOND)
    assert t.box.approve(second, by=SECOND).calls[0].outcome != "created"
    assert (t.box.policy().version, t.box.policy().text) == (1, PERMIT + LARGE)


def test_a_set_that_denies_everything_can_still_be_replaced(tenant):
    t = tenant()
    t.publish("forbid (principal, action, resource);")
    t.publish(UNRELATED)
    assert ending(t.pay()) == ("ok", None)


def test_a_rule_that_no_longer_fits_denies_and_is_reported(tenant):
    t = tenant()
    t.publish(LARGE)
    waiting = t.box.publish_policy(PERMIT + LARGE + UNRELATED)

    @tool(read_only=True)
    def pay(customer: str, amount: int) -> str:
        """The argument has another name."""
        return "paid"

    t.deploy([pay], Policy())
    run = ask(t.box, "pay", customer="C-1", amount=100)
    assert (ending(run), "no longer fits" in run.calls[0].message) == (DENIED, True)
    assert "line 2" in t.box.policy().problems[0]
    assert "no longer fits" in t.desk.open(ADMIN, "/policy").text
    assert ending(t.box.approve(waiting, by=SECOND))[1] == "definition_changed"


def test_a_version_that_is_missing_denies_until_it_is_published_again(tenant):
    t = tenant()
    t.publish(UNRELATED)
    t.store.commit([Delete(PublishedVersion(tenant="tenant-a", number=1).key())])
    sets._versions.clear()
    assert (ending(t.pay()), len(t.box.policy().problems)) == (DENIED, 1)
    t.box.approve(t.roll_back(0), by=SECOND)
    assert ending(t.pay()) == ("ok", None)


def test_publishing_bars_a_release_that_would_ignore_the_set(tenant):
    t = tenant()
    t.store.commit([KnownOperations(retired={"pay": False})])
    run = t.box.approve(t.box.publish_policy(PERMIT + LARGE), by=SECOND)
    assert (ending(run)[1], t.box.policy().version) == ("definition_changed", 0)
    t.store.commit([t.store.latest(KnownOperations()).after(["pay"], [])])
    assert t.store.latest(KnownOperations()).format() == 1
    t.publish(LARGE)
    assert t.store.latest(KnownOperations()).format() == 2


def test_after_a_crash_the_lookup_moves_the_fences(tenant, monkeypatch):
    t, move_fences = tenant(), toolbox.move_fences

    def crash(*_):
        monkeypatch.setattr(toolbox, "move_fences", move_fences)
        raise Crash

    monkeypatch.setattr(toolbox, "move_fences", crash)
    t.publish(LARGE)
    fences = InForce(tenant="tenant-a").fences()
    assert {t.store.latest(each).moved_for for each in fences} == {t.box.policy().version} == {1}


def test_noticing_a_version_costs_no_request_of_its_own(tenant, monkeypatch):
    t, reads = tenant(), []
    read = type(t.store).read
    monkeypatch.setattr(
        type(t.store), "read", lambda s, k: read(s, reads.append(k := list(k)) or k)
    )

    def count(number):
        reads.clear()
        ask(t.box, "look", customer="C-1")
        t.box.call("look", {"customer": f"C-{number}"})
        t.pay(f"C-{number}", yen=1)
        assert [InForce(tenant="tenant-a").key()] not in reads
        return len(reads)

    before = count(1)
    t.publish(LARGE)
    count(2)
    assert count(3) == before
