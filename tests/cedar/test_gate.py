"""Cedar rules on the whole way from a proposal to its execution."""

import pytest

from ringi import Agent, Deny, Policy, Review, Rule, Toolbox
from ringi.core.errors import Invalid
from ringi.testing import call
from tests.cedar.shop import PERMIT, Shop, ask, ending, forbid, rulings

DENIED = ("denied", "denied_by_rule")
BLOCKED, NEW = 'context.facts.tier == "blocked"', 'context.facts.tier == "new"'


@pytest.fixture
def shop():
    return Shop()


def test_a_review_shows_its_reason_in_both_languages_and_the_trail_names_it(sandbox, shop):
    notes = '@id("large") @review("finance") @reason("It is large.") @reason_ja("高額です。")'
    agent = shop.agent(forbid("pay", "context.input.yen > 500", notes))
    box = sandbox(agent)
    assert ending(ask(box, "pay", customer="a", yen=500)) == ("ok", None)
    run = ask(box, "pay", customer="b", yen=501)
    [approval] = box.approvals(run)
    assert "finance" in approval.approver_groups
    assert [(r.message, r.message_ja) for r in approval.reasons] == [("It is large.", "高額です。")]
    assert shop.log == ["pay a"]
    assert ending(box.approve(run)) == ("ok", None)
    [ruling] = rulings(box, run)
    assert (ruling["decision"], ruling["rules"]) == ("review", "unattended,cedar:large")
    assert ruling["policy"] == agent.policy.digest


def test_a_route_comes_on_top_of_the_approver_whom_the_code_asks_for(sandbox, shop):
    rule = forbid("pay", notes='@review("route:large")')
    box = sandbox(shop.agent(rule, approval_required=["pay"], unattended=["pay_all"]))
    run, asked = ask(box, "pay", customer="a", yen=1), []
    while run.status == "waiting":
        asked += box.approvals(run)[0].approver_groups
        run = box.approve(run)
    assert (asked, shop.log) == (["managers", "finance", "approvers"], ["pay a"])


def test_a_permit_lifts_nothing_and_the_trail_names_python_rules(sandbox, shop):
    rules = [
        Rule(shop.pay, when=lambda args, _: args.yen > 9, then=Deny("No."), name="ceiling"),
        Rule(shop.pay, when=lambda args, _: args.yen > 5, then=Review("Look.")),
    ]
    agent = Agent(
        name="shop",
        instructions="Help.",
        tools=shop.tools,
        policy=Policy(unattended=["pay", "pay_all"], rules=rules, cedar=PERMIT),
    )
    box = sandbox(agent)
    runs = [ask(box, "pay", customer="a", yen=yen) for yen in (10, 6)]
    assert [
        (r["decision"], r["rules"], r["policy"]) for run in runs for r in rulings(box, run)
    ] == [
        ("deny", "ceiling", agent.policy.digest),
        ("review", "rules[1],cedar:line 1", agent.policy.digest),
    ]
    assert shop.log == []


@pytest.mark.parametrize(("name", "arguments"), [("look", {}), ("pay", {"yen": 1})])
class TestFacts:
    def test_a_call_is_judged_once_its_check_has_run(self, sandbox, shop, name, arguments):
        box, shop.tiers = sandbox(shop.agent(forbid(name, BLOCKED, '@id("b")'))), {"x": ["blocked"]}
        run = ask(box, name, customer="x", **arguments)
        assert ending(run) == DENIED
        assert {r["decision"]: r["rules"] for r in rulings(box, run)}["deny"] == "cedar:b"
        assert ending(ask(box, name, customer="y", **arguments)) == ("ok", None)
        assert shop.log == [f"{name} y"]

    def test_a_fact_that_changes_before_execution_stops_it(self, sandbox, shop, name, arguments):
        box, shop.tiers = sandbox(shop.agent(forbid(name, BLOCKED))), {"x": ["gold", "blocked"]}
        assert ending(ask(box, name, customer="x", **arguments)) == ("denied", "stale")
        assert shop.log == []

    def test_nor_does_an_approval_cover_the_change(self, sandbox, shop, name, arguments):
        box = sandbox(shop.agent(forbid(name, BLOCKED) + forbid(name, NEW, "@review")))
        shop.tiers = {"x": ["new", "blocked"], "y": ["new"]}
        ends = [ending(box.approve(ask(box, name, customer=c, **arguments))) for c in "xy"]
        assert (ends, shop.log) == ([("denied", "stale"), ("ok", None)], [f"{name} y"])

    def test_a_check_that_forgets_its_facts_stops_the_call(self, sandbox, shop, name, arguments):
        rule = forbid(name, f"context.facts has tier && {BLOCKED}")
        box, shop.tiers = sandbox(shop.agent(rule)), {"x": [None]}
        assert ending(ask(box, name, customer="x", **arguments)) == ("error", "invalid_facts")
        assert shop.log == []


