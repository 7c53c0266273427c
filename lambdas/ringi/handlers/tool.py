"""Every tool's function. Its environment says which tool it is."""

import os

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.leftovers import process_is_unfit, serving_one_call
from ringi.core.settings import TOOL_VARIABLE
from ringi.core.telemetry import logger
from ringi.gate.calls.tool_requests import CallRequest, DraftRequest, SettleRequest
from ringi.gate.worker.check import check_draft
from ringi.gate.worker.deliveries import serve_call, settle_effect
from ringi.handlers.deployment import current
from ringi.handlers.step_handler import deadline_of, step_handler
from ringi.wire.values import JsonObject


@step_handler
@serving_one_call()
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    deployment, deadline = current(), deadline_of(context)
    if not (tool := deployment.catalog.tool(os.environ[TOOL_VARIABLE])):
        return {}
    # The check of an edit has to return its answer, so it cannot exit. The next invocation does.
    if process_is_unfit():
        os._exit(1)
    if event.get("phase") == "draft":
        return check_draft(deployment, tool, DraftRequest.model_validate(event)).model_dump()
    try:
        if event.get("phase") == "settle":
            settle_effect(deployment, tool, SettleRequest.model_validate(event), deadline)
        else:
            request = CallRequest.model_validate(event)
            logger.append_keys(run_id=request.call.run_id)
            serve_call(deployment, tool, request, deadline)
    finally:
        # Exiting is the only way to keep Lambda from using a process again. The outcome is stored
        # by now, and the state machine's next delivery finds it.
        if process_is_unfit():
            os._exit(1)
    return {}
