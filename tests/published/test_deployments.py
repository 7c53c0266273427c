"""A deployment changes the tools under a published rule that Cedar still finds valid."""

from typing import Literal

import pytest
from pydantic import BaseModel, create_model

from ringi import Checked, Policy, tool
from ringi.core.errors import Refused
from ringi.gate.published import sets
from tests.cedar.shop import PERMIT, ask, ending
from tests.published.tenant import SECOND

DENIED, OK = ("denied", "denied_by_rule"), ("ok", None)
OVER = "context.input has amount && context.input.amount > 10000"


def model(**fields):
    return create_model("Part", __base__=BaseModel, **fields)


def tool_of(name, facts=None, **arguments):
    """A tool whose every argument has a default, so that `{}` is a valid call of it."""
    source = f"def {name}({', '.join(f'{each}=None' for each in arguments)}): 'Do it.'; return 'ok'"
    exec(source, scope := {})
    function = scope[name]
    function.__annotations__ = {each: kind | None for each, kind in arguments.items()}
    function.__annotations__["return"] = str
    if not facts:
        return tool(read_only=True)(function)
    declared = model(**{facts: (int, 1)})
    return tool(read_only=True, facts=declared, check=lambda *_: Checked(facts=declared()))(
        function
    )


def rule(condition, action="action"):
    return f'@id("cap") forbid (principal, {action}, resource) when {{ {condition} }};\n'


def shop(tenant, rules, *tools):
    t = tenant()
    t.deploy(list(tools), Policy())
    t.publish(rules)
    return t


KEPT = {"amount": int, "order": model(total=(int, 0)), "kind": Literal["wire", "card"]}
REFUND = tool_of("refund", facts="risk", **KEPT)
BOTH = 'action in [Ringi::Action::"send", Ringi::Action::"refund"]'


@pytest.mark.parametrize(
    ("rules", "changed", "named"),
    [
        (rule(OVER), tool_of("send", sum=int), "context.input.amount"),
        (rule(OVER), tool_of("send"), "context.input.amount"),
        (rule(OVER), tool_of("transfer", sum=int), "context.input.amount"),
        (
            rule("context.input has order.total && context.input.order.total > 9"),
            tool_of("send", order=model(sum=(int, 0))),
            "context.input.order.total",
        ),
        (
            rule("context.facts has risk && context.facts.risk > 9"),
            tool_of("send", facts="score"),
            "context.facts.risk",
        ),
        *(
            (
                rule('context.input has kind && context.input.kind == "wire"', action),
                tool_of("send", kind=Literal["transfer", "card"]),
                'context.input.kind == "wire"',
            )
            for action in ("action", BOTH)
        ),
        (
            rule('context.input has kind && context.input.kind like "wi*"'),
            tool_of("send", kind=Literal["transfer", "card"]),
            'context.input.kind == "wire"',
        ),
    ],
    ids=[
        *("renamed", "removed", "with its tool", "nested", "fact"),
        *("choice", "choice in a list", "choice by a pattern"),
    ],
)
def test_a_tool_that_loses_what_a_rule_read_is_denied_until_the_set_is_published_again(
    tenant, rules, changed, named
):
    t = shop(tenant, rules, tool_of("send", facts="risk", **KEPT), REFUND)
    assert ending(ask(t.box, "send")) == OK
    t.deploy([changed, REFUND], Policy())
    for run in (ask(t.box, changed.name), t.box.call(changed.name, {})):
        assert ending(run) == DENIED
        assert f'"cap" no longer fits the tools ({named})' in run.calls[0].message
    assert ending(ask(t.box, "refund")) == OK
    [problem] = t.box.policy().problems
    assert all(each in problem for each in ("line 2", '"cap"', changed.name, named))

    again = t.box.publish_policy(PERMIT + rules)
    [approval] = t.box.approvals(again)
    assert approval.preview["gives_up"] == [problem.partition(": ")[2]]
    assert approval.diff == [f" {line}" for line in (PERMIT + rules).splitlines()]
    assert "Tests that no longer apply" in t.desk.open(SECOND, f"/approvals/{approval.id}").text
    t.box.approve(again, by=SECOND)
    assert (ending(ask(t.box, changed.name)), t.box.policy().problems) == (OK, [])


