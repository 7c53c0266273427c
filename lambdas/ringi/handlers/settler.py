"""The function behind each `grant_settle`. Its environment says what it may settle."""

import os

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.entrypoints.webhooks import SETTLER_VARIABLE, serve_settlement
from ringi.handlers.deployment import current
from ringi.handlers.step_handler import step_handler
from ringi.operations.settlements import Settler
from ringi.wire.values import JsonObject


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    settler = Settler.model_validate_json(os.environ[SETTLER_VARIABLE])
    return serve_settlement(current(), settler, event)
