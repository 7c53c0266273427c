"""The route that asks for an effect to be undone."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field

from ringi.entrypoints.api.common import Body, IdempotencyKey, Wait, asking
from ringi.entrypoints.api.effects import EffectId
from ringi.entrypoints.api.runs import view_for
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS
from ringi.loop.requests.run_access import wait_for_run
from ringi.operations.undos import request_undo
from ringi.wire.runs import RunView

router = Router()


class UndoRequest(Body):
    reason: str | None = Field(
        default=None, max_length=MAX_REASON_CHARACTERS, description="An approver reads it."
    )


@router.post(
    "/v1/effects/<effect_id>/undo", summary="Undo an effect, as a run of one call", status_code=202
)
def undo(
    effect_id: EffectId, body: UndoRequest, wait: Wait = 0, key: IdempotencyKey = None
) -> RunView:
    deployment, caller = asking(router)
    made = request_undo(deployment, caller, effect_id, body.reason, key)
    run = wait_for_run(deployment, made.run, wait)
    return view_for(deployment, caller, run)