def test_a_permit_does_not_widen_when_its_exception_is_renamed(tenant):
    t = shop(tenant, "", tool_of("send", amount=int), REFUND)
    text = f'@id("cap") permit (principal, action, resource) unless {{ {OVER} }};'
    t.box.approve(t.box.publish_policy(text), by=SECOND)
    t.deploy([tool_of("send", sum=int), REFUND], Policy())
    run = ask(t.box, "send", sum=20000)
    assert (ending(run), ending(ask(t.box, "refund"))) == (DENIED, OK)
    assert '"cap" no longer fits the tools (context.input.amount)' in run.calls[0].message


def test_a_renamed_tool_in_a_list_denies_and_is_named(tenant):
    t = shop(tenant, rule(OVER, BOTH), tool_of("send", amount=int), REFUND)
    t.deploy([tool_of("transfer", amount=int), REFUND], Policy())
    assert '"cap" no longer fits the tools (send)' in ask(t.box, "transfer").calls[0].message


@pytest.mark.parametrize(
    "tools",
    [
        [tool_of("send", amount=int, note=str), tool_of("look", amount=int), tool_of("fresh")],
        [tool_of("transfer", amount=int), tool_of("look")],
        [tool_of("send", amount=int), tool_of("search")],
        [tool_of("look")],
    ],
    ids=["added", "tool renamed", "unread tool renamed", "tool removed"],
)
def test_a_change_that_hides_nothing_from_a_rule_denies_nothing(tenant, tools):
    t = shop(tenant, rule(OVER), tool_of("send", amount=int), tool_of("look"), REFUND)
    t.deploy([*tools, REFUND], Policy())
    assert {ending(ask(t.box, each.name)) for each in tools} == {OK}
    assert (ending(ask(t.box, "refund", amount=10001)), t.box.policy().problems) == (DENIED, [])


def test_publishing_the_same_text_again_guards_a_tool_that_came_later(tenant):
    t = shop(tenant, rule(OVER), REFUND)
    with pytest.raises(Refused, match="policy_unchanged"):
        t.box.publish_policy(PERMIT + rule(OVER))
    t.deploy([tool_of("send", amount=int), REFUND], Policy())
    t.publish(rule(OVER))
    t.deploy([tool_of("send", sum=int), REFUND], Policy())
    sets._versions.clear()
    assert ending(ask(t.box, "send")) == DENIED


def test_neither_a_waiting_proposal_nor_a_rollback_brings_in_a_rule_that_has_lapsed(tenant):
    t = shop(tenant, rule(OVER), tool_of("send", amount=int), REFUND)
    t.publish("")
    waiting = t.box.publish_policy(PERMIT + rule(OVER))
    t.deploy([tool_of("send", sum=int), REFUND], Policy())
    assert ending(t.box.approve(waiting, by=SECOND))[1] == "stale"
    with pytest.raises(Refused) as refusal:
        t.roll_back(1)
    assert "context.input.amount" in refusal.value.detail
    assert t.box.policy().version == 2


def test_a_pattern_must_match_a_choice_and_minds_no_other(tenant):
    wires = 'context.input has kind && context.input.kind like "wi*"'
    t = shop(tenant, rule(wires), tool_of("send", kind=Literal["wire", "card"]))
    t.deploy([tool_of("send", kind=Literal["wire", "cash"])], Policy())
    assert ending(ask(t.box, "send", kind="cash")) == OK
    assert ending(ask(t.box, "send", kind="wire")) == DENIED
    with pytest.raises(Refused) as refused:
        t.box.publish_policy(PERMIT + rule(wires.replace("wi*", "w?re")))
    assert "never matches its pattern. It can be: cash, wire." in refused.value.detail
