"""The gate, and the step that leaves a task token behind to wait for people."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.telemetry import logger
from ringi.gate.procedures.waits import park_run
from ringi.handlers.deployment import current
from ringi.handlers.step_handler import step_handler
from ringi.loop.steps.gate_step import gate
from ringi.loop.steps.payloads import GateEvent
from ringi.wire.values import JsonObject


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    request = GateEvent.model_validate(event)
    logger.append_keys(run_id=request.run.rpartition("/")[2])
    if request.token is None:
        return gate(current(), request).model_dump()
    park_run(current(), request.run, request.token)
    return {}
