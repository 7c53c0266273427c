"""Recognise a write that the ledger stored with its arguments in another form.

A deployment may have added or removed an argument since, and release 0.1.0 did not fill in an MCP
schema's defaults. The same call then has another digest. Taken for a new one, it would do a
repeatable effect twice.
"""

from contextlib import suppress

from ringi.core.errors import ToolError
from ringi.definitions.tools.arguments import Arguments, plain, validate
from ringi.definitions.tools.json_arguments import JsonInput
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.ledger.entities import hashed
from ringi.gate.ledger.mcp_defaults import shorter_forms
from ringi.gate.ledger.places import Place
from ringi.wire.values import JsonObject


def digests_of(args: Arguments, tool: AnyTool, place: Place) -> set[str]:
    """Every digest under which an entry of `place` may hold these arguments."""
    secret = place.form.secret
    own = hashed(args.own, secret)
    # These need no stored arguments, so they also match an entry that has been erased.
    digests = {own, *(hashed(plain(form.root), secret) for form in shorter_forms(args))}
    for entry in place.history.held:
        if entry.arguments_digest in digests or entry.tool != tool.name or entry.is_erased:
            continue
        if hashed(_today(tool, entry.arguments), secret) == own:
            digests.add(entry.arguments_digest)
    return digests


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
