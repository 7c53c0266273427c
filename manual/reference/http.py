"""The HTTP reference, from the API's own OpenAPI document."""

from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel

from manual.reference.markdown import as_json, limits, one_of, sentences, table
from manual.reference.source import descriptions
from ringi.entrypoints.api.app import app
from ringi.entrypoints.api.openapi import document_of
from ringi.wire.codes import PROBLEM_CODES
from ringi.wire.values import JsonObject

_LIST = "Items_"


def paragraphs() -> Iterator[str]:
    document = document_of(app)
    yield "# HTTP reference"
    yield (
        "[The HTTP API](../api.md) explains how to sign in, wait for a run, page through a list "
        "and read an error. `GET /openapi.json` serves what is on this page as OpenAPI."
    )
    for tag in document["tags"]:
        yield from (f"## {tag['name']}", tag["description"])
        for path, operations in sorted(document["paths"].items()):
            for method, operation in operations.items():
                if tag["name"] in operation["tags"]:
                    yield f"### `{method.upper()} {path}`"
                    yield from _operation(operation)
    yield "## Problem codes"
    yield f"A refusal is a {link('Problem')} with one of these codes. A later release may add more."
    codes = ((str(status), one_of(get_args(each))) for status, each in PROBLEM_CODES.items())
    yield table(["Status", "`code`"], codes)
    yield "## Bodies"
    for name, schema in sorted(document["components"]["schemas"].items()):
        if not name.startswith(_LIST):
            yield from (f"### `{name}`", schema.get("description", ""))
            required, fields = schema.get("required", ()), schema.get("properties", {})
            comments = _comments(name, set(fields))
            rows = (
                _row(field, {"description": comments.get(field)} | kind, field in required)
                for field, kind in fields.items()
            )
            yield table(["Field", "Type", "Meaning"], rows)


def link(body: str, page: str = "") -> str:
    return f"[`{body}`]({page}#{body.lower()})"


def _comments(body: str, fields: set[str]) -> dict[str, str]:
    """The comments on a body's fields. Its name alone may fit several models."""
    for model in _models(BaseModel):
        is_ours = model.__module__.startswith("ringi.")
        if is_ours and model.__name__ == body and fields <= model.model_fields.keys():
            return descriptions(model)
    return {}


def _models(base: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for model in base.__subclasses__():
        yield model
        yield from _models(model)


def _operation(operation: JsonObject) -> Iterator[str]:
    request = operation.get("requestBody")
    yield sentences(
        f"{operation['summary']}.",
        request and f"Send {_content(request)}.",
        *(
            f"It answers {status} with {_content(response)}."
            for status, response in operation["responses"].items()
            if status.startswith("2")
        ),
    )
    for place, heading in (("query", "Query parameter"), ("header", "Header")):
        rows = (
            _row(each["name"], each["schema"], each.get("required", False))
            for each in operation.get("parameters", ())
            if each["in"] == place
        )
        yield table([heading, "Type", "Meaning"], rows)


def _content(message: JsonObject) -> str:
    kinds = message.get("content", {}).items()
    said = (
        _type(each.get("schema", {})) if "json" in kind else f"`{kind}`" for kind, each in kinds
    )
    return " or ".join(said) or "no body"


def _row(name: str, schema: JsonObject, is_required: bool) -> list[str]:
    default = schema.get("default")
    meaning = sentences(
        schema.get("description"),
        limits(schema),
        limits(schema.get("items", {})),
        f"The default is {as_json(default)}." if default else None,
    )
    return [f"`{name}`", _type(schema) + ("" if is_required else ", optional"), meaning]


def _type(schema: JsonObject) -> str:
    match schema:
        case {"$ref": str(reference)}:
            name = reference.rpartition("/")[2]
            if not name.startswith(_LIST):
                return link(name)
            item = name.removeprefix(_LIST).removesuffix("_")
            return f"a page of {link(item) if item[0].isupper() else 'objects'}"
        case {"anyOf": list(choices)}:
            return " or ".join(map(_type, choices))
        case {"items": dict(item)}:
            return f"list of {_type(item)}"
        case {"additionalProperties": dict(value)} if value:
            return f"map of {_type(value)}"
    return str(schema.get("format") or schema.get("type", "any JSON"))
