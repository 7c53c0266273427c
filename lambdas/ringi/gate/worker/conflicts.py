"""The conflict results, for a call that an earlier effect blocks and that is no repeat of it."""

from contextlib import suppress

from ringi.core.errors import ToolError
from ringi.core.identity import same_person
from ringi.core.values import canonical_json
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool, Effect
from ringi.gate.calls.results import Result, unsuccessful
from ringi.gate.ledger.entry import Entry
from ringi.wire.callers import Caller


def of_key(holder: Entry, caller: Caller, effect: Effect, digests: set[str]) -> Result | None:
    """The conflict with the entry under the same key, or None if the call may replay its result."""
    # Compare callers first, so that nobody can learn another user's arguments by guessing.
    if not (effect.shared_result or same_person(holder.caller, caller)):
        return _conflict(holder, "by another user").but(key=str(holder.effect))
    if holder.arguments_digest not in digests:
        return _conflict(holder, "with other arguments").but(key=str(holder.effect))
    return None


def of_spelling(holder: Entry, caller: Caller, tool: AnyTool) -> Result:
    if not same_person(holder.caller, caller):
        return _conflict(holder, "by another user")
    how = "under another spelling"
    # Its arguments may have been erased, or may not fit today's tool.
    with suppress(ToolError):
        how = f"under the spelling {canonical_json(validate(tool, holder.arguments).entity)}"
    return _conflict(holder, how).but(key=str(holder.effect))


def _conflict(holder: Entry, how: str) -> Result:
    what = "was already done" if holder.settled else "was already started, with an unknown outcome,"
    what = "was already started, and is under way," if holder.state == "accepted" else what
    message = f"This operation {what} {how}. This call did not run."
    return unsuccessful("conflict", "conflict", message)
