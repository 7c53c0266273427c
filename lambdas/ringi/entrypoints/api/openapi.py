"""The API's OpenAPI document."""

import json

from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.event_handler.openapi.models import HTTPBearer

from ringi.entrypoints.api.route_groups import GROUPS, group_of
from ringi.wire.values import JsonObject

_PROBLEM = {
    "type": "object",
    "required": ["type", "title", "status", "code", "detail"],
    "properties": {
        "type": {"type": "string"},
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "code": {"type": "string", "description": "Stable, for a program to act on."},
        "detail": {"type": "string", "description": "The cause, for a person."},
    },
}
_REFUSAL = {
    "description": "An RFC 9457 problem",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def document_of(app: APIGatewayRestResolver) -> JsonObject:
    """Powertools describes its own validation errors, which Ringi answers as problems instead."""
    document: JsonObject = json.loads(
        app.get_openapi_json_schema(
            title="Ringi",
            version="1",
            security_schemes={"idToken": HTTPBearer(bearerFormat="JWT")},
            security=[{"idToken": []}],
        )
    )
    document["tags"] = [{"name": each.name, "description": each.description} for each in GROUPS]
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["tags"] = [group_of(path)]
            successes = {code: each for code, each in operation["responses"].items() if code < "3"}
            operation["responses"] = successes | {"4XX": _REFUSAL, "5XX": _REFUSAL}
    schemas = document["components"]["schemas"]
    for name in ("HTTPValidationError", "ResponseValidationError", "ValidationError"):
        schemas.pop(name, None)
    schemas["Problem"] = _PROBLEM
    # Paths are relative to wherever this document was read from, stage and all.
    return document | {"servers": [{"url": "."}]}
