"""A tool accepts what its schema accepts, and the schema that Ringi shows means the same."""

import json
import sys
from typing import Annotated, Literal

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from ringi import Agent, DefinitionError, Effect, ToolError, lambda_tool, mcp_tool, tool
from ringi.definitions.external.dialects import standardized
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.flat_schemas import flattened
from ringi.definitions.tools.schema import input_schema
from ringi.entrypoints.console.forms import fields_of
from tests.rules.families import refusals_of

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7))
TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def ref(pointer):
    return {"$ref": f"#{pointer}"}


def of(schema, **more):
    """A schema with one argument, `a`."""
    return {"properties": {"a": schema}, **more}


BY_ID, BY_NAME = (
    {"properties": {name: kind}, "required": [name]}
    for name, kind in (("id", NUMBER), ("name", TEXT))
)
TREE = {"properties": {"is": TEXT, "all": {"items": ref("/$defs/Tree")}}}

# A schema, arguments that it accepts, and arguments that it refuses.
CASES = {
    "a pointer to a property": (
        {"properties": {"b": TEXT, "a": ref("/properties/b")}},
        {"a": "x"},
        {"a": 1},
    ),
    "a pointer that ends like a definition": (
        {"properties": {"b": TEXT, "a": ref("/properties/b")}, "$defs": {"b": NUMBER}},
        {"a": "x"},
        {"a": 1},
    ),
    "an escaped pointer": (
        of(ref("/$defs/x~1y%20z"), **{"$defs": {"x/y z": TEXT}}),
        {"a": "x"},
        {"a": 1},
    ),
    "an anchor": (
        of(ref("it"), **{"$defs": {"T": TEXT | {"$anchor": "it"}}}),
        {"a": "x"},
        {"a": 1},
    ),
    "an embedded document": (
        of({"$ref": "urn:x:t"}, **{"$defs": {"T": TEXT | {"$id": "urn:x:t"}}}),
        {"a": "x"},
        {"a": 1},
    ),
    "a dynamic reference": (
        of({"$dynamicRef": "#it"}, **{"$defs": {"T": TEXT | {"$dynamicAnchor": "it"}}}),
        {"a": "x"},
        {"a": 1},
    ),
    "recursion": (
        of(ref("/$defs/Tree"), **{"$defs": {"Tree": TREE}}),
        {"a": {"all": [{"all": [{"is": "x"}]}]}},
        {"a": {"all": [{"all": [{"is": 1}]}]}},
    ),
    "recursion to the top": (of(ref("")), {"a": {"a": {}, "more": 1}}, {"a": {"a": 1}}),
    "a reference at the top": (
        ref("/definitions/T") | {"definitions": {"T": BY_ID}, "$schema": DRAFT_7},
        {"id": 1},
        {"id": "x"},
    ),
    "one of, at the top": ({"oneOf": [BY_ID, BY_NAME]}, {"name": "x"}, {"id": 1, "name": "x"}),
    "all of, at the top": ({"allOf": [BY_ID, BY_NAME]}, {"id": 1, "name": "x"}, {"id": 1}),
    "a condition": (
        of({}, **{"if": {"required": ["a"]}, "then": BY_ID}),
        {"a": 1, "id": 1},
        {"a": 1},
    ),
    "names by pattern": ({"patternProperties": {r"^x_": TEXT}}, {"x_1": "x"}, {"x_1": 1}),
    "any name, in a branch": ({"allOf": [{"additionalProperties": TEXT}]}, {"b": "x"}, {"b": 1}),
    "a name that is only required": ({"required": ["b"]}, {"b": 1}, {}),
    "a bound on both sides of a reference": (
        of(ref("/$defs/N") | {"maximum": 9}, **{"$defs": {"N": {"maximum": 5}}}),
        {"a": 5},
        {"a": 7},
    ),
    "a bound that draft 7 ignores": (
        of(
            ref("/definitions/N") | {"maximum": 1},
            definitions={"N": NUMBER},
            **{"$schema": DRAFT_7},
        ),
        {"a": 5},
        {"a": "x"},
    ),
    "a tuple with no draft": (
        of({"items": [TEXT, NUMBER], "additionalItems": False}),
        {"a": ["x", 1]},
        {"a": ["x", 1, 2]},
    ),
    "draft 4's exclusive bound": (
        of({"minimum": 0, "exclusiveMinimum": True}, **{"$schema": DRAFT_4}),
        {"a": 0.5},
        {"a": 0},
    ),
    "dependencies": (of({}, dependencies={"a": ["b"]}), {"a": 1, "b": 1}, {"a": 1}),
    "a boolean as a schema": ({"properties": {"a": True, "b": False}}, {"a": 1}, {"b": 1}),
    "malformed keywords": (of(TEXT | {"required": True, "examples": "x"}), {"a": "x"}, {"a": 1}),
    "a literal that looks like a schema": (
        of({"enum": [{"title": "Dr", "$ref": "#/x"}]}),
        {"a": {"title": "Dr", "$ref": "#/x"}},
        {"a": {}},
    ),
    "a property named like a keyword": (
        {"properties": {"title": TEXT, "$ref": TEXT, "default": ref("/properties/title")}},
        {"title": "x", "$ref": "x", "default": "x"},
        {"default": 1},
    ),
}


