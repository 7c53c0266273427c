"""A next step for an id that names nothing."""

import functools
import re
from collections.abc import Callable
from typing import Any, Literal

from ringi_cli.commands.options import stage_flag
from ringi_cli.errors import ApiError

Kind = Literal["run", "approval", "effect", "procedure"]
Command = Callable[..., None]

_ID = re.compile(r"(?P<run>[0-9a-f]{32})(?P<call>-\d+-\d+)?")


def explained(kind: Kind, parameter: str) -> Callable[[Command], Command]:
    """For a command whose `parameter` names a `kind`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            try:
                command(**given)
            except ApiError as error:
                if error.code != "not_found":
                    raise
                advice = _advice(kind, given[parameter], stage_flag(given["stage"]))
                raise ApiError(f"{error} {advice}", error.status, error.code) from error

        return run

    return decorate


def _advice(kind: Kind, typed: str, stage: str) -> str:
    found = _ID.fullmatch(typed)
    if kind == "procedure":
        return f"Try `ringi procedures list{stage}`."
    if found and found["call"]:
        if kind == "run":
            return f"That is an approval's id: try `ringi runs show {found['run']}{stage}`."
        return f"Try `ringi approvals list{stage}`."
    if found and kind != "run":
        return f"That looks like a run's id: `ringi runs show {typed}{stage}` names its {kind}s."
    listing = f"Try `ringi {kind}s list{stage}`."
    if kind == "effect":
        waiting = f"`ringi approvals list{stage}`"
        return f"{listing} A call that waits in {waiting} has not run yet, and so has none."
    return listing
