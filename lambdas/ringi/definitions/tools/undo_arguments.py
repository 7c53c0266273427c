"""The arguments that a reversing tool takes from the effect that it undoes."""

from ringi.core.errors import DefinitionError
from ringi.definitions.tools.schema import input_schema, named_fields
from ringi.definitions.tools.tool import FOLLOWS, AnyTool
from ringi.wire.values import JsonObject


def undo_arguments(tool: AnyTool, arguments: JsonObject) -> JsonObject:
    """Those of a call's canonical `arguments` that the undo of `tool` also names."""
    assert tool.undo
    wanted = named_fields(input_schema(tool.undo))["properties"].keys()
    wanted -= {FOLLOWS} if tool.undo.effect and tool.undo.effect.again else set()
    return {name: value for name, value in arguments.items() if name in wanted}


def check_undo(tool: AnyTool) -> None:
    """Refuse at import an undo that could never be given its arguments."""
    if not tool.undo:
        return
    own = named_fields(input_schema(tool))["properties"]
    for name in named_fields(input_schema(tool.undo))["required"]:
        if name not in own:
            raise DefinitionError(
                f"{tool.undo.name} undoes {tool.name}, and so gets its arguments by name. "
                f"It needs {name!r}, and {tool.name} has only: {', '.join(own)}. "
                "Read anything else from call.original.result."
            )
