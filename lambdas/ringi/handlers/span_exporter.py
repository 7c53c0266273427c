"""Hears from the event bus that a run has ended, and exports its spans."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.handlers.deployment import current
from ringi.handlers.step_handler import step_handler
from ringi.operations.traces.export import export_run
from ringi.wire.values import JsonObject


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    export_run(current(), event["detail"]["tenant"], event["detail"]["run_id"])
    return {}
