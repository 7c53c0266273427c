"""Linking and unlinking one's own Slack account."""

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import NotFound, Refused
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, visit_of
from ringi.operations.slack import links

router = Router()


def _visit() -> Visit:
    visit = visit_of(router)
    if not visit.deployment.options.slack_secret:
        raise NotFound("page")
    return visit


def _show(visit: Visit, refusal: Refused | None = None) -> Html:
    deployment, caller = visit.asking
    link = links.link_of(deployment, caller.tenant, caller.user)
    command = links.command_of(deployment.wiring.name_prefix)
    return page(visit, "slack.html", refusal, link=link, command=command)


@router.get("/slack")
def show() -> Html:
    return _show(_visit())


@router.post("/slack")
def change() -> Html:
    visit = _visit()
    deployment, caller = visit.asking
    try:
        match visit.form.get("step"):
            case "begin":
                links.begin(deployment, caller, visit.language)
            case "confirm":
                links.confirm(deployment, caller, visit.form.get("member", ""))
            case "unlink":
                links.unlink(deployment, caller, caller.user)
            case _:
                raise NotFound("step")
    except Refused as refusal:
        return _show(visit, refusal)
    return redirect(visit.url("/slack"))
