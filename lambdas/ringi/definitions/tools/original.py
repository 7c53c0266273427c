"""What a reversing tool is told about the effect that it undoes."""

from ringi.wire.callers import Caller
from ringi.wire.values import Json, JsonObject, Value


class Original(Value):
    """It comes from the ledger, and never from the model or from whoever asked for the undo."""

    key: str
    # The key that the original tool handed to its downstream.
    idempotency_key: str
    # The user whose call made the effect. An operator may be the one who undoes it.
    caller: Caller
    arguments: JsonObject
    # As JSON. None if the effect is done and its result could not be kept.
    result: Json
