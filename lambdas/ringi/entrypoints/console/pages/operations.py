"""What an operator watches and pauses."""

from contextlib import suppress
from functools import partial

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel

from ringi.core.errors import Conflicting, Invalid, NotFound, Refused
from ringi.entrypoints.api.agents import PauseRequest, agent_views, toolbox_views
from ringi.entrypoints.api.effects import EffectView, effect_view
from ringi.entrypoints.api.procedures import ProcedureResolution, procedure_views
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.ledger.entry import State
from ringi.gate.limits.pauses import Pausable
from ringi.operations import effects, procedures
from ringi.operations.caps import caps_in_use
from ringi.operations.pauses import list_pauses, set_pause
from ringi.wire.values import JsonObject

router = Router()
PAGE = 25


class Switch(BaseModel):
    kind: Pausable
    name: str
    resume: bool = False


def _listed(visit: Visit, name: str, state: State | None) -> JsonObject:
    cursor = visit.query.get(name)
    found = effects.list_effects(*visit.asking, state, cursor, PAGE, questioned=not state)
    return {"records": list(map(effect_view, found.records)), "cursor": found.cursor}


def _found(visit: Visit, name: str) -> list[EffectView]:
    with suppress(NotFound):
        return [effect_view(effects.get_effect(*visit.asking, name))]
    search = partial(effects.list_effects, *visit.asking, None, None, PAGE)
    entries = search(reference=name).records or search(idempotency_key=name).records
    return list(map(effect_view, entries))


def _overview(visit: Visit, refusal: Refused | None = None) -> Html:
    deployment, caller = visit.asking
    doubts = effects.list_effects(deployment, caller, "in_doubt", visit.query.get("cursor"), PAGE)
    agents, toolboxes = agent_views(deployment, caller), toolbox_views(deployment, caller)
    tools = {tool.name: tool for agent in agents for tool in agent.tools + agent.used_tools}
    tools |= {tool.name: tool for box in toolboxes for tool in box.tools + box.used_tools}
    return page(
        visit,
        "operations.html",
        refusal,
        doubts=list(map(effect_view, doubts.records)),
        following=doubts.cursor,
        questioned=_listed(visit, "questioned", None),
        accepted=_listed(visit, "accepted", "accepted"),
        found=_found(visit, name) if (name := visit.query.get("name", "").strip()) else None,
        left_over=procedure_views(deployment, caller, visit.query.get("procedures"), PAGE),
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


@router.post("/operations/procedures/<call_id>")
def resolve_procedure(call_id: str) -> Html:
    visit = visit_of(router)
    try:
        procedures.resolve(*visit.asking, call_id, parsed(ProcedureResolution, visit.form).reason)
    except (Conflicting, Invalid) as refusal:
        return _overview(visit, refusal)
    return redirect(visit.url("/operations"))
