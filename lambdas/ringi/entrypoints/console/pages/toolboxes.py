"""The toolboxes that a person may use, and a form that calls one of their tools."""

import uuid

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import Invalid, NotFound, Refused
from ringi.core.values import digest
from ringi.entrypoints.api.agents import ToolboxView, ToolView, toolbox_views
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.approvals.descriptions import labels_of
from ringi.loop.requests.run_access import wait_for_run
from ringi.loop.toolbox_calls.request import ToolboxCall, why_unfit
from ringi.loop.toolbox_calls.start import make_call
from ringi.wire.values import JsonObject

router = Router()
# Most calls have ended or wait for a person by then, so the run's page opens on something final.
WAIT_SECONDS = 5


def _usable(visit: Visit) -> list[ToolboxView]:
    return [each for each in toolbox_views(*visit.asking) if each.can_call]


@router.get("/toolboxes")
def index() -> Html:
    visit = visit_of(router)
    return page(visit, "toolboxes.html", toolboxes=_usable(visit))


def _tool(visit: Visit, toolbox: str, name: str) -> ToolView:
    tools = (tool for each in _usable(visit) if each.name == toolbox for tool in each.tools)
    if not (found := next((tool for tool in tools if tool.name == name), None)):
        raise NotFound("tool")
    return found


def _fields(tool: ToolView) -> tuple[list[forms.Field], JsonObject]:
    """The form's fields, and the defaults that they start with."""
    about = tool.input_schema.get("properties", {})
    defaults = {
        name: schema["default"]
        for name, schema in about.items()
        if isinstance(schema, dict) and "default" in schema
    }
    return forms.fields_of(tool.input_schema, defaults), defaults


def _form(visit: Visit, toolbox: str, tool: ToolView, refusal: Refused | None = None) -> Html:
    values = {"toolbox": toolbox, "tool": tool, "fields": _fields(tool)[0]}
    values["words"] = labels_of(visit.deployment.catalog.allowed_tool(toolbox, tool.name))
    return page(visit, "call.html", refusal, nonce=uuid.uuid4().hex, **values)


@router.get("/toolboxes/<toolbox>/<name>")
def form(toolbox: str, name: str) -> Html:
    visit = visit_of(router)
    return _form(visit, toolbox, _tool(visit, toolbox, name))


@router.post("/toolboxes/<toolbox>/<name>")
def call(toolbox: str, name: str) -> Html:
    visit = visit_of(router)
    tool, (deployment, caller) = _tool(visit, toolbox, name), visit.asking
    fields, defaults = _fields(tool)
    try:
        given = {"toolbox": toolbox, "tool": name, "reason": visit.form.get("reason")}
        arguments = forms.read_form(fields, visit.form, defaults)
        request = parsed(ToolboxCall, given | {"arguments": arguments})
        # The gate would refuse them too, but here what was typed stays on the form.
        if (fault := why_unfit(deployment, caller, request)) is not None:
            raise Invalid("invalid_request", fault.en, detail_ja=fault.ja)
        # Sending one form twice makes one call.
        made = make_call(deployment, caller, request, digest([visit.form.get("nonce"), arguments]))
    except Refused as refusal:
        return _form(visit, toolbox, tool, refusal)
    wait_for_run(deployment, made.run, WAIT_SECONDS)
    return redirect(visit.url(f"/runs/{made.run.id}", again=1 if made.attached else None))
