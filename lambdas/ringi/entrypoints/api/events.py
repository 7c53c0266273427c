"""The route for a run's events."""

from typing import Annotated, get_args

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query

from ringi.core.errors import Invalid
from ringi.core.identity import require_operator
from ringi.entrypoints.api.common import Id, Items, Wait, asking
from ringi.loop.events.cursors import MAX_CURSOR_LENGTH
from ringi.loop.events.reader import follow
from ringi.loop.requests.run_access import get_run
from ringi.wire.events import Mode, RunEvent
from ringi.wire.statuses import RunStatus

router = Router()

After = Annotated[
    str | None, Query(max_length=MAX_CURSOR_LENGTH, description="The `next` of the page before.")
]
Modes = Annotated[list[str] | None, Query(description=f"Any of: {', '.join(get_args(Mode))}.")]


class EventsView(Items[RunEvent]):
    status: RunStatus


@router.get("/v1/runs/<run_id>/events", summary="Follow a run; `next` is null after its last event")
def events(run_id: Id, cursor: After = None, mode: Modes = None, wait: Wait = 0) -> EventsView:
    deployment, caller = asking(router)
    run, modes = get_run(deployment, caller, run_id), _modes(mode or ["messages", "updates"])
    if "debug" in modes:
        require_operator(caller)
    page = follow(deployment, run, cursor, modes, wait)
    return EventsView(items=page.events, next=page.cursor, status=page.run.status)


def _modes(given: list[str]) -> list[Mode]:
    names = {name.strip().lower() for each in given for name in each.split(",")}
    if not names <= set(get_args(Mode)):
        raise Invalid("invalid_request", f"mode takes any of: {', '.join(get_args(Mode))}.")
    return [mode for mode in get_args(Mode) if mode in names]
