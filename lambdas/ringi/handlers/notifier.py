"""Reads the audit stream, tells people and back ends, and keeps the totals of usage."""

import os

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.settings import NOTIFICATIONS_VARIABLE, NotificationWiring
from ringi.handlers.deployment import current
from ringi.handlers.step_handler import step_handler
from ringi.operations.notifications.publisher import publish_stream, tell_people
from ringi.operations.usage.stream import count_stream
from ringi.wire.values import JsonObject


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    wiring = NotificationWiring.model_validate_json(os.environ[NOTIFICATIONS_VARIABLE])
    if "Records" in event:
        runs = publish_stream(current(), wiring, event["Records"])
        # DynamoDB advises two readers of a stream at most, and the sealer is the other.
        count_stream(current(), event["Records"], runs)
    else:
        tell_people(wiring, event["detail"])
    return {}