def test_a_permit_may_rest_on_facts(sandbox, shop):
    permit = "permit (principal, action, resource) when { context.facts has tier && " + NEW + " };"
    box, shop.tiers = sandbox(shop.agent(permit=permit)), {"x": ["new"]}
    assert [ending(ask(box, "look", customer=c)) for c in "xy"] == [("ok", None), DENIED]


def test_a_read_whose_rules_read_no_facts_goes_straight_through(sandbox, shop):
    run = ask(sandbox(shop.agent(forbid("pay", BLOCKED))), "look", customer="x")
    assert (ending(run), shop.checks) == (("ok", None), 1)


def test_an_edit_is_judged_on_its_own_facts(sandbox, shop):
    box = sandbox(shop.agent(forbid("pay", BLOCKED) + forbid("pay", NEW, "@review")))
    shop.tiers = {1: ["new"], 2: ["blocked"], 3: ["gold"]}
    run = ask(box, "pay", customer="x", yen=1)
    with pytest.raises(Invalid, match="denied_by_rule"):
        box.edit(run, {"yen": 2})
    assert ending(box.edit(run, {"yen": 3})) == ("ok", None)


def test_a_toolbox_is_held_to_its_rules(sandbox, shop):
    rule = forbid("look", f"resource is Ringi::Toolbox && {BLOCKED}")
    box = sandbox(Toolbox("files", [shop.tools[1]], Policy(cedar=PERMIT + rule)))
    shop.tiers = {"x": ["blocked"]}
    assert [ending(box.call("look", {"customer": c})) for c in "xy"] == [DENIED, ("ok", None)]


class TestProcedures:
    @pytest.mark.parametrize(
        ("tiers", "end"),
        [
            (["gold"], ("ok", None)),
            (["blocked"], DENIED),
            (["gold", "blocked"], ("denied", "stale")),
        ],
    )
    def test_a_procedure_has_facts_of_its_own(self, sandbox, shop, tiers, end):
        box, shop.tiers = sandbox(shop.agent(forbid("pay_all", BLOCKED))), {"batch": list(tiers)}
        assert ending(ask(box, "pay_all", customers=["x"])) == end
        assert shop.log == (["pay x"] if tiers == ["gold"] else [])

    def test_a_step_that_its_facts_forbid_stops_every_step(self, sandbox, shop):
        box, shop.tiers = sandbox(shop.agent(forbid("pay", BLOCKED))), {"y": ["blocked"]}
        assert (ending(ask(box, "pay_all", customers=["x", "y"])), shop.log) == (DENIED, [])

    def test_a_step_can_ask_for_a_review(self, sandbox, shop):
        box, shop.tiers = sandbox(shop.agent(forbid("pay", NEW, "@review"))), {"y": ["new"]}
        run = ask(box, "pay_all", customers=["x", "y"])
        assert sum(ruling["decision"] == "review" for ruling in rulings(box, run)) == 1
        assert (ending(box.approve(run)), shop.log) == (("ok", None), ["pay x", "pay y"])

    def test_a_step_whose_facts_change_does_not_run(self, sandbox, shop):
        box, shop.tiers = sandbox(shop.agent(forbid("pay", BLOCKED))), {"y": ["gold", "blocked"]}
        ask(box, "pay_all", customers=["x", "y"])
        assert shop.log == ["pay x", "recall x"]

    @pytest.mark.parametrize("tiers", [["blocked"], ["gold", "blocked"]])
    def test_an_undo_is_judged_on_its_facts(self, sandbox, shop, tiers):
        box, shop.tiers = (
            sandbox(shop.agent(forbid("recall", BLOCKED))),
            {100: ["gold"], "x": list(tiers)},
        )
        ask(box, "pay_all", customers=["x", "closed"])
        assert (shop.log, len(box.procedures())) == (["pay x"], 1)


def test_a_delegation_cannot_wait_so_a_review_denies_it(sandbox, shop):
    clerk = Agent(name="a-clerk", instructions="Go.", description="Reads.", tools=[shop.tools[1]])
    rules = PERMIT + '@review forbid (principal, action, resource) when { principal.id != "" };'
    lead = Agent(name="lead", instructions="Go.", delegates=[clerk], policy=Policy(cedar=rules))
    run = sandbox(lead).ask("Look.", [call("ask_a-clerk", task="Look at x."), "Done."])
    assert ending(run) == DENIED
