"""What a call to a toolbox may hold, and who may make it."""

from pydantic import ConfigDict, Field

from ringi.core.errors import Forbidden, Invalid, ToolError
from ringi.core.values import canonical_json, is_plain_json
from ringi.definitions.agents import Agent, allowed_tools
from ringi.definitions.doctor import DOCTOR
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS
from ringi.gate.runs.executions import RunServices
from ringi.loop.requests.run_request import Reference
from ringi.loop.requests.start import require_admitted
from ringi.wire.callers import Caller
from ringi.wire.text import Text
from ringi.wire.values import JsonObject, Value

MAX_ARGUMENT_BYTES = 256_000


class ToolboxCall(Value):
    model_config = ConfigDict(extra="forbid")

    toolbox: str = Field(max_length=64)
    tool: str = Field(max_length=64)
    arguments: JsonObject = {}
    reason: str | None = Field(
        default=None,
        max_length=MAX_REASON_CHARACTERS,
        description="Why the call is made. An approver reads it, and nothing verifies it.",
    )
    # Your own id for the request. The run and its notifications carry it.
    reference: Reference | None = None


def toolbox_for(deployment: RunServices, caller: Caller, name: str) -> Agent:
    """The toolbox, if this caller may call it."""
    if caller.toolbox not in (None, name):
        raise Forbidden("not_permitted", f"This token reaches only the toolbox {caller.toolbox}.")
    known = deployment.catalog.toolboxes
    if name not in known:
        names = ", ".join(each for each in known if each != DOCTOR)
        detail = f"There is no toolbox {name!r}. The toolboxes are: {names or 'none'}."
        raise Invalid("unknown_toolbox", detail)
    require_admitted(deployment, caller, known[name])
    return known[name]


def tool_for(deployment: RunServices, caller: Caller, request: ToolboxCall) -> AnyTool:
    """The tool, if the request is one that can be stored and judged."""
    tools = allowed_tools(toolbox_for(deployment, caller, request.toolbox))
    if request.tool not in tools:
        detail = f"{request.toolbox} has no tool {request.tool!r}. Try: {', '.join(tools)}."
        raise Invalid("unknown_tool", detail)
    if not is_plain_json([request.arguments, request.reason]):
        detail = "The call nests too deeply, or holds NaN or half of a surrogate pair."
        raise Invalid("invalid_request", detail)
    if len(canonical_json(request.arguments).encode()) > MAX_ARGUMENT_BYTES:
        raise Invalid("too_large", f"The arguments can take up to {MAX_ARGUMENT_BYTES:,} bytes.")
    return tools[request.tool]


def why_unfit(deployment: RunServices, caller: Caller, request: ToolboxCall) -> Text | None:
    """What is wrong with the arguments, for a way in that must know before it makes a run."""
    try:
        validate(tool_for(deployment, caller, request), request.arguments)
    except ToolError as error:
        return Text.of(error.message, error.message_ja)
    return None
