"""Ringi's source as Griffe reads it. Importing the construct would start Node."""

from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import cast

import griffe
from pydantic import BaseModel

_ROOT = Path(__file__).parents[2]
_loader = griffe.GriffeLoader(
    search_paths=[_ROOT / "lambdas", _ROOT / "infra"], allow_inspection=False
)
_load = cache(_loader.load)


def find(path: str) -> griffe.Object:
    _load(path.partition(".")[0])
    found: griffe.Object | griffe.Alias = _loader.modules_collection[path]
    return found.final_target if isinstance(found, griffe.Alias) else found


def members(kind: griffe.Class) -> dict[str, griffe.Object]:
    """With those that it inherits from Ringi's own classes."""
    return {
        name: member
        for each in [*reversed(kind.mro()), kind]
        for name, member in each.members.items()
        if not isinstance(member, griffe.Alias)
    }


def description(thing: griffe.Object) -> str:
    """Its docstring or, for a field, the comment directly above it."""
    if thing.docstring:
        return thing.docstring.value
    if not (thing.is_attribute and thing.lineno):
        return ""
    above = (line.strip() for line in reversed(thing.module.lines[: thing.lineno - 1]))
    comment = list(takewhile(lambda line: line.startswith("# "), above))
    return " ".join(line.removeprefix("# ") for line in reversed(comment))


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    fields = members(cast(griffe.Class, find(f"{model.__module__}.{model.__name__}")))
    return {name: description(fields[name]) for name in model.model_fields}
