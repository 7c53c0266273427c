"""The route that calls a toolbox's tool."""

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.identity import is_operator
from ringi.entrypoints.api.common import IdempotencyKey, Traceparent, Wait, asking
from ringi.entrypoints.api.runs import run_view
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.run_access import wait_for_run
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import make_call
from ringi.wire.runs import RunView

router = Router()


@router.post("/v1/calls", summary="Call a toolbox's tool, as a run of one call", status_code=202)
def create_call(
    request: ToolboxCall,
    wait: Wait = 0,
    key: IdempotencyKey = None,
    traceparent: Traceparent = None,
) -> RunView:
    deployment, caller = asking(router)
    made = make_call(deployment, caller, request, key, traceparent=traceparent)
    run = wait_for_run(deployment, made.run, wait)
    turn = made.turn or read_turn(deployment.store, run)
    return run_view(run, turn, for_operator=is_operator(caller))
