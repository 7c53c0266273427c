"""Convert what a tool or a lookup returned into plain JSON, or refuse it."""

import dataclasses
import inspect
import itertools
import json
import math
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from ringi.core.errors import InvalidResult, ToolError
from ringi.core.event_loop import resolved
from ringi.core.telemetry import log_error
from ringi.core.values import MAX_DEPTH, is_plain_json
from ringi.definitions.tools.later import Accepted, Failed
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.tool_code.failures import Failure
from ringi.wire.codes import CallError, call_error
from ringi.wire.values import Json

MAX_RESULT_BYTES = 10 * 1024 * 1024
# An item takes at least two bytes of JSON, so no more than this can be in a result.
MAX_ITEMS = MAX_RESULT_BYTES // 2

_SCALARS = (str, int, float, bool, type(None))


class EndlessResult(Exception):
    """An iterator gave more than any result can hold, and was not read to its end."""


class _Rewinding(Iterator[Any]):
    """An iterator that starts again after its end, since a result is read more than once."""

    def __init__(self, items: list[Any]) -> None:
        self._items, self._rest = items, iter(items)

    def __next__(self) -> Any:
        try:
            return next(self._rest)
        except StopIteration:
            self._rest = iter(self._items)
            raise


def finished(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Evaluate every lazy part of a value: awaitables, futures and iterators.

    A tool that returns a generator has done none of its work until the generator is read.
    """
    # A value that nests too deep, or holds itself, is refused later.
    if type(value) in _SCALARS or len(within) > MAX_DEPTH or id(value) in within:
        return value
    within = (*within, id(value))
    if inspect.isawaitable(value):
        return finished(resolved(value), within)
    if isinstance(value, Future):
        return finished(value.result(), within)
    if isinstance(value, AsyncIterator):
        value = iter(resolved(_collected(value)))
    if isinstance(value, Iterator):
        value = list(itertools.islice(value, MAX_ITEMS + 1))
        if len(value) > MAX_ITEMS:
            raise EndlessResult
    if not (changed := _finished_parts(value, within)):
        return value
    if isinstance(value, list | tuple):
        return [changed.get(place, item) for place, item in enumerate(value)]
    if isinstance(value, dict):
        return value | changed
    # Change the object in place, because its iterators are used up. It may be a frozen model or
    # dataclass, so bypass its `__setattr__`.
    for name, item in changed.items():
        # Pydantic writes a model's field of the type Iterable only from an iterator.
        is_lazy = isinstance(value, BaseModel) and isinstance(getattr(value, name), Iterator)
        object.__setattr__(value, name, _Rewinding(item) if is_lazy else item)
    return value


def _finished_parts(value: Any, within: tuple[int, ...]) -> dict[Any, Any]:
    """Return only the parts that were lazy, so that a large, plain result is not copied."""
    parts: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, list | tuple):
        parts = enumerate(value)
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, BaseModel):
        parts = vars(value).items()
    elif dataclasses.is_dataclass(value):
        parts = ((each.name, getattr(value, each.name)) for each in dataclasses.fields(value))
    return {name: done for name, part in parts if (done := finished(part, within)) is not part}


async def _collected(items: AsyncIterator[Any]) -> list[Any]:
    collected = []
    async for item in items:
        collected.append(item)
        if len(collected) > MAX_ITEMS:
            break
    return collected


def output_of(tool: AnyTool, run: Callable[[], Any]) -> Json | Failure:
    try:
        return validated_output(tool, run())
    except InvalidResult as error:
        return _refused(str(error))


def validated_output(tool: AnyTool, returned: Any) -> Json | Failure:
    """The result as plain JSON, a write's `Accepted`, or a Failure if it is invalid.

    An error from a lazy part is raised, because the tool's work is then unfinished.
    """
    declared = TypeAdapter(tool.output)
    returned = finished(returned)
    # Whatever the return type says, neither may be taken for the result of a write that is done.
    if tool.effect and isinstance(returned, Accepted):
        return returned
    if isinstance(returned, Failed):
        raise ToolError(call_error("not_performed"), returned.message)
    try:
        valid = declared.validate_python(returned)
    except Exception as error:
        problems = error.errors() if isinstance(error, ValidationError) else []
        if any(problem["type"] == "iteration_error" for problem in problems):
            raise
        return _mismatched(error)
    # Pydantic makes a field of the type Iterable lazy again.
    valid = finished(valid)
    try:
        # Serialise by the declared type, so that a subclass's extra fields do not reach the model.
        written = declared.dump_json(valid, warnings="error")
        if len(written) > MAX_RESULT_BYTES:
            return _refused(f"is over {MAX_RESULT_BYTES // 2**20} MB", "result_too_large")
        # Pydantic writes NaN and infinity as null, which would pass for "no value".
        if re.search(b'null|"None"', written) and _holds_nan(declared.dump_python(valid)):
            return _refused("holds NaN or infinity, which JSON cannot")
        value = json.loads(written, object_pairs_hook=_with_distinct_keys)
    except Exception as error:
        return _mismatched(error)
    return value if is_plain_json(value) else _refused(f"nests over {MAX_DEPTH} deep, or holds NaN")


def _with_distinct_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("Two keys, such as 1 and '1', are the same in JSON")
    return value


def _mismatched(error: Exception) -> Failure:
    log_error("A tool's result is invalid", error)
    message = "The tool's result did not match its declared type."
    return Failure(code="invalid_result", message=message, boundary="tool")


def _refused(fault: str, code: CallError = "invalid_result") -> Failure:
    message = f"The tool's result {fault}."
    return Failure(code=code, message=message, boundary="tool", unhealthy=False)


def _holds_nan(value: Any) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, dict):
        return any(map(_holds_nan, value.items()))
    is_collection = isinstance(value, list | tuple | set | frozenset | deque | Iterator)
    return is_collection and any(map(_holds_nan, value))
