"""What the model can reply, and the helpers that build it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .conversation import Json
from .errors import HTTP_STATUS, STREAM_ERRORS, Refusal
from .signatures import MARK

_SCRIPTED_FAILURE = "The offline stand-in model was scripted to fail."


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Json, ...] = ()
    stop_reason: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    delay: float = 0
    pace: float = 0
    error: Refusal | None = None
    midstream: bool = False

    def content(self) -> list[Json]:
        """The blocks, with a fresh id for each call that has none."""
        return [
            {"toolUse": {"toolUseId": f"tooluse_{secrets.token_hex(11)}", **block["toolUse"]}}
            if "toolUse" in block
            else block
            for block in self.blocks
        ]


@dataclass(frozen=True)
class Attempts:
    replies: tuple["Scripted", ...]


Part: TypeAlias = Reply | Json | str
Scripted: TypeAlias = Part | Attempts | Callable[[Json], "Scripted"]


def say(text: str) -> Reply:
    return Reply(({"text": text},))


def think(text: str) -> Reply:
    """Reasoning, which the stand-in signs for the conversation so far."""
    return Reply(({"reasoningContent": {"reasoningText": {"text": text, "signature": MARK}}},))


def call(name: str, /, *, toolUseId: str | None = None, **arguments: Any) -> Reply:
    """A tool call. Unless `toolUseId` is given, it has a fresh id each time that it is sent."""
    given = {} if toolUseId is None else {"toolUseId": toolUseId}
    return Reply(({"toolUse": {**given, "name": name, "input": arguments}},))


def reply(
    *parts: Part,
    stop_reason: str | None = None,
    usage: dict[str, int] | None = None,
    delay: float = 0,
    pace: float = 0,
) -> Reply:
    """Joins texts, calls and raw content blocks.

    `usage` replaces the counts that it names. `delay` is the seconds before the first byte, and
    `pace` the seconds between the events of a stream.
    """
    return Reply(_blocks(parts), stop_reason, usage or {}, delay, pace)


def fail(error_type: str, message: str = _SCRIPTED_FAILURE) -> Reply:
    """An HTTP error, such as "ThrottlingException"."""
    return Reply(error=_error(error_type, message, tuple(HTTP_STATUS)))


def fail_midstream(error_type: str, *parts: Part) -> Reply:
    """Streams the parts, then fails. Converse, which has no stream, gets an HTTP error."""
    return Reply(
        _blocks(parts), error=_error(error_type, _SCRIPTED_FAILURE, STREAM_ERRORS), midstream=True
    )


def attempts(first: Scripted, *later: Scripted) -> Attempts:
    """Successive requests for one step get successive replies; the last one repeats."""
    return Attempts((first, *later))


def resolve(scripted: Scripted, request: Json, attempt: int) -> Reply:
    if isinstance(scripted, Attempts):
        index = min(attempt, len(scripted.replies) - 1)
        return resolve(scripted.replies[index], request, attempt - index)
    if callable(scripted):
        return resolve(scripted(request), request, attempt)
    return scripted if isinstance(scripted, Reply) else reply(scripted)


def _blocks(parts: tuple[Part, ...]) -> tuple[Json, ...]:
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, str):
            blocks.append({"text": part})
        elif isinstance(part, dict):
            blocks.append(part)
        elif isinstance(part, Reply) and not part.error:
            blocks += part.blocks
        else:
            raise TypeError(f"A reply is made of texts, calls and content blocks, not {part!r}.")
    return tuple(blocks)


def _error(error_type: str, message: str, known: tuple[str, ...]) -> Refusal:
    for name in known:
        if name.lower() == error_type.lower():
            return Refusal(message, name)
    raise ValueError(f"{error_type} is not one of {', '.join(known)}.")