@pytest.fixture
def tool_with(tmp_path):
    def make(schema, name="find", **declared):
        pin = {"description": "Find.", "input_schema": {"type": "object"} | schema}
        (pins := tmp_path / "pins.json").write_text(json.dumps({"tools": {name: pin}}))
        return mcp_tool(name, url="http://127.0.0.1/mcp", pins=pins, **declared)

    return make


def refusal(tool, arguments):
    with pytest.raises(ToolError, match="invalid_arguments") as refused:
        validate(tool, arguments)
    return refused.value.message


@pytest.mark.parametrize("case", CASES)
def test_the_tool_and_the_schema_that_is_shown_agree_with_the_server(tool_with, case):
    schema, good, bad = CASES[case]
    find = tool_with(schema)
    assert validate(find, good).canonical == good
    assert "could not be validated" not in refusal(find, bad)
    jsonschema.Draft202012Validator.check_schema(input_schema(find))
    shown = jsonschema.Draft202012Validator(input_schema(find))
    assert (shown.is_valid(good), shown.is_valid(bad)) == (True, False)
    assert [field.name for field in fields_of(input_schema(find), good)] == find.argument_names
    assert refusals_of(Agent(name="helper", instructions="Help.", tools=[find])) == []


@pytest.mark.parametrize(
    "case", ["a reference at the top", "one of, at the top", "names by pattern"]
)
def test_an_argument_that_no_part_of_the_schema_names_is_refused(tool_with, case):
    schema, good, _ = CASES[case]
    assert "no such argument" in refusal(tool_with(schema), good | {"force": True})


def test_a_refusal_says_why_each_branch_fails_without_the_value(tool_with):
    find = tool_with({"anyOf": [BY_ID, BY_NAME]}, effect=Effect(operation="find", entity="id"))
    said = refusal(find, {"id": "hunter2"})
    assert 'id: The value is not of type "number"; or arguments: "name" is a required' in said
    assert "hunter2" not in said


def test_a_price_is_a_multiple_of_a_cent(tool_with):
    find = tool_with(of({"multipleOf": 0.01}))
    assert validate(find, {"a": 0.07}).canonical == {"a": 0.07}
    assert "multiple" in refusal(find, {"a": 0.075})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "日本", "1"),
        (r"^(?<year>\d{4})-\k<year>$", "2020-2020", "2020-2021"),
        (r"^a[^]$", "a\n", "a"),
        (r"^\u{1F600}$", "😀", "u"),
        (r"^[\w-.]+$", "a-.", "あ"),
        (r"^(?!0)\d+$", "10", "１０"),
        (r"^a$", "a", "a\n"),
        (r"^([a-z]+)*$", "a" * 60, "a" * 60 + "!"),
        # These are other languages' patterns, which servers publish too.
        (r"^(?P<word>a)\Z", "a", "aZ"),
        (r"\Aa\z", "a", "Aaz"),
        (r"(?i)^a$", "A", "b"),
    ],
)
def test_a_pattern_is_ecma_262(tool_with, pattern, good, bad):
    find = tool_with(of({"pattern": pattern}))
    assert validate(find, {"a": good}).canonical == {"a": good}
    assert pattern in refusal(find, {"a": bad})


def doubling(levels, twice):
    chain = {f"D{n}": twice(ref(f"/$defs/D{n + 1}")) for n in range(levels)}
    return of(ref("/$defs/D0"), **{"$defs": chain | {f"D{levels}": TEXT}})


