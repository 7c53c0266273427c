"""The description of a tool that the model sees. It is a hint: arguments are checked anyway."""

import functools
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, PydanticUserError, RootModel, TypeAdapter, ValidationError

from ringi.core.errors import DefinitionError
from ringi.definitions.tools.flat_schemas import flattened
from ringi.definitions.tools.keywords import (
    CONSTRAINTS,
    always_in_force,
    ever_in_force,
    listed_names,
    referred_to,
)
from ringi.definitions.tools.tool import FOLLOWS, AnyTool
from ringi.wire.values import Json, JsonObject

_PLAIN_TOP = {"type", "properties", "required", "additionalProperties", "$defs"}
_FOLLOWS = {
    "type": "string",
    "description": "Leave this out, unless the user wants this done once more with the very same "
    "arguments. Then give the key of the latest such effect, which you are told when the call "
    "without it is replayed. A person must approve.",
}


@functools.cache
def input_schema(tool: AnyTool) -> JsonObject:
    """Self-contained JSON Schema 2020-12, which accepts what the tool's own schema accepts.

    At its top, it leaves unsaid that Ringi refuses an argument that is not listed.
    """
    schema = flat_schema(tool.input, f"The input of {tool.name}")
    for name, field in tool.input.model_fields.items():
        if isinstance(field.default, tuple | None) and not _fits(field.default, field.annotation):
            raise DefinitionError(
                f"The default of {name} in {tool.name} is not of its type. "
                "Write `int | None = None`, or `tuple[str, ...] = ()`."
            )
    if tool.effect and tool.effect.again:
        return schema | {"properties": schema["properties"] | {FOLLOWS: _FOLLOWS}}
    return schema


def _fits(value: object, kind: Any) -> bool:
    with suppress(ValidationError):
        TypeAdapter(kind).validate_python(value, strict=True)
        return True
    return False


def flat_schema(model: type[BaseModel], what: str) -> JsonObject:
    try:
        schema = model.model_json_schema()
    except PydanticUserError as error:
        cause = str(error).splitlines()[0]
        raise DefinitionError(f"{what} needs types that JSON can hold. {cause}.") from None
    try:
        flat = flattened(schema, what)
    except RecursionError:
        raise DefinitionError(f"{what} nests too deep through its definitions.") from None
    if not any(part.get("type") == "object" for part in ever_in_force(flat, flat)):
        raise DefinitionError(f"{what} must be a model with named fields.")
    top = {word: held for word, held in flat.items() if word in CONSTRAINTS or word == "$defs"}
    # A model with fields takes no others, whatever its own configuration says.
    is_closed = top.get("additionalProperties") is False or not issubclass(model, RootModel)
    if is_closed and top.keys() <= _PLAIN_TOP:
        top.pop("additionalProperties", None)
    return {"type": "object", "properties": {}} | top | {"type": "object"}


def named_fields(schema: JsonObject) -> JsonObject:
    """A flat schema as one list of properties, for a form.

    It accepts more than `schema` if that has branches at its top, because the properties of all of
    them are offered together.
    """
    always = list(always_in_force(schema, schema))
    parts = list(ever_in_force(schema, schema))

    def described(name: str) -> Json:
        certain = _descriptions(schema, always, name)
        if not (found := certain or _descriptions(schema, parts, name)):
            return {}
        return found[0] if len(found) == 1 else {"allOf" if certain else "anyOf": found}

    required = [name for part in always for name in part.get("required", ())]
    return {
        "type": "object",
        "properties": {name: described(name) for name in listed_names(schema)},
        "required": list(dict.fromkeys(required)),
    }


def _descriptions(root: JsonObject, parts: list[JsonObject], name: str) -> list[JsonObject]:
    """The different things that `parts` say about one property."""
    found: list[JsonObject] = []
    for part in parts:
        said = part.get("properties", {}).get(name)
        if isinstance(said, dict) and "$ref" in said:
            target = referred_to(root, said["$ref"])
            said = target | said if isinstance(target, dict) else said
        if said and isinstance(said, dict) and said not in found:
            found.append(said)
    return found
