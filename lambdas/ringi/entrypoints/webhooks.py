"""Take a settlement from the user's own function, which `Ringi.grant_settle` has allowed to."""

from pydantic import ValidationError

from ringi.core.errors import Invalid, Refused
from ringi.core.validation import describe
from ringi.core.values import is_plain_json
from ringi.gate.runs.executions import RunServices
from ringi.operations.settlements import Settlement, Settler, settle
from ringi.wire.values import Json, JsonObject

SETTLER_VARIABLE = "RINGI_SETTLER"
# Set on the user's function: the function to invoke.
FUNCTION_VARIABLE = "RINGI_SETTLE_FUNCTION"


def serve_settlement(deployment: RunServices, settler: Settler, event: Json) -> JsonObject:
    """Answers as the API does, with the HTTP status beside the body's fields."""
    try:
        return {"status": 200} | settle(deployment, settler, _parsed(event)).model_dump()
    except Refused as refusal:
        return {"status": refusal.status, "code": refusal.code, "detail": refusal.detail}


def _parsed(event: Json) -> Settlement:
    if not is_plain_json(event):
        detail = "The settlement nests too deeply, or holds NaN or half of a surrogate pair."
        raise Invalid("invalid_request", detail)
    try:
        return Settlement.model_validate(event)
    except ValidationError as error:
        raise Invalid("invalid_request", f"{describe(error)}.") from None
