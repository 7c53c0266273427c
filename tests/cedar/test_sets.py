"""A set's validation, and how values reach its rules."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from ringi import Agent, Caller, DefinitionError, Deny, Policy, Rule, lambda_tool, mcp_tool, tool
from ringi.definitions.agents import cedar_set
from ringi.definitions.cedar.shapes import shape_of
from ringi.definitions.external.pins import Pin, Pins
from ringi.definitions.groups import named_groups
from ringi.gate.policy import Circumstances, evaluate
from tests.cedar.shop import PERMIT, Shop, forbid

CALLER = Caller(tenant="t", user='a"b', groups=("staff",))


class Line(BaseModel):
    sku: str


class Odd(BaseModel):
    n: int = 0
    rate: Decimal = Decimal(0)
    ratio: float = 0
    at: datetime | None = None
    day: date | None = None
    wait: timedelta | None = None
    note: str | None = None
    kind: Literal["a", "b"] = "a"
    lines: list[Line] = []
    free: dict[str, dict[str, str]] = {}
    dry_run: bool = Field(False, alias="dry-run")
    if_: int = Field(0, alias="if")
    quoted: int = Field(0, alias='名"前\\')


odd = lambda_tool(name="odd-one", description="Odd.", function="f", input=Odd, read_only=True)


def agent_of(text, tools=(odd,), **policy):
    return Agent(name="a", instructions="Go.", tools=tools, policy=Policy(cedar=text, **policy))


def judged(agent, arguments, tool=odd, **given):
    given = Circumstances(**{"caller": CALLER, "now": 1.8e9} | given)
    return evaluate(agent.policy, tool, arguments, given, 2)


@pytest.mark.parametrize(
    ("condition", "allowed", "reviewed", "denied"),
    [
        ("I.n > 5", [{"n": 5}, {"ratio": 0.123456}], [{"n": 2**63 - 1}], [{"n": -(2**63) - 1}]),
        ("I.n * 100 > 5", [{}], [{"n": 1}], [{"n": 2**62}]),
        (
            'I.rate.greaterThan(decimal("0.5"))',
            [{"rate": "0.50000"}, {"rate": -1}],
            [{"rate": 0.5001}, {"rate": "922337203685477.5807"}],
            [{"rate": "0.50001"}, {"rate": "922337203685477.5808"}, {"rate": "1e50"}],
        ),
        ('I.ratio == decimal("0.1")', [{}], [{"ratio": 0.1}], [{"ratio": 1e300}, {"ratio": 1e-9}]),
        (
            'I has at && I.at >= datetime("2027-01-01")',
            [{"at": None}, {"at": "2027-01-01T08:59:59.9999+09:00"}],
            [{"at": "2027-01-01T09:00:00+09:00"}],
            [{"at": "2027-01-01T09:00:00"}],
        ),
        ("I has day && I.day < context.system.now", [{}], [{"day": "2020-01-01"}], []),
        ('I has wait && I.wait > duration("1h")', [{"wait": "PT1H"}], [{"wait": "PT61M"}], []),
        ('I has note && I.note like "*鍵*"', [{"note": None}], [{"note": "a鍵\n"}], []),
        ('I.lines.contains({sku: "x"})', [{}], [{"lines": [{"sku": "x"}]}], []),
        ('I["dry-run"] && I["if"] == 1', [{"if": 1}], [{"dry-run": True, "if": 1}], []),
        ('I["名\\"前\\\\"] == 1', [{}], [{'名"前\\': 1}], []),
        ('I.kind == "b"', [{"free": {"__entity": {"type": "A", "id": "b"}}}], [{"kind": "b"}], []),
        ('principal in Ringi::Group::"staff" && principal == Ringi::User::"a\\"b"', [], [{}], []),
    ],
)
def test_values_reach_a_rule_exactly_or_deny_the_call(condition, allowed, reviewed, denied):
    agent = agent_of(PERMIT + forbid("odd-one", condition.replace("I", "context.input"), "@review"))
    for expected, calls in (("allow", allowed), ("review", reviewed), ("deny", denied)):
        for arguments in calls:
            decision = judged(agent, arguments)
            assert (decision.action, arguments) == (expected, arguments)
            assert decision.rule != "arguments"


def test_another_servers_schema_has_cedar_types():
    properties = {
        "id": {"type": "integer"},
        "size": {"type": ["number", "null"]},
        "either": {"type": ["integer", "string"]},
        "state": {"enum": ["open", None]},
        "__extn": {"type": "string"},
        "anything": True,
        "tree": {"type": "object", "allOf": [{"$ref": "#/$defs/tree"}]},
    }
    schema = {"type": "object", "properties": properties, "required": ["id", "size"]}
    schema["$defs"] = {"tree": {"type": "object", "properties": {"tree": properties["tree"]}}}
    fields = shape_of(schema, fills_defaults=False).fields
    assert {name: (each.kind, each.optional) for name, each in fields.items()} == {
        "id": ("Long", False),
        "size": ("decimal", True),
        "either": ("untyped", True),
        "state": ("String", True),
        "__extn": ("untyped", True),
        "anything": ("untyped", True),
        "tree": ("untyped", True),
    }


def test_a_union_has_the_choices_of_all_its_members():
    cat, dog = ({"type": "object", "properties": {"is": {"const": n}}} for n in ("cat", "dog"))
    properties = {
        "pet": {"anyOf": [cat, dog, {"type": "null"}]},
        "size": {"anyOf": [{"enum": ["auto"]}, {"type": "string"}]},
    }
    shape = shape_of({"type": "object", "properties": properties}, fills_defaults=False)
    assert shape.at(("pet", "is")).choices == {"cat", "dog"}
    assert (shape.at(("size",)).kind, shape.at(("size",)).choices) == ("String", set())


ANY = "forbid (principal, action, resource)"


@pytest.mark.parametrize(
    ("rule", "line", "words"),
    [
        (f"{ANY}\nwhen {{ 1 +\n}}\n;", 5, "cannot parse"),
        (f"{ANY}\n{ANY};", 4, "cannot parse"),
        (ANY, 3, "semicolon"),
        (f'{ANY}\n@id("next") {ANY};', 4, "the rule before it ends with a semicolon"),
        (f"{ANY} when {{ principal.id == 'a' }};", 3, "double quotes"),
        ('forbid (principal in Group::"a", action, resource);', 3, "Begin it with Ringi::"),
        ('forbid (principal, action == Action::"a", resource);', 3, "Begin it with Ringi::"),
        (f"{ANY} when {{ context.n > 1 }};", 3, "Did you mean context.input.n"),
        (f"{ANY} when {{\n context.input.m > 1 }};", 4, "No call has context.input.m"),
        (f"{ANY} when {{\n context.input has nte }};", 4, "No call has context.input.nte"),
        (f"{ANY} when {{ context has facts.tier }};", 3, "context.facts.tier"),
        (f"{ANY} when {{ principal has team }};", 3, "principal.team"),
        (f"{ANY} when {{ context.input has free }};", 3, "no single Cedar type"),
        (f'{ANY} when {{\n context.input.note == "" }};', 4, "Test for it first"),
        (f'{ANY} when {{ context.input.n == "1" }};', 3, "Long and String"),
        (f'{ANY} when {{ resource == Ringi::Agent::"b" }};', 3, "never 'b'"),
        (f'{ANY} when {{\n context.input.kind == "c" }};', 4, "never 'c'. It can be: a, b"),
        (f'{ANY} when {{ ["a", "B"].contains(context.input.kind) }};', 3, "never 'B'"),
        (f'{ANY} when {{ "stated" != principal.identity }};', 3, "never 'stated'"),
        (f'{ANY} when {{ principal.hasTag("a") }};', 3, "tags"),
        (f'{ANY} when {{ action == "odd-one" }};', 3, "never the action"),
        (f'{ANY} when {{ Ringi::Group::"a" == principal }};', 3, "Write principal in"),
        (f'{ANY} when {{ resource in [Ringi::Group::"a"] }};', 3, "never the resource"),
        (forbid("odd"), 3, "no tool 'odd'"),
        ("forbid (principal == ?principal, action, resource);", 3, "template"),
        (f"@review {PERMIT}", 3, "belongs on a forbid"),
        (f'@review\n@aprovers("2") {ANY};', 4, "Write @approvers"),
        (f'@review @approvers("0") {ANY};', 3, "number of people"),
        (f'@review("route:x") {ANY};', 3, "no route 'x'"),
        (f'@review("a b") {ANY};', 3, "group"),
        (f'@id("x") {ANY};\n@id("x") {ANY};', 4, "used twice"),
        (f"{ANY} when {{ {'(' * 50_000}true }};", 3, "nest"),
        (f"{ANY} when {{ {'true && ' * 20_000}true }};", 3, "operators"),
        (f"{ANY};" * 500, 3, "500 rules"),
        ("\n// \ud800", 4, "Unicode"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_mistake_is_refused_at_import_with_its_line(rule, line, words):
    with pytest.raises(DefinitionError, match=f"line {line}: .*{words}"):
        agent_of(f'\ufeff// 規則; "\r\n{PERMIT}{rule}')


@pytest.mark.parametrize(
    "condition", ["true && " * 195 + "true", "if false then false else " * 195 + "true"], ids=len
)
def test_the_longest_rule_that_is_accepted_still_forbids(condition):
    assert judged(agent_of(PERMIT + forbid("odd-one", condition)), {}).action == "deny"


def test_a_set_with_no_permit_is_a_mistake_and_a_call_with_none_is_denied():
    with pytest.raises(DefinitionError, match="With no permit"):
        agent_of("")
    agent = agent_of("permit (principal, action, resource) when { context.input.n < 9 };")
    assert judged(agent, {"n": 9}).rules == ("cedar:(no permit)",)
    only_review = agent_of(agent.policy.cedar.text + f"@review {ANY};")
    assert [judged(only_review, {"n": n}).action for n in (8, 9)] == ["review", "deny"]


def test_a_fact_that_may_be_none_is_refused():
    class Maybe(BaseModel):
        tier: str | None

    @tool(read_only=True, check=lambda args, call: None, facts=Maybe)
    def look() -> str:
        """Look."""

    with pytest.raises(DefinitionError, match=r"tier of look .* never be None"):
        agent_of(None, [look])


def test_facts_from_before_a_deployment_that_added_one_deny_the_call():
    shop = Shop()
    agent = shop.agent(forbid("look", "context.facts has tier && context.facts.visits > 9"))
    assert judged(agent, {"customer": "x"}, shop.tools[1], facts={"visits": 1}).action == "deny"


def test_a_further_set_adds_to_the_deployed_one_and_lifts_nothing():
    agent = agent_of(PERMIT + forbid("odd-one", "context.input.n > 5", '@review("finance")'))
    text = PERMIT + forbid("odd-one", "context.input.n > 7", '@review("legal") @approvers("2")')
    published = [cedar_set(text, agent, "published", "text").validated()]
    stages = [judged(agent, {"n": n}, published=published).required.stages for n in (6, 8)]
    assert [[(stage.name, stage.approvers) for stage in each] for each in stages] == [
        [("approvers+finance", 1)],
        [("approvers+finance", 1), ("approvers+legal", 2)],
    ]
    assert "finance" in named_groups([agent])


@pytest.mark.parametrize("rule", [forbid("renamed"), forbid("odd-one", "context.input has gone")])
def test_a_forbid_that_no_longer_fits_denies(rule):
    agent = agent_of(None)
    published = [cedar_set(PERMIT + rule, agent, "published", "text")]
    assert "no longer fits" in judged(agent, {}, published=published).result.message


def test_a_stated_identity_needs_two_approvers_for_a_cedar_review_too():
    agent, caller = agent_of(f"{PERMIT}@review {ANY};"), CALLER.but(identity="asserted")
    assert judged(agent, {}, caller=caller).required.approvers == 2


@pytest.mark.parametrize(
    "rules",
    [PERMIT + forbid("odd-one"), "permit (principal, action, resource) when { false };"],
)
def test_a_delegate_is_no_way_around_a_rule(rules):
    def lead(**policy):
        about = {"instructions": "Go.", "description": "Helps.", "tools": [odd]}
        helper = Agent(name="helper", **about, policy=Policy(**policy))
        return Agent(name="lead", **about, delegates=[helper], policy=Policy(cedar=rules))

    lead(cedar=rules)
    lead(approval_required=["odd-one"])
    for lax in (None, PERMIT):
        with pytest.raises(DefinitionError, match="could have helper call it without them"):
            lead(cedar=lax)


def test_the_digest_follows_the_rules_and_not_their_line_endings():
    def digest(limit=1, text=PERMIT):
        rule = Rule(odd, when=lambda args, _: args.n > limit, then=Deny("No."))
        return agent_of(text, rules=[rule]).policy.digest

    assert digest() == digest(text="\ufeff" + PERMIT.replace("\n", "\r\n"))
    assert len({digest(), digest(limit=2), digest(text=PERMIT + f"{ANY};")}) == 3


def test_an_mcp_tools_arguments_reach_a_rule_with_their_defaults(tmp_path):
    names = ("", "__cedar", "in", "a\nb", "Set")
    properties = {
        name: {"type": "object"} if name == "a\nb" else {"type": "string"} for name in names
    }
    properties["max-count"] = {"type": "number", "default": 9}
    pin = Pin(description="List.", input_schema={"type": "object", "properties": properties})
    (pins := tmp_path / "pins.json").write_text(Pins(tools={"list-all": pin}).model_dump_json())
    lists = mcp_tool("list-all", url="http://127.0.0.1/mcp", pins=pins, read_only=True)
    many = 'context.input has "max-count" && context.input["max-count"].greaterThan(decimal("5.0"))'
    agent = agent_of(PERMIT + forbid("list-all", many), [lists])
    calls = ({}, {"max-count": 5, "in": "x"})
    assert [judged(agent, each, lists).rule for each in calls] == ["cedar:line 2", "default"]
