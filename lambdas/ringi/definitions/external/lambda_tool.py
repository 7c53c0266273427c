"""An existing Lambda function, as a tool."""

import base64
import functools
import json
import re
import typing
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, Unpack

from pydantic import BaseModel, PydanticUserError

from ringi.core.errors import DefinitionError, InvalidResult, Unavailable
from ringi.definitions.external.external_tool import (
    Declared,
    ExternalTool,
    external_tool_fields,
    timeout_of,
)
from ringi.definitions.field_checks import require_text
from ringi.definitions.tools.arguments import canonical_of
from ringi.definitions.tools.signatures import output_model
from ringi.definitions.tools.tool import Call
from ringi.wire.codes import call_error
from ringi.wire.values import Json

_FUNCTION = r"(arn:[a-z-]+:lambda:[a-z0-9-]+:\d{12}:function:)?[\w-]{1,64}(:[\w-]{1,128})?"
# Lambda answers with these before it runs anything.
_NEVER_RAN = (
    *("AccessDeniedException", "ExpiredTokenException", "UnrecognizedClientException"),
    *("ResourceNotFoundException", "ResourceConflictException", "TooManyRequestsException"),
    *("InvalidRequestContentException", "RequestTooLargeException"),
)
_LONGEST_INVOCATION = timedelta(minutes=15)


class FunctionFailed(Exception):
    """The function raised or timed out, perhaps after it had acted."""


def lambda_tool(
    name: str,
    description: str,
    *,
    function: str,
    input: type[BaseModel],
    output: Any = Any,
    **declared: Unpack[Declared],
) -> ExternalTool:
    """A tool that invokes `function`, a name or an ARN, with the arguments as its event."""
    require_text(function=function)
    if not re.fullmatch(_FUNCTION, function, re.ASCII):
        raise DefinitionError(f"Give {name} a Lambda function's name or ARN, not {function!r}.")
    seconds = timeout_of(declared).total_seconds()
    invoke = functools.partial(_invoke, function, seconds)
    fields = external_tool_fields(
        name, description, (input, _output_model(output)), invoke, **declared
    )
    if effect := fields["effect"]:
        # The function goes on after Ringi has stopped waiting for it.
        lands_within = max(effect.lands_within, _LONGEST_INVOCATION)
        fields["effect"] = replace(effect, lands_within=lands_within)
    return ExternalTool(**fields, lambda_function=function)


def _output_model(output: Any) -> type[BaseModel]:
    # Pydantic would take some other values, and fail only on the function's first result.
    is_hint = typing.get_origin(output) or type(output).__module__.startswith("typing")
    if is_hint or isinstance(output, type | None):
        with suppress(PydanticUserError):
            return output_model(output)
    raise DefinitionError(f"output takes a type that JSON can hold, not {output!r}.")


def _invoke(function: str, seconds: float, args: BaseModel, call: Call) -> Json:
    # Imported late, so that `import ringi` stays quick.
    from botocore.exceptions import ClientError, ConnectTimeoutError, EndpointConnectionError

    from ringi.core.aws import patient_client

    about = {"tenant": call.caller.tenant, "user": call.caller.user, "run_id": call.run_id}
    about |= {"traceparent": call.traceparent} if call.traceparent else {}
    context = {"custom": about | {"idempotency_key": call.idempotency_key}}
    try:
        response = patient_client("lambda", seconds).invoke(
            FunctionName=function,
            Payload=json.dumps(canonical_of(args)),
            ClientContext=base64.b64encode(json.dumps(context).encode()).decode(),
        )
    except (ConnectTimeoutError, EndpointConnectionError):
        raise Unavailable(
            call_error("function_unavailable"), "Lambda could not be reached."
        ) from None
    except ClientError as error:
        if (code := error.response["Error"]["Code"]) not in _NEVER_RAN:
            raise
        raise Unavailable(
            call_error("function_unavailable"), f"Lambda refused the call ({code})."
        ) from None
    if "FunctionError" in response:
        raise FunctionFailed
    payload = response["Payload"].read()
    try:
        return json.loads(payload)
    except (ValueError, RecursionError):
        raise InvalidResult("is not JSON") from None
