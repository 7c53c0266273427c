"""Arguments as the model wrote them, made valid and canonical or refused."""

import copy
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from ringi.core.errors import ToolError, UnknownOutcome
from ringi.core.validation import describe_in_both_languages
from ringi.core.values import canonical_json
from ringi.definitions.tools.direct_calls import refusing_writes
from ringi.definitions.tools.json_arguments import JsonArguments, JsonInput
from ringi.definitions.tools.tool import FOLLOWS, MAX_ENTITY_LENGTH, AnyTool
from ringi.wire.codes import call_error
from ringi.wire.text import Text
from ringi.wire.values import Json, JsonObject

MAX_MESSAGE_LENGTH = 2000
MAX_DECIMAL_EXPONENT = 100
MAX_KEY_LENGTH = 4096


@dataclass(frozen=True)
class Arguments:
    # Parsed from `canonical`, and never from the model's original text.
    model: BaseModel
    canonical: JsonObject
    # What a write acts on. Empty for a read.
    entity: str
    # The key of the effect that the call says it follows. It is in `canonical`, and not in `model`.
    follows: str | None = None

    @property
    def own(self) -> JsonObject:
        """The canonical arguments that the tool itself declares."""
        return {k: v for k, v in self.canonical.items() if not (self.follows and k == FOLLOWS)}

    @property
    def parsed(self) -> Any:
        """For a developer's code. Each use gets a copy, so none can change what the next sees."""
        return _readable(self.model)


def _readable(model: BaseModel) -> Any:
    return copy.deepcopy(model.arguments() if isinstance(model, JsonInput) else model)


def validate(tool: AnyTool, raw: Json) -> Arguments:
    """Raises ToolError. Strict whatever the model class says: no extra field, no coercion."""
    follows = None
    if tool.effect and tool.effect.again and isinstance(raw, dict):
        raw = dict(raw)
        follows = raw.pop(FOLLOWS, None)
        if not isinstance(follows, str | None) or len(follows or "") > MAX_KEY_LENGTH:
            message = f"{FOLLOWS} must be the key of an earlier effect, or be left out."
            raise ToolError(call_error("invalid_arguments"), message)
    try:
        with refusing_writes("A validator or an entity function"):
            written = _parse(tool, raw)
            canonical = canonical_of(written)
            stored = _read_back(tool, written, canonical)
            entity = tool.effect.entity_of(_readable(stored)) if tool.effect else ""
    except ValidationError as error:
        raise ToolError(
            call_error("invalid_arguments"), describe_in_both_languages(error)
        ) from None
    except ToolError as error:
        raise ToolError(error.code, words_of(error)) from None
    except Exception as error:
        message = f"The arguments could not be validated ({type(error).__name__})."
        raise ToolError(call_error("invalid_arguments"), message) from None
    if tool.effect and not (isinstance(entity, str) and 0 < len(entity) <= MAX_ENTITY_LENGTH):
        message = f"The entity must be a text of 1 to {MAX_ENTITY_LENGTH} characters."
        raise ToolError(call_error("invalid_arguments"), message)
    if follows:
        return Arguments(stored, canonical | {FOLLOWS: follows}, entity, follows)
    return Arguments(stored, canonical, entity)


def _parse(tool: AnyTool, raw: Json) -> BaseModel:
    model: type[BaseModel] = tool.input
    return model.model_validate_json(json.dumps(raw), strict=True, extra="forbid")


def canonical_of(parsed: BaseModel | JsonArguments) -> Json:
    if isinstance(parsed, JsonArguments):
        return plain({name: parsed[name] for name in parsed})
    return plain(parsed.model_dump(by_alias=True, round_trip=True))


def _read_back(tool: AnyTool, written: BaseModel, canonical: JsonObject) -> BaseModel:
    """Parse the canonical form again, and require it to equal what the model wrote.

    Checks, approvers and the tool all use that stored form, so it must mean the same.
    """
    with suppress(ValidationError):
        again = _parse(tool, canonical)
        if again == written and canonical_of(again) == canonical:
            return again
    raise ToolError(
        call_error("invalid_arguments"),
        f"{tool.input.__name__} changes when it is written as JSON and read again, so this call "
        "cannot be stored. Its developer must fix a secret, excluded or aliased field, a default "
        "or a validator.",
    )


def message_of(error: ToolError | UnknownOutcome) -> str:
    return _storable(error.message)


def words_of(error: ToolError) -> str | Text:
    """Its message, in both languages if it has both."""
    english = message_of(error)
    return Text(en=english, ja=_storable(error.message_ja)) if error.message_ja else english


def _storable(message: object) -> str:
    return str(message)[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()


def plain(value: Any) -> Json:
    """JSON in which values that compare equal are spelled alike."""
    match value:
        case dict():
            return to_jsonable_python({name: plain(item) for name, item in value.items()})
        case list() | tuple():
            return [plain(item) for item in value]
        case set() | frozenset():
            return sorted(map(plain, value), key=canonical_json)
        case Decimal():
            # Written out, 1e999999999 would fill the function's memory.
            if abs(value.adjusted()) > MAX_DECIMAL_EXPONENT:
                raise OverflowError("The exponent is out of range")
            digits = format(value or Decimal(0), "f")
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case datetime() if value.tzinfo:
            return to_jsonable_python(value.astimezone(UTC))
    return to_jsonable_python(value, inf_nan_mode="strings")