def nested(depth):
    return of(nested(depth - 1)) if depth else {}


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (of({"$ref": "http://127.0.0.1:9/a.json"}), "Ringi fetches no schema"),
        (of(ref("/$defs/Gone")), "refers to #/.defs/Gone"),
        ({"allOf": [ref("")]}, "lead on without end"),
        (doubling(40, lambda each: {"allOf": [each, each]}), "over 2,000 schemas to one value"),
        (nested(70), "nests over 64 deep"),
        ({"properties": {str(n): {} for n in range(20_000)}}, "over 20,000 subschemas"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_at_import(tool_with, schema, words):
    with pytest.raises(DefinitionError, match=f"The input of find .*{words}"):
        tool_with(schema)


def test_a_schema_that_would_expand_without_bound_keeps_its_definitions(tool_with):
    find = tool_with(doubling(40, lambda each: {"properties": {"l": each, "r": each}}))
    assert len(json.dumps(input_schema(find))) < 100_000


def test_a_long_chain_of_definitions_is_refused(tool_with):
    # A library that another test imports may have raised Python's limit.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    try:
        with pytest.raises(DefinitionError, match="nests too deep"):
            input_schema(tool_with(doubling(400, of)))
    finally:
        sys.setrecursionlimit(limit)


def test_defaults_that_never_end_are_refused(tool_with):
    endless = {"properties": {side: ref("") | {"default": {}} for side in "lr"}}
    assert "defaults" in refusal(tool_with(endless), {})


def test_a_name_that_bedrock_refuses_needs_an_alias(tool_with):
    with pytest.raises(DefinitionError, match="alias="):
        tool_with({}, "admin.find")
    assert tool_with({}, "admin.find", alias="find").name == "find"


NAMES = st.sampled_from(["a", "title"])
VALUES = st.recursive(
    st.sampled_from([0, 5, "x", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
    max_leaves=4,
)


def schemas(references):
    def with_keywords(inner):
        keywords = st.one_of(
            st.tuples(st.just("$ref"), st.sampled_from(references)),
            st.tuples(st.just("properties"), st.dictionaries(NAMES, inner)),
            st.tuples(
                st.sampled_from(["allOf", "oneOf", "prefixItems"]), st.tuples(inner).map(list)
            ),
            st.tuples(st.sampled_from(["additionalProperties", "unevaluatedProperties"]), inner),
            st.tuples(st.sampled_from(["items", "not", "if", "then"]), inner),
            st.tuples(st.just("const"), VALUES),
        )
        return st.lists(keywords, min_size=1, max_size=3).map(dict)

    return with_keywords(with_keywords(st.sampled_from([True, False, TEXT, {"maximum": 1}])))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(schemas(["#/$defs/Leaf"]), schemas(["#/$defs/A"]), st.lists(VALUES, min_size=4, max_size=4))
def test_flattening_never_changes_what_a_schema_accepts(definition, beside, values):
    schema = beside | ref("/$defs/A") | {"$defs": {"A": definition, "Leaf": of(TEXT)}}
    flat = flattened(standardized(schema, "It").schema, "It")
    assert "$ref" not in json.dumps(flat)
    before, after = map(jsonschema.Draft202012Validator, (schema, flat))
    assert list(map(before.is_valid, values)) == list(map(after.is_valid, values))


class Filter(BaseModel):
    field: str = ""
    any_of: list["Filter"] = []


class Card(BaseModel):
    kind: Literal["card"]


class Cash(BaseModel):
    kind: Literal["cash"]


class Search(BaseModel, extra="allow"):
    where: Filter
    paid: Annotated[Card | Cash, Field(discriminator="kind")] = Card(kind="card")
    heading: dict[str, str] = {"title": "Results"}


@tool(read_only=True)
def search(args: Search) -> str:
    """Search."""
    return ""


@pytest.mark.parametrize(
    "own", [search, lambda_tool("search", "Search.", function="f", input=Search)]
)
def test_a_developers_own_model_may_be_recursive_and_keeps_its_literals(own):
    shown = input_schema(own)
    assert "additionalProperties" not in shown
    assert shown["properties"]["heading"]["default"] == {"title": "Results"}
    assert (list(shown["$defs"]), "#/$defs/Card" in json.dumps(shown)) == (["Filter"], False)
    deep = {"where": {"any_of": [{"any_of": [{"field": "x"}]}]}}
    assert validate(own, deep).parsed.where.any_of[0].any_of[0].field == "x"
    assert jsonschema.Draft202012Validator(shown).is_valid(deep)
    assert not jsonschema.Draft202012Validator(shown).is_valid(
        {"where": {"any_of": [{"field": 1}]}}
    )
