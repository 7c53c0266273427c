"""A tool of a remote MCP server, over streamable HTTP."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Unpack

from ringi.core.errors import DefinitionError, PreconditionFailed, UnknownOutcome
from ringi.core.values import canonical_json
from ringi.definitions.external.external_tool import (
    Declared,
    ExternalTool,
    external_tool_fields,
    timeout_of,
)
from ringi.definitions.external.mcp_results import error_text, value_of
from ringi.definitions.external.mcp_server import Server
from ringi.definitions.external.pins import input_model, read_pins
from ringi.definitions.field_checks import given, require_function, require_text, require_type
from ringi.definitions.tools.arguments import canonical_of
from ringi.definitions.tools.keywords import listed_names
from ringi.definitions.tools.signatures import output_model
from ringi.definitions.tools.tool import TOOL_NAME, Call
from ringi.wire.addresses import is_private_url
from ringi.wire.codes import call_error
from ringi.wire.values import Json, JsonObject


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class McpTool(ExternalTool):
    # Its input's schema, as its server wrote it.
    pinned_schema: JsonObject

    @property
    def foreign_schema(self) -> JsonObject:
        return self.pinned_schema

    # Every MCP request is a POST, the handshake too, so its method says nothing of an effect.
    judges_its_requests: ClassVar = True

    @property
    def argument_names(self) -> list[str]:
        return listed_names(self.input.model_json_schema())


def mcp_tool(
    name: str,
    *,
    url: str,
    pins: Path,
    headers: Callable[[], Mapping[str, str]] = dict,
    alias: str | None = None,
    **declared: Unpack[Declared],
) -> ExternalTool:
    """The server's tool `name`, as `ringi pin` stored it in `pins`. The model sees `alias`."""
    require_text(name=name, url=url, **given(alias=alias))
    require_type(str | PathLike, "the path of a file", pins=pins)
    if not is_private_url(url):
        raise DefinitionError(f"The URL of {name} must begin with https://, and hold no password.")
    if not (pin := read_pins(Path(pins)).tools.get(name)):
        raise DefinitionError(f"{name} is not pinned. Run `ringi pin {url} {name} --to {pins}`.")
    if not (alias or re.fullmatch(TOOL_NAME, name)):
        raise DefinitionError(f"Give {name!r} an alias=, because Bedrock takes only {TOOL_NAME}.")
    if not callable(headers):
        raise DefinitionError("headers takes a function, so that no secret stands in the code.")
    require_function((), headers=headers)
    server = Server(url, headers, timeout_of(declared).total_seconds())
    # The SDK copies such arguments into HTTP headers, once it has seen the tool listed.
    list_first = '"x-mcp-header"' in canonical_json(pin.input_schema)

    async def verify() -> None:
        if (await server.tools()).get(name) != pin:
            message = "The tool has changed or gone since it was reviewed. It did not run."
            raise PreconditionFailed(call_error("schema_changed"), message)

    async def invoke(args: Any, call: Call) -> Json:
        about = {"tenant": call.caller.tenant, "user": call.caller.user, "run_id": call.run_id}
        meta: JsonObject = {"ringi/call": about | {"idempotency_key": call.idempotency_key}}
        meta |= {"traceparent": call.traceparent} if call.traceparent else {}
        result = await server.call(name, canonical_of(args), meta, list_first=list_first)
        if result.get("isError"):
            raise UnknownOutcome("remote_error", error_text(result), is_outage=False)
        return value_of(result, pin.output_schema)

    models = (input_model(name, pin), output_model(Any))
    fields = external_tool_fields(
        alias or name, pin.description.strip() or name, models, invoke, verify, **declared
    )
    return McpTool(**fields, pinned_schema=pin.input_schema)
