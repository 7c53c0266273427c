"""Routes for what is deployed, and for pausing it."""

from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Path
from pydantic import BaseModel

from ringi.definitions.agents import Agent, all_tools, allowed_tools
from ringi.definitions.doctor import DOCTOR
from ringi.definitions.policy import Policy
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.schema import input_schema
from ringi.definitions.tools.tool import AnyTool
from ringi.entrypoints.api.common import Body, Id, Items, asking
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.limits.breakers import Circuit, CircuitState
from ringi.gate.limits.pauses import Pausable, Pause
from ringi.gate.policy import always_waits
from ringi.loop.requests.run_request import Remark
from ringi.operations.caps import CapUse, caps_in_use
from ringi.operations.pauses import list_pauses, set_pause
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject

router = Router()

Kind = Annotated[Pausable, Path()]


class ToolView(BaseModel):
    name: str
    description: str
    input_schema: JsonObject
    writes: bool
    read_only: bool
    sends: bool
    approval_required: bool
    self_confirmed: bool
    untrusted: bool
    paused: bool
    breaker: CircuitState


class AgentView(BaseModel):
    name: str
    model_id: str
    max_steps: int
    max_tool_calls: int
    timeout_ms: int
    paused: bool
    tools: list[ToolView]
    # Those that run only as a procedure's step or as an undo, and that no caller can name.
    used_tools: list[ToolView] = []
    description: str
    delegates: list[str]
    # False for a specialist, and for an agent whose groups the caller is in none of.
    can_ask: bool


class ToolboxView(BaseModel):
    name: str
    description: str
    paused: bool
    tools: list[ToolView]
    # Those that run only as a procedure's step or as an undo, and that no caller can name.
    used_tools: list[ToolView] = []
    # False if the caller is in none of its groups.
    can_call: bool


class PauseRequest(Body):
    reason: Remark


class PauseView(BaseModel):
    kind: Pausable
    name: str
    paused: bool


def _tool_view(policy: Policy, tool: AnyTool, pause: Pause, circuit: CircuitState) -> ToolView:
    # As an undo it then waits for an approver, and as a step it takes its procedure's gate.
    is_unlisted_write = bool(tool.effect) and tool.name not in policy.unattended
    return ToolView(
        name=tool.name,
        description=tool.description,
        input_schema=input_schema(tool),
        writes=tool.effect is not None or isinstance(tool, Procedure),
        read_only=tool.changes_nothing and not tool.sends,
        sends=tool.sends,
        approval_required=always_waits(policy, tool.name) or is_unlisted_write,
        self_confirmed=tool.name in policy.self_confirmed,
        untrusted=tool.untrusted,
        paused=pause.paused,
        breaker=circuit,
    )


def _pauses_and_breakers(
    deployment: GateServices, tenant: str
) -> tuple[dict[tuple[Pausable, str], Pause], dict[str, CircuitState]]:
    pauses = {(each.kind, each.name): each for each in list_pauses(deployment, tenant)}
    blanks = [Circuit(tenant=tenant, tool=name) for kind, name in pauses if kind == "tool"]
    circuits = map(deployment.store.read(blank.key() for blank in blanks).latest, blanks)
    return pauses, {circuit.tool: circuit.state(deployment.now()) for circuit in circuits}


def _tool_views(
    agent: Agent,
    pauses: dict[tuple[Pausable, str], Pause],
    states: dict[str, CircuitState],
    *,
    direct: bool,
) -> list[ToolView]:
    """The tools that a client may call directly, or else those that only Ringi calls."""
    allowed = allowed_tools(agent)
    return [
        _tool_view(agent.policy, tool, pauses["tool", tool.name], states[tool.name])
        for tool in all_tools([agent])
        if (tool.name in allowed) == direct
    ]


def agent_views(deployment: GateServices, caller: Caller) -> list[AgentView]:
    pauses, states = _pauses_and_breakers(deployment, caller.tenant)
    return [
        AgentView(
            name=agent.name,
            model_id=deployment.options.model_id,
            max_steps=agent.policy.max_steps,
            max_tool_calls=agent.policy.max_tool_calls,
            timeout_ms=agent.policy.timeout_ms,
            paused=pauses["agent", agent.name].paused,
            description=agent.description,
            delegates=[each.name for each in agent.delegates],
            can_ask=deployment.catalog.can_ask(agent, caller),
            tools=_tool_views(agent, pauses, states, direct=True),
            used_tools=_tool_views(agent, pauses, states, direct=False),
        )
        for agent in deployment.catalog.agents.values()
        if agent.has_model
    ]


def toolbox_views(deployment: GateServices, caller: Caller) -> list[ToolboxView]:
    """An outside agent is shown only the toolbox that its token reaches."""
    pauses, states = _pauses_and_breakers(deployment, caller.tenant)
    return [
        ToolboxView(
            name=toolbox.name,
            description=toolbox.description,
            paused=pauses["agent", toolbox.name].paused,
            can_call=deployment.catalog.can_call(toolbox, caller),
            tools=_tool_views(toolbox, pauses, states, direct=True),
            used_tools=_tool_views(toolbox, pauses, states, direct=False),
        )
        for toolbox in deployment.catalog.toolboxes.values()
        if caller.toolbox in (None, toolbox.name)
        if toolbox.name != DOCTOR or DOCTOR in caller.groups
    ]


@router.get("/v1/agents", summary="List the deployed agents and their tools")
def index() -> Items[AgentView]:
    return Items(items=agent_views(*asking(router)))


@router.get("/v1/toolboxes", summary="List the deployed toolboxes and their tools")
def toolboxes() -> Items[ToolboxView]:
    return Items(items=toolbox_views(*asking(router)))


@router.get("/v1/caps", summary="Read today's use of each daily cap, for this tenant")
def caps() -> Items[CapUse]:
    return Items(items=caps_in_use(*asking(router)))


@router.put("/v1/pauses/<kind>/<name>", summary="Pause a tool or an agent for this tenant")
def pause(kind: Kind, name: Id, body: PauseRequest) -> PauseView:
    return PauseView(**set_pause(*asking(router), kind, name, reason=body.reason).model_dump())


@router.delete("/v1/pauses/<kind>/<name>", summary="Resume a tool or an agent")
def resume(kind: Kind, name: Id) -> PauseView:
    return PauseView(**set_pause(*asking(router), kind, name, reason=None).model_dump())
