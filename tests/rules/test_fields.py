"""Every field of every definition refuses a wrong value at import, and the error names it.

The fields are read from the signatures, so a new one is tested without being listed here.
"""

import dataclasses
import functools
import inspect
import json
from datetime import timedelta
from pathlib import Path

import pytest

import ringi
from ringi import DefinitionError, Deny
from ringi.definitions.external.external_tool import Declared
from ringi.definitions.tools.tool import Tool
from tests.rules.examples import Sum, read, tool_of, write

# The functions of a tool receive or return these while it runs. They define nothing.
NOT_DEFINITIONS = {"Accepted", "Call", "Checked", "Step", "anyone"}


async def awaits_one(args):
    return 1


async def awaits_two(args, call):
    return True


def yields(args, call):
    yield


class AsyncRule:
    async def __call__(self, args, caller):
        return True


def of_three(one, two, three):
    return None


def no_steps() -> list[ringi.Step]:
    """Do nothing."""
    return []


@pytest.fixture
def definitions(tmp_path):
    """For each definition: a function that makes a valid one, with any fields changed."""
    pins = tmp_path / "pins.json"
    pin = {"description": "Look.", "input_schema": {"type": "object"}}
    pins.write_text(json.dumps({"tools": {"look": pin}}))
    least = {
        "Agent": {"name": "a", "instructions": "Help.", "tools": [read]},
        "AmountCap": {"amount": abs, "per_caller": 1, "per_tenant": 1},
        "Deny": {"reason": "No."},
        "Documents": {"folder": Path(__file__).parent},
        "Effect": {"operation": "pay", "entity": "amount"},
        "KnowledgeBase": {"id": "WIKI123456"},
        "Rate": {"calls": 1},
        "Review": {"reason": "Why."},
        "Rule": {"tool": read, "when": lambda args, caller: True, "then": Deny("No.")},
        "Stage": {"name": "manager"},
        "Toolbox": {"name": "a", "tools": [read]},
        "lambda_tool": {"name": "look", "description": "Look.", "function": "f", "input": Sum},
        "mcp_tool": {"name": "look", "url": "http://127.0.0.1/mcp", "pins": pins},
        "procedure": {"uses": [write]},
        "retrieval_tool": {
            "name": "look",
            "description": "Look.",
            "source": ringi.KnowledgeBase("WIKI123456"),
        },
    }
    makers = {**MAKERS, "tool": tool_of, "Tool": functools.partial(dataclasses.replace, read)}
    makers["procedure"] = lambda **fields: ringi.procedure(**fields)(no_steps)
    return {name: functools.partial(make, **least.get(name, {})) for name, make in makers.items()}


MAKERS = {"Tool": Tool} | {
    name: each
    for name in ringi.__all__
    if (dataclasses.is_dataclass(each := getattr(ringi, name)) or inspect.isfunction(each))
    and name not in NOT_DEFINITIONS
}


def fields_of(make):
    for each in inspect.signature(make).parameters.values():
        if each.kind is each.VAR_KEYWORD:
            yield from Declared.__annotations__.items()
        elif each.kind is not each.VAR_POSITIONAL:
            yield each.name, each.annotation


FIELDS = [(name, *field) for name, make in MAKERS.items() for field in fields_of(make)]
# Only @tool sets this one, to a function that takes whatever the developer's function takes.
FIELDS = [each for each in FIELDS if each[:2] != ("Tool", "direct")]


@pytest.mark.parametrize(
    ("definition", "field", "kind"), FIELDS, ids=[f"{d}.{f}" for d, f, *_ in FIELDS]
)
def test_a_wrong_value_is_refused_by_the_name_of_its_field(definitions, definition, field, kind):
    make = definitions[definition]
    make()
    wrong = [object(), [object()], {"read": object()}, of_three, iter([]), b"bytes"]
    if kind in (bool, bool | None):
        wrong += ["false", 0]
    else:
        wrong += [True]
    for value in wrong:
        with pytest.raises(DefinitionError, match=f"(?i){field.replace('folder', 'Path')}"):
            make(**{field: value})


@pytest.mark.parametrize(
    ("definition", "field", "value", "words"),
    [
        ("Effect", "entity", awaits_one, "not async"),
        ("AmountCap", "amount", awaits_one, "not async"),
        ("Rule", "when", awaits_two, "not async"),
        ("Rule", "when", AsyncRule(), "not async"),
        ("Rule", "when", functools.partial(awaits_two), "not async"),
        ("mcp_tool", "headers", functools.partial(awaits_one, 1), "not async"),
        ("tool", "check", yields, "This one yields"),
        ("Effect", "lookup", yields, "This one yields"),
        ("tool", "check", awaits_one, r"a function of \(args, call\), not one of \(args\)"),
        ("Effect", "entity", ("order", "line"), "the name of one argument"),
        ("Effect", "lands_within", 60, "a timedelta"),
        ("Effect", "key_remembered_for", 3600, "a timedelta"),
        ("Effect", "key_remembered_for", timedelta(0), "above zero"),
        ("Agent", "groups", "finance", "a list"),
        ("Agent", "models", ["Nova Pro"], "ids of models"),
        ("Agent", "session_attributes", [" "], "none blank"),
        ("lambda_tool", "output", "Receipt", "a type"),
    ],
)
def test_a_likely_mistake_says_what_the_field_takes(definitions, definition, field, value, words):
    with pytest.raises(DefinitionError, match=f"{field} .*{words}"):
        definitions[definition](**{field: value})


def test_a_check_and_a_lookup_may_be_async(definitions):
    assert definitions["tool"](check=awaits_two).check is awaits_two
    assert definitions["Effect"](lookup=awaits_two).lookup is awaits_two


@pytest.mark.parametrize(
    ("definition", "field", "shape"),
    [("tool", "approver_group", str), ("Review", "group", str), ("Agent", "groups", lambda g: [g])],
)
def test_a_group_has_a_name_that_a_user_can_be_given(definitions, definition, field, shape):
    for name in ("経理部", "ap-northeast-1_x_Okta", "a" * 128):
        assert getattr(definitions[definition](**{field: shape(name)}), field) == shape(name)
    for name in ("", "finance team", "経理　部", "a,b", "[a]", "a\n", "a" * 129):
        with pytest.raises(DefinitionError, match=field):
            definitions[definition](**{field: shape(name)})
