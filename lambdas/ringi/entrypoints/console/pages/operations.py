"""What an operator watches, settles and pauses."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel

from ringi.core.errors import Conflicting, DefinitionError, Invalid, Refused
from ringi.definitions.tools.schema import flat_schema
from ringi.entrypoints.api.agents import PauseRequest, agent_views, toolbox_views
from ringi.entrypoints.api.effects import Resolution, effect_view
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.undo_offers import undo_offers
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.limits.pauses import Pausable
from ringi.operations import effects
from ringi.operations.caps import caps_in_use
from ringi.operations.pauses import list_pauses, set_pause

router = Router()
PAGE = 25


class Switch(BaseModel):
    kind: Pausable
    name: str
    resume: bool = False


def _overview(visit: Visit, refusal: Refused | None = None) -> Html:
    deployment, caller = visit.asking
    doubts = effects.list_effects(deployment, caller, "in_doubt", visit.query.get("cursor"), PAGE)
    agents, toolboxes = agent_views(deployment, caller), toolbox_views(deployment, caller)
    tools = {tool.name: tool for agent in agents for tool in agent.tools}
    tools |= {tool.name: tool for toolbox in toolboxes for tool in toolbox.tools}
    return page(
        visit,
        "operations.html",
        refusal,
        doubts=list(map(effect_view, doubts.records)),
        following=doubts.cursor,
        caps=caps_in_use(deployment, caller),
        agents=agents,
        toolboxes=toolboxes,
        tools=list(tools.values()),
        policies={name: agent.policy for name, agent in deployment.catalog.agents.items()},
        pauses=[pause for pause in list_pauses(deployment, caller.tenant) if pause.paused],
    )


@router.get("/operations")
@router.get("/operations/pauses")
def overview() -> Html:
    return _overview(visit_of(router))


@router.post("/operations/pauses")
def pause() -> Html:
    visit = visit_of(router)
    kind, _, name = visit.form.get("target", "").partition(":")
    try:
        switch = parsed(Switch, visit.form | {"kind": kind, "name": name})
        reason = None if switch.resume else parsed(PauseRequest, visit.form).reason
        stored = set_pause(*visit.asking, switch.kind, switch.name, reason=reason)
        # The API takes a second pause as a repeat, and stores nothing.
        if reason and (stored.by, stored.reason) != (visit.asking[1].user, reason):
            raise Conflicting("already_paused", "It was already paused.")
    except (Invalid, Conflicting) as refusal:
        return _overview(visit, refusal)
    return redirect(visit.url("/operations") + "#pauses")


def _result_fields(visit: Visit, tool_name: str) -> list[forms.Field] | None:
    """None where no form can be made, and the result is typed as JSON."""
    tool = visit.deployment.catalog.tool(tool_name)
    try:
        fields = forms.fields_of(flat_schema(tool.output, tool_name), {}) if tool else None
    except DefinitionError:
        return None
    return fields or None


def _effect(visit: Visit, effect_id: str, refusal: Refused | None = None) -> Html:
    effect = effect_view(effects.get_effect(*visit.asking, effect_id))
    fields = _result_fields(visit, effect.tool)
    return page(
        visit,
        "effect.html",
        refusal,
        effect=effect,
        fields=fields,
        undos=undo_offers(*visit.asking, [effect.key]),
    )


@router.get("/operations/effects/<effect_id>")
def effect(effect_id: str) -> Html:
    return _effect(visit_of(router), effect_id)


@router.post("/operations/effects/<effect_id>")
def settle(effect_id: str) -> Html:
    visit = visit_of(router)
    entry, form = effects.get_effect(*visit.asking, effect_id), visit.form
    happened = {"yes": True, "no": False}.get(form.get("happened", ""))
    try:
        result = None
        if happened and (fields := _result_fields(visit, entry.tool)) is not None:
            result = forms.read_form(fields, form, {})
        elif happened:
            result = forms.json_from(form.get("result", ""), "result")
        resolution = parsed(Resolution, form | {"happened": happened, "result": result})
        effects.resolve(*visit.asking, effect_id, **dict(resolution))
        # The API takes an answer that agrees with the earlier one as a repeat, and stores nothing.
        if entry.settled:
            raise Conflicting("already_settled", "The effect was already settled.")
    except Refused as refusal:
        return _effect(visit, effect_id, refusal)
    return redirect(visit.url(f"/operations/effects/{entry.effect.id}"))
