"""The API: every route, behind the caller that API Gateway's authorizer verified."""

import json
import os

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.errors import BadRequest, Refused
from ringi.core.identity import caller_of_request
from ringi.core.values import is_plain_json
from ringi.entrypoints.api import (
    agent_tokens,
    agents,
    approvals,
    audit,
    batch_decisions,
    calls,
    deputies,
    effect_report,
    effects,
    erasures,
    events,
    inbox,
    memories,
    policies,
    procedures,
    runs,
    sessions,
    settlements,
    traces,
    undos,
    usage,
)
from ringi.entrypoints.api.agent_routes import require_in_reach
from ringi.entrypoints.api.filters import known_filters_only
from ringi.entrypoints.api.openapi import document_of
from ringi.entrypoints.api.problems import problem
from ringi.entrypoints.paths import path_in_api
from ringi.entrypoints.sign_outs import CONSOLE_CLIENT_VARIABLE, refuse_if_signed_out
from ringi.entrypoints.utf8 import REPLACEMENT, NotUtf8, body_of, require_utf8_address
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.callers import ON_BEHALF_OF
from ringi.wire.values import JsonObject

app = APIGatewayRestResolver(enable_validation=True)
for routes in (
    runs,
    calls,
    events,
    sessions,
    memories,
    erasures,
    traces,
    audit,
    inbox,
    approvals,
    deputies,
    batch_decisions,
    effects,
    undos,
    settlements,
    procedures,
    policies,
    agents,
    agent_tokens,
    usage,
    effect_report,
):
    app.include_router(routes.router)
app.exception_handler([Exception, RequestValidationError])(problem)
app.not_found(problem)
app.use([known_filters_only])


@app.get("/openapi.json", include_in_schema=False)
def openapi() -> Response[str]:
    return Response(200, "application/json", json.dumps(document_of(app)))


def respond(deployment: GateServices, event: JsonObject, context: LambdaContext) -> JsonObject:
    try:
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        authorizer = event["requestContext"].get("authorizer") or {}
        customer = headers.get(ON_BEHALF_OF.lower())
        asker: JsonObject
        if (event["httpMethod"], path_in_api(event).rstrip("/")) == ("POST", settlements.PATH):
            asker = {"settler": settlements.settler_of_request(authorizer, deployment.options)}
        else:
            asker = {"caller": caller_of_request(authorizer, customer, deployment.options)}
            require_in_reach(asker["caller"], event["httpMethod"], path_in_api(event))
        refuse_if_signed_out(deployment.store, authorizer, os.getenv(CONSOLE_CLIENT_VARIABLE, ""))
        _require_readable_headers(headers)
        require_utf8_address(event)
        event = _as_json_request(event)
    except Refused as refusal:
        refused = problem(refusal)
        return {"statusCode": refused.status_code, "headers": refused.headers, "body": refused.body}
    app.append_context(deployment=deployment, **asker)
    return app.resolve(event | {"path": path_in_api(event)}, context)


def _require_readable_headers(headers: dict[str, str]) -> None:
    """Garbled, two customers' names or two requests' keys could come out the same."""
    if not headers.get(ON_BEHALF_OF.lower(), "").isascii():
        detail = f"The header {ON_BEHALF_OF} must be percent-encoded UTF-8."
        raise BadRequest("not_utf8", detail)
    if REPLACEMENT in headers.get("idempotency-key", ""):
        raise NotUtf8("The header Idempotency-Key")


def _as_json_request(event: JsonObject) -> JsonObject:
    """A body is JSON whatever its label says, since `curl -d` calls it a form."""
    body = body_of(event) or "{}"
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadRequest("malformed_json", f"The body is not valid JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise BadRequest("malformed_json", "The body must be a JSON object.")
    if not is_plain_json(parsed):
        detail = "The JSON body nests too deeply, or holds NaN or half of a surrogate pair."
        raise BadRequest("malformed_json", detail)
    headers = {
        field: {k: v for k, v in (event.get(field) or {}).items() if k.lower() != "content-type"}
        for field in ("headers", "multiValueHeaders")
    }
    return event | headers | {"body": body, "isBase64Encoded": False}
