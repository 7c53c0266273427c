"""The page on which a requester or an operator asks for an effect to be undone."""

import uuid

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import Conflicting, Refused
from ringi.entrypoints.api.effects import effect_view
from ringi.entrypoints.api.undos import UndoRequest
from ringi.entrypoints.console.pages.toolboxes import WAIT_SECONDS
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.undos import undo_of
from ringi.loop.requests.run_access import wait_for_run
from ringi.operations.undos import get_original, request_undo

router = Router()


def _form(visit: Visit, effect_id: str, refusal: Refused | None = None) -> Html:
    original = get_original(*visit.asking, effect_id)
    try:
        undo = undo_of(visit.deployment, original)
    except Conflicting as why_not:
        undo, refusal = None, why_not
    effect = effect_view(original)
    return page(visit, "undo.html", refusal, effect=effect, undo=undo, nonce=uuid.uuid4().hex)


@router.get("/effects/<effect_id>/undo")
def form(effect_id: str) -> Html:
    return _form(visit_of(router), effect_id)


@router.post("/effects/<effect_id>/undo")
def undo(effect_id: str) -> Html:
    visit = visit_of(router)
    try:
        reason = parsed(UndoRequest, visit.form).reason
        # Sending one form twice makes one request.
        made = request_undo(*visit.asking, effect_id, reason, visit.form.get("nonce"))
    except Refused as refusal:
        return _form(visit, effect_id, refusal)
    wait_for_run(visit.deployment, made.run, WAIT_SECONDS)
    return redirect(visit.url(f"/runs/{made.run.id}"))
