"""The Python reference: each exported name, from its signature, docstring and comments."""

import re
from collections.abc import Iterator
from importlib import import_module

import griffe

from manual.reference import http
from manual.reference.markdown import one_of, table
from manual.reference.source import description, find, members

MODULES = {
    "ringi": "What you declare: agents, toolboxes, tools and policies. See [agents](../agents.md).",
    "ringi.testing": "The sandbox and the crash test. See [testing](../testing.md).",
    "ringi.client": "A client of the HTTP API. See [integrating](../integrating.md#the-client).",
    "ringi_cdk": "The CDK construct. See [your own CDK app](../construct.md).",
}
# Members of public classes that only Ringi's own modules use.
INTERNAL = {"allows", "but", "encodings", "entity_of", "groups", "is_keyless", "ledger_entity"}
_UNLISTED = INTERNAL | {"digest", "of"}
_WIDEST_SIGNATURE = 88


def paragraphs() -> Iterator[str]:
    yield "# Python reference"
    yield "These are the public names. Every other module is private, and may change."
    for module, about in MODULES.items():
        yield from (f"## `{module}`", about)
        for name in sorted(import_module(module).__all__, key=str.lower):
            thing = find(f"{module}.{name}")
            yield f"### `{module}.{name}`"
            if isinstance(thing, griffe.Function):
                yield from (_signature(name, thing), description(thing))
            elif isinstance(thing, griffe.Class):
                yield from _class(thing)


def _class(kind: griffe.Class) -> Iterator[str]:
    inside = members(kind)
    constructor = inside.get("__init__")
    # Griffe makes up a dataclass's constructor, and gives it no line.
    has_own_constructor = bool(constructor and constructor.lineno)
    if has_own_constructor and isinstance(constructor, griffe.Function):
        yield _signature(kind.name, constructor)
    yield description(kind)
    if any(base.name == "ResponseBody" for base in kind.mro()):
        yield f"It has the fields of the HTTP API's {http.link(kind.name, 'http.md')}."
        return
    public = [each for name, each in inside.items() if not name.startswith("_")]
    fields = (each for each in public if isinstance(each, griffe.Attribute) and _is_listed(each))
    if not has_own_constructor:
        yield table(["Attribute", "Type", "Default", "Meaning"], map(_field, fields))
    elif names := [each.name for each in fields]:
        yield f"Its attributes are {one_of(names)}."
    for method in public:
        if isinstance(method, griffe.Function) and method.name not in _UNLISTED:
            yield f"#### `{kind.name}.{method.name}`"
            yield from (_signature(method.name, method), description(method))


def _is_listed(field: griffe.Attribute) -> bool:
    if "property" in field.labels:
        return field.name not in _UNLISTED
    is_hidden = re.search(r"init=False|exclude=True", str(field.value))
    return "instance-attribute" in field.labels and field.name != "model_config" and not is_hidden


def _field(field: griffe.Attribute) -> list[str]:
    default = "Computed" if "property" in field.labels else _default(field.value)
    return [f"`{field.name}`", _type(field.annotation), default, description(field)]


def _type(annotation: object) -> str:
    """GitHub and MkDocs disagree on how to write a `|` in a table's code, so a union says "or"."""
    text = str(annotation or "")
    return f"`{text.replace(' | ', ' or ')}`" if text else ""


def _default(value: str | griffe.Expr | None) -> str:
    if isinstance(value, griffe.ExprCall) and str(value.function).lower() == "field":
        name, _, given = str(value.arguments[0]).rpartition("=")
        value = {"": given, "default": given, "default_factory": f"{given}()"}.get(name)
    return "Required" if value is None else f"`{value}`"


def _signature(name: str, function: griffe.Function) -> str:
    kinds, written = griffe.ParameterKind, list[str]()
    for each in function.parameters:
        # `tool` takes `*bare` only to explain a forgotten pair of brackets.
        if each.name in ("self", "cls", "bare"):
            continue
        if each.kind is kinds.keyword_only and not any(part[0] == "*" for part in written):
            written.append("*")
        stars = (
            "**" if each.kind is kinds.var_keyword else "*" * (each.kind is kinds.var_positional)
        )
        annotation = f": {each.annotation}" if each.annotation else ""
        default = f" = {each.default}" if each.default and not stars else ""
        written.append(f"{stars}{each.name}{annotation}{default}")
    returns = f" -> {function.returns}" if function.name != "__init__" else ""
    line = f"{name}({', '.join(written)}){returns}"
    if len(line) > _WIDEST_SIGNATURE:
        line = "\n".join([f"{name}(", *(f"    {part}," for part in written), f"){returns}"])
    return f"```python\n{line}\n```"
