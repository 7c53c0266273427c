"""The Cedar type of each argument and fact, and their values as Cedar reads them. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import TypeAdapter

from ringi.definitions.tools.keywords import always_in_force, branches
from ringi.definitions.tools.schema import named_fields
from ringi.wire.values import Json, JsonObject

Kind = Literal[
    "Bool", "Long", "decimal", "String", "date", "datetime", "duration", "Set", "Record", "untyped"
]
# The names that lead to a value, as in ("context", "input", "yen").
Trail = tuple[str, ...]

_LONGS = range(-(2**63), 2**63)
_DECIMAL_PLACES = 4
_DEEPEST = 10
_BY_JSON_TYPE: dict[str, Kind] = {"boolean": "Bool", "integer": "Long", "number": "decimal"}
_BY_PYTHON_TYPE: dict[type, Kind] = {bool: "Bool", int: "Long", float: "decimal", str: "String"}
_BY_FORMAT: dict[str, Kind] = {"date": "date", "date-time": "datetime", "duration": "duration"}
# Cedar would take an object with one of these keys for an entity or a function call.
_ESCAPES = ("__entity", "__extn", "__expr")


@dataclass(frozen=True)
class Shape:
    kind: Kind
    # It may be null or left out. Cedar has no null, so a rule must first ask with `has`.
    optional: bool = False
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    element: "Shape | None" = None
    # All that a String can be. Empty if it can be any text.
    choices: frozenset[str] = field(default=frozenset(), compare=False)

    def at(self, trail: Trail) -> "Shape | None":
        """None if there is no such value. Everything inside an untyped value is untyped."""
        if not trail or self.kind == "untyped":
            return self
        inner = self.fields.get(trail[0])
        return inner.at(trail[1:]) if inner else None

    @property
    def is_always_whole(self) -> bool:
        """Whether it and all that it holds have a Cedar type, and are never null."""
        parts = [*self.fields.values(), *filter(None, [self.element])]
        is_there = self.kind != "untyped" and not self.optional
        return is_there and all(part.is_always_whole for part in parts)


UNTYPED = Shape("untyped")


def record(**fields: Shape) -> Shape:
    return Shape("Record", fields=fields)


def shape_of(schema: JsonObject, *, fills_defaults: bool) -> Shape:
    """The record that a flat JSON Schema describes. A pydantic model fills in its defaults."""

    def of_object(node: JsonObject, depth: int) -> Shape:
        listed = named_fields(node | {"$defs": schema.get("$defs", {})})
        has_branches = "anyOf" in node or "oneOf" in node
        fields = {}
        for name, described in listed["properties"].items():
            is_there = name in listed["required"] or (fills_defaults and not has_branches)
            shape = UNTYPED if name in _ESCAPES else of_value(described, depth + 1)
            fields[name] = shape if is_there else _or_null(shape)
        return Shape("Record", fields=fields)

    def of_value(node: Json, depth: int) -> Shape:
        if not isinstance(node, dict) or depth > _DEEPEST or _refers(node):
            return UNTYPED
        if "enum" in node or "const" in node:
            values = node.get("enum", [node.get("const")])
            kinds = [
                _BY_PYTHON_TYPE.get(type(each), "untyped") for each in values if each is not None
            ]
            texts = frozenset(each for each in values if isinstance(each, str))
            return _one_of([Shape(kind, choices=texts) for kind in kinds], or_null=None in values)
        if isinstance(kind := node.get("type"), list):
            return of_value({"anyOf": [node | {"type": each} for each in kind]}, depth)
        if kind:
            return of_type(kind, node, depth)
        if choices := node.get("anyOf") or node.get("oneOf"):
            others = [b for b in choices if not (isinstance(b, dict) and b.get("type") == "null")]
            shapes = [of_value(each, depth) for each in others]
            return _one_of(shapes, or_null=len(others) < len(choices))
        parts = (of_value(part, depth) for part in list(always_in_force(schema, node))[1:])
        return next((part for part in parts if part.kind != "untyped"), UNTYPED)

    def of_type(kind: str, node: JsonObject, depth: int) -> Shape:
        if kind == "string":
            return Shape(_BY_FORMAT.get(node.get("format", ""), "String"))
        if kind == "object":
            return shape if (shape := of_object(node, depth)).fields else UNTYPED
        if kind == "array":
            element = UNTYPED if "prefixItems" in node else of_value(node.get("items"), depth + 1)
            is_typed = element.kind != "untyped" and not element.optional
            return Shape("Set", element=element) if is_typed else UNTYPED
        return Shape(_BY_JSON_TYPE.get(kind, "untyped"))

    return of_object(schema, 0)


def _refers(node: Json) -> bool:
    """In a flat schema, only a recursive or very large definition is still a reference."""
    if not isinstance(node, dict):
        return False
    return "$ref" in node or any(map(_refers, [*node.get("allOf", ()), *branches(node)]))


def _or_null(shape: Shape) -> Shape:
    return replace(shape, optional=True)


def _one_of(shapes: list[Shape], *, or_null: bool) -> Shape:
    kinds = {shape.kind for shape in shapes}
    # Pydantic describes a Decimal as a number or a string.
    if kinds in ({"decimal", "String"}, {"decimal", "Long"}):
        shape = Shape("decimal")
    else:
        shape = _merged(shapes) if shapes and all(s == shapes[0] for s in shapes) else UNTYPED
    return _or_null(shape) if or_null or any(each.optional for each in shapes) else shape


def _merged(alike: list[Shape]) -> Shape:
    """Of shapes that differ only in their choices, the one that has the choices of all."""
    first, choices = alike[0], [each.choices for each in alike]
    return replace(
        first,
        fields={name: _merged([each.fields[name] for each in alike]) for name in first.fields},
        element=first.element and _merged([each.element for each in alike if each.element]),
        choices=frozenset().union(*choices) if all(choices) else frozenset(),
    )


class Unreadable(Exception):
    """A value that a rule reads is missing, or Cedar cannot hold it exactly."""

    def __init__(self, trail: Trail) -> None:
        self.trail = trail


def cedar_value(shape: Shape, value: Json, read: Iterable[Trail], at: Trail = ()) -> Json:
    """Cedar's JSON for the parts of `value` that the trails in `read` lead to. Raises Unreadable.

    The rest is left out, so an odd value denies a call only if one of its rules reads that value.
    """
    read = list(read)
    if shape.kind == "Record" and isinstance(value, dict):
        held = {}
        for name, inner in shape.fields.items():
            below = [trail[1:] for trail in read if trail[:1] in ((), (name,))]
            is_absent = inner.optional and value.get(name) is None
            if below and inner.kind != "untyped" and not is_absent:
                held[name] = cedar_value(inner, value.get(name), below, (*at, name))
        return held
    if shape.element and isinstance(value, list):
        return [cedar_value(shape.element, each, [()], at) for each in value]
    try:
        return _scalar(shape.kind, value)
    except (ValueError, ArithmeticError):
        raise Unreadable(at) from None


def _scalar(kind: Kind, value: Json) -> Json:
    match kind, value:
        case ("Bool", bool()) | ("String", str()):
            return value
        case _, bool():
            pass
        case "Long", int() | float() if value == int(value) and int(value) in _LONGS:
            return int(value)
        case "decimal", int() | float() | str():
            return _made_by("decimal", _decimal(Decimal(str(value))))
        case "date", str():
            return _made_by("datetime", date.fromisoformat(value).isoformat())
        case "datetime", str() if (moment := datetime.fromisoformat(value.upper())).tzinfo:
            in_utc = moment.astimezone(UTC).isoformat(timespec="milliseconds")
            return _made_by("datetime", in_utc.replace("+00:00", "Z"))
        case "duration", str():
            length = TypeAdapter(timedelta).validate_python(value)
            return _made_by("duration", f"{length // timedelta(milliseconds=1)}ms")
    raise ValueError(f"This is no {kind}")


def _decimal(number: Decimal) -> str:
    """It is never rounded, since rounding could carry an amount across a rule's threshold."""
    rounded = round(number, _DECIMAL_PLACES)
    if rounded != number or int(rounded.scaleb(_DECIMAL_PLACES)) not in _LONGS:
        raise ValueError("Cedar cannot hold this number")
    return format(rounded, "f")


def _made_by(function: str, text: str) -> JsonObject:
    return {"__extn": {"fn": function, "arg": text}}
