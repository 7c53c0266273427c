"""The bits of Markdown that the reference pages share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_BOUNDS = {
    "minimum": "At least {:,.0f}.",
    "exclusiveMinimum": "More than {:,.0f}.",
    "maximum": "At most {:,.0f}.",
    "maxLength": "At most {:,.0f} characters.",
    "maxItems": "At most {:,.0f} items.",
}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    body = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [headings, ["---"] * len(headings), *body] if body else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def one_of(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def as_json(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def limits(schema: Mapping[str, Any]) -> str:
    """The values that a JSON schema allows, in words."""
    said = []
    for each in schema.get("anyOf", [schema]):
        said += [f"One of {one_of(each['enum'])}."] if "enum" in each else []
        said += [words.format(each[bound]) for bound, words in _BOUNDS.items() if bound in each]
    return sentences(*said)
