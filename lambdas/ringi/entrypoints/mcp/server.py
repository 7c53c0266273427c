"""A toolbox as a server of the official SDK, which speaks each revision of the protocol."""

import json

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from ringi.core.errors import Invalid
from ringi.core.telemetry import log_error
from ringi.definitions.external.mcp_results import CONTENT
from ringi.entrypoints.mcp.answers import Answer
from ringi.entrypoints.mcp.calls import Calls
from ringi.entrypoints.mcp.listing import instructions, listed_tools, version_of
from ringi.wire.values import Json

_NO_ANSWER = (
    "Ringi could not answer, and the call may have been accepted all the same. Do not do it "
    "another way. Send the same call again: if the first was accepted, you will get its outcome."
)


def server_for(calls: Calls) -> Server:
    tools = listed_tools(calls.toolbox)

    async def list_tools(
        _: ServerRequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "The list has one page, so it takes no cursor.")
        return types.ListToolsResult(tools=list(tools.values()))

    async def call_tool(
        context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # The protocol puts it in `_meta`, and an instrumented HTTP client in a header.
        in_a_header = context.request.headers.get("traceparent") if context.request else None
        traceparent = (params.meta or {}).get("traceparent") or in_a_header
        # This blocks the event loop, which serves only this one request.
        try:
            return _result(calls.answer(params.name, params.arguments or {}, traceparent))
        except Invalid as refusal:
            raise MCPError(types.INVALID_PARAMS, refusal.detail, {"code": refusal.code}) from None
        except Exception as error:
            log_error("A request failed", error)
            raise MCPError(types.INTERNAL_ERROR, _NO_ANSWER) from None

    return Server(
        calls.toolbox.name,
        version=version_of(calls.toolbox),
        instructions=instructions(calls.toolbox),
        get_tool_input_schema=lambda name: tools[name].input_schema if name in tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(answer: Answer) -> types.CallToolResult:
    """Some clients show a model the text, and some the structured content. Each says it all."""
    told = {name: value for name, value in answer if value is not None}
    rest, resources = _apart_from_resources(answer.result)
    text = json.dumps(told | {"result": rest} if resources else told, ensure_ascii=False)
    return types.CallToolResult(
        content=[types.TextContent(text=text), *resources],
        structured_content=told,
        is_error=answer.is_error,
    )


def _apart_from_resources(result: Json) -> tuple[Json, list[types.EmbeddedResource]]:
    """A resource that another server embedded in its result is passed on as one."""
    if not (isinstance(result, dict) and isinstance(result.get(CONTENT), list)):
        return result, []
    others, resources = [], []
    for block in result[CONTENT]:
        try:
            resources.append(types.EmbeddedResource.model_validate(block))
        except ValidationError:
            others.append(block)
    rest = {name: value for name, value in result.items() if name != CONTENT}
    return rest | {CONTENT: others} if others else rest, resources
