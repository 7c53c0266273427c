"""Read a tool's input and output types from its function's signature."""

import functools
import inspect
import operator
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, PydanticUserError, RootModel, create_model

from ringi.core.errors import DefinitionError
from ringi.definitions.tools.later import Accepted

# A field with one of these names would read as something other than its value.
_PYDANTICS_OWN = ("model_config", "model_extra", "model_fields_set")


@dataclass(frozen=True)
class Signature:
    input: type[BaseModel]
    output: type[BaseModel]
    # Takes the validated input and the call, however the function itself takes them.
    function: Callable[[Any, Any], Any]
    # Takes the function's own parameters, or else `(args, call)` as a check receives them.
    direct: Callable[..., Any]
    may_accept: bool


def is_model(kind: object) -> bool:
    return isinstance(kind, type) and not typing.get_origin(kind) and issubclass(kind, BaseModel)


def output_model(kind: Any) -> type[BaseModel]:
    root: Any = RootModel
    model: type[BaseModel] = kind if is_model(kind) else root[kind]
    return model


def _final_result(returns: Any) -> tuple[Any, bool]:
    """The type of the result once the work is finished, and whether it may be `Accepted` first."""
    is_union = typing.get_origin(returns) in (typing.Union, types.UnionType)
    members = typing.get_args(returns) if is_union else (returns,)
    if Accepted not in members:
        return returns, False
    others = tuple(each for each in members if each is not Accepted)
    return functools.reduce(operator.or_, others) if others else Any, True


def read_signature(function: Callable[..., Any], call_type: type) -> Signature:
    """A lone pydantic parameter is the whole input. Otherwise each parameter is one field."""
    name = function.__name__
    try:
        # From Python 3.14, both evaluate the annotations.
        parameters = dict(inspect.signature(function).parameters)
        hints = typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        raise DefinitionError(f"Define the types of {name} above it: {error}.") from None
    if "return" not in hints:
        raise DefinitionError(f"Give {name} a return type, such as `-> str` or a pydantic model.")
    for each in parameters.values():
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise DefinitionError(f"Give {name} only named parameters, in place of {each}.")
        if each.name not in hints:
            raise DefinitionError(f"Give the parameter {each.name} of {name} a type.")
    calls = [each for each in parameters if hints[each] is call_type]
    fields = [each for each in parameters if each not in calls]
    whole = len(fields) == 1 and is_model(hints[fields[0]])
    for field in hints[fields[0]].model_fields if whole else fields:
        if field.startswith("_") or field in _PYDANTICS_OWN:
            raise DefinitionError(f"Rename {field} in {name}: pydantic keeps that name for itself.")

    def spread(args: BaseModel, call: Any) -> Any:
        given = {fields[0]: args} if whole else {each: getattr(args, each) for each in fields}
        return function(**given, **dict.fromkeys(calls, call))

    def direct(*given: Any, **named: Any) -> Any:
        pair = dict(zip(("args", "call"), given, strict=False)) | named
        if len(given) + len(named) == 2 and pair.keys() == {"args", "call"}:
            args = pair["args"]
            if isinstance(args, BaseModel) and (whole or all(hasattr(args, f) for f in fields)):
                return spread(args, pair["call"])
        return function(*given, **named)

    spread.__module__ = function.__module__
    defined: dict[str, Any] = {
        each: (
            hints[each],
            ... if (default := parameters[each].default) is inspect.Parameter.empty else default,
        )
        for each in fields
    }
    try:
        model = hints[fields[0]] if whole else create_model(name, **defined)
        result, may_accept = _final_result(hints["return"])
        return Signature(model, output_model(result), spread, direct, may_accept)
    except (PydanticUserError, NameError, ValueError) as error:
        cause = str(error).partition(". ")[0]
        raise DefinitionError(
            f"Give {name} only names and types that JSON can hold. {cause}."
        ) from None
