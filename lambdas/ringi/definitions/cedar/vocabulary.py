"""All that a Cedar rule may name, and the Cedar schema that says so. Pure."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ringi.core.errors import DefinitionError
from ringi.definitions.cedar.shapes import Shape, Trail, record, shape_of
from ringi.definitions.stages import Stage
from ringi.definitions.tools.json_arguments import JsonInput
from ringi.definitions.tools.schema import flat_schema
from ringi.definitions.tools.tool import AnyTool

USER, GROUP, ACTION = "Ringi::User", "Ringi::Group", "Ringi::Action"
AGENT, TOOLBOX = "Ringi::Agent", "Ringi::Toolbox"
PRINCIPAL = record(
    id=Shape("String"),
    tenant=Shape("String"),
    identity=Shape("String", choices=frozenset(("verified", "vouched", "asserted", "service"))),
    client=Shape("String", optional=True),
)
_RESERVED = {"true", "false", "if", "then", "else", "in", "is", "like", "has", "__cedar"}


@dataclass(frozen=True)
class Entity:
    type: str
    id: str


@dataclass(frozen=True)
class Vocabulary:
    tools: Mapping[str, AnyTool]
    routes: Mapping[str, Sequence[Stage]]
    resources: Sequence[Entity]

    def schema(self) -> str:
        """In Cedar's own syntax, for an editor or the `cedar` command."""
        lines = [
            "entity Group;",
            f"entity User in [Group] {_written(PRINCIPAL)};",
            "entity Agent;",
            "entity Toolbox;",
        ]
        for name, tool in self.tools.items():
            context = _written(request_shape(tool).fields["context"])
            body = f"principal: User,\nresource: [Agent, Toolbox],\ncontext: {context}"
            lines += ["", f"action {_quoted(name)} appliesTo {_block(body)};"]
        return "namespace Ringi " + _block("\n".join(lines)) + "\n"


@functools.cache
def request_shape(tool: AnyTool) -> Shape:
    """What a rule can read about a call of this tool."""
    schema = flat_schema(tool.input, f"The input of {tool.name}")
    context = record(
        input=shape_of(schema, fills_defaults=not issubclass(tool.input, JsonInput)),
        facts=facts_shape(tool),
        system=record(now=Shape("datetime")),
    )
    return record(principal=PRINCIPAL, resource=record(), action=record(), context=context)


def facts_shape(tool: AnyTool) -> Shape:
    if not tool.facts:
        return record()
    shape = shape_of(flat_schema(tool.facts, f"The facts of {tool.name}"), fills_defaults=True)
    for name, fact in shape.fields.items():
        if not fact.is_always_whole:
            raise DefinitionError(
                f"The fact {name} of {tool.name} needs one plain type, and must never be None, "
                "because a missing fact would switch off the rules that read it. Use a value such "
                'as "unknown" in place of None.'
            )
    return shape


def path_of(trail: Trail) -> str:
    """As a rule writes it, such as `context.input["dry-run"]`."""
    names = (f".{name}" if _name(name) == name else f"[{_quoted(name)}]" for name in trail[1:])
    return trail[0] + "".join(names)


def _written(shape: Shape) -> str:
    if shape.element:
        return f"Set<{_written(shape.element)}>"
    if shape.kind != "Record":
        return "datetime" if shape.kind == "date" else shape.kind
    lines = [
        f"// {_name(name)} has no Cedar type, so no rule can read it."
        if inner.kind == "untyped"
        else f"{_name(name)}{'?' if inner.optional else ''}: {_written(inner)},"
        for name, inner in shape.fields.items()
    ]
    return _block("\n".join(lines)) if lines else "{}"


def _block(body: str) -> str:
    return "{\n" + "\n".join(line and f"  {line}" for line in body.split("\n")) + "\n}"


def _name(name: str) -> str:
    is_identifier = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name not in _RESERVED
    return name if is_identifier else _quoted(name)


def _quoted(text: str) -> str:
    plain = (c if c.isprintable() and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in text)
    return f'"{"".join(plain)}"'
