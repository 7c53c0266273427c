"""Runs every minute, and whenever an execution is stopped, times out or fails."""

import json
from contextlib import suppress

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.errors import Refused, TryAgain
from ringi.handlers.deployment import current
from ringi.handlers.step_handler import deadline_of, step_handler
from ringi.operations.reconciler import close_execution, reconcile
from ringi.operations.usage.recounts import catch_up
from ringi.wire.values import JsonObject

SPARE_SECONDS = 10


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    if event.get("source") == "aws.states":
        detail = event["detail"]
        # An input that names no run leaves none to close.
        with suppress(Refused):
            given = json.loads(detail.get("input") or "null")
            started = detail["startDate"] / 1000
            close_execution(current(), detail["executionArn"], started, given, detail["status"])
        return {}
    deadline = deadline_of(context) - SPARE_SECONDS
    if failures := reconcile(current(), deadline) + catch_up(current(), deadline):
        raise TryAgain(f"{failures} repairs failed")
    return {}
