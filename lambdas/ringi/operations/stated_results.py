"""Check a result that did not come from the tool, but from a back end or an operator. Pure."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import RootModel, TypeAdapter, ValidationError

from ringi.core.errors import Invalid
from ringi.core.validation import describe
from ringi.core.values import canonical_json
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.ledger.entities import folded
from ringi.gate.ledger.entry import Entry
from ringi.wire.values import Json, JsonObject


def valid_result(tool: AnyTool, result: Json) -> Json:
    try:
        valid = tool.output.model_validate_json(canonical_json(result), strict=True, extra="forbid")
    except ValidationError as error:
        detail = f"The result must be what {tool.name} returns. {describe(error)}."
        raise Invalid("invalid_result", detail) from None
    return valid.model_dump(mode="json")


def known_values(tool: AnyTool, entry: Entry) -> JsonObject:
    """The fields of the result that repeat what was sent, such as a refund's order and amount."""
    sent = {"idempotency_key": entry.idempotency_key} | entry.arguments
    if issubclass(tool.output, RootModel):
        return {}
    known = {}
    for name, field in tool.output.model_fields.items():
        if sent.get(name) is not None:
            kind: TypeAdapter[Json] = TypeAdapter(field.annotation)
            # A field of another type only happens to have the argument's name.
            with suppress(ValidationError):
                value = kind.validate_json(canonical_json(sent[name]))
                known[name] = kind.dump_python(value, mode="json")
    return known


def operators_result(tool: AnyTool | None, entry: Entry, typed: Json, *, confirmed: bool) -> Json:
    """A person may mistype, and what they type is told to the customer as a fact."""
    if not tool:
        return typed
    known = known_values(tool, entry)
    if known and isinstance(typed, dict):
        fields = tool.output.model_fields
        typed = {fields[name].alias or name: value for name, value in known.items()} | typed
    result = valid_result(tool, typed)
    # A blank is no slip if the tool's own default or the call's argument is blank too.
    given = _without_known(tool, result, known) if isinstance(result, dict) else result
    if (blank := next(_blanks(given, ""), None)) is not None:
        name = blank or "The result"
        raise Invalid("blank_result", f"{name} is blank. Copy it from the downstream.", field=name)
    differing = [name for name, value in known.items() if result.get(name, value) != value]
    if differing and not confirmed:
        said = "; ".join(
            f"{name} is {canonical_json(result[name])}, but {canonical_json(known[name])} was sent"
            for name in differing
        )
        detail = f"{said[:1000]}. If the downstream really shows that, confirm the difference."
        raise Invalid("result_differs", detail, field=", ".join(differing))
    return result


def _without_known(tool: AnyTool, result: JsonObject, known: JsonObject) -> JsonObject:
    expected = {name: field.default for name, field in tool.output.model_fields.items()} | known
    return {name: value for name, value in result.items() if value != expected.get(name)}


def _blanks(value: Json, path: str) -> Iterator[str]:
    if isinstance(value, str) and not folded(value):
        yield path
    elif isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _blanks(part, f"{path}.{name}".removeprefix("."))
