"""Recognise a write that the ledger stored before a deployment added or removed an argument.

The same call then has another digest. Taken for a new one, it would do a repeatable effect twice.
"""

from contextlib import suppress

from ringi.core.errors import ToolError
from ringi.definitions.tools.arguments import Arguments, validate
from ringi.definitions.tools.json_arguments import JsonInput
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.ledger.rules import EntityHistory
from ringi.wire.values import JsonObject


def digest_under_earlier_input(
    history: EntityHistory, tool: AnyTool, args: Arguments
) -> str | None:
    """The digest of the latest effect whose arguments, as today's tool reads them, are these."""
    for entry in reversed(history.held):
        if entry.arguments == args.own:
            return None
        if (
            entry.tool == tool.name
            and entry.arguments
            and _today(tool, entry.arguments) == args.own
        ):
            return entry.arguments_digest
    return None


def _today(tool: AnyTool, stored: JsonObject) -> JsonObject | None:
    """With new defaults filled in and removed arguments dropped. None if they no longer fit."""
    # An outside tool's schema may take any argument, so none of them is known to be removed.
    if not issubclass(tool.input, JsonInput):
        fields = tool.input.model_fields.items()
        names = {each.serialization_alias or name for name, each in fields}
        stored = {name: value for name, value in stored.items() if name in names}
    with suppress(ToolError):
        return validate(tool, stored).own
    return None
