"""The route on which a back end settles an effect."""

from collections.abc import Mapping
from typing import Any

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import Forbidden
from ringi.core.identity import bearer_of_request, caller_of_request
from ringi.core.settings import Options
from ringi.operations.settlements import Settlement, Settler, settle
from ringi.wire.settlements import SettlementView

router = Router()

PATH = "/v1/settlements"


def settler_of_request(authorizer: Mapping[str, Any], options: Options) -> Settler:
    """On this route alone, a back end speaks for itself and names no customer."""
    bearer = bearer_of_request(authorizer, options)
    if not bearer.settles:
        detail = "Only a machine that its issuer lists in `settles` may send a settlement."
        raise Forbidden("not_permitted", detail)
    is_back_end = bearer.vouches_for is not None
    caller = bearer.caller if is_back_end else caller_of_request(authorizer, None, options)
    return Settler(name=caller.user, tools=bearer.settles, tenant=caller.tenant)


@router.post(PATH, summary="Say what became of an effect that was accepted")
def create(body: Settlement) -> SettlementView:
    return settle(router.context["deployment"], router.context["settler"], body)
