"""Ask for an effect to be undone. Its requester may, and so may an operator."""

from ringi.core.errors import Conflicting, NotFound
from ringi.core.identity import is_operator, same_person
from ringi.definitions.agents import Agent, reachable_tools
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.ledger.entry import Entry
from ringi.gate.services import CallServices
from ringi.gate.undos import undo_of
from ringi.loop.requests.start import require_admitted
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import Made, make_undo
from ringi.operations.effects import find_effect
from ringi.wire.callers import Caller


def may_undo(caller: Caller, entry: Entry) -> bool:
    """An outside agent may not. It can only call the reversing tool, as a model can."""
    return is_operator(caller) or (same_person(caller, entry.caller) and caller.toolbox is None)


def get_original(deployment: CallServices, caller: Caller, key_or_id: str) -> Entry:
    entry = find_effect(deployment, caller.tenant, key_or_id)
    if not entry or not may_undo(caller, entry):
        raise NotFound("effect")
    return entry


def request_undo(
    deployment: GateServices,
    caller: Caller,
    key_or_id: str,
    reason: str | None,
    idempotency_key: str | None,
) -> Made:
    """Start a run of one call, which the reversing tool's policy then judges like any other."""
    original = get_original(deployment, caller, key_or_id)
    undo, agent = undo_of(deployment, original), _governing_agent(deployment, original)
    if not is_operator(caller):
        require_admitted(deployment, caller, agent)
    request = ToolboxCall(
        toolbox=agent.name, tool=undo.tool.name, arguments=undo.arguments, reason=reason
    )
    return make_undo(deployment, caller, request, idempotency_key, undo)


def _governing_agent(deployment: CallServices, original: Entry) -> Agent:
    """The agent or toolbox that made the effect, or else the only one that has its tool now."""
    tool = deployment.catalog.tool_of(original.effect.operation)
    agents = deployment.catalog.agents.values()
    holders = [each for each in agents if tool in reachable_tools(each).values()]
    own = [each for each in holders if each.name == original.agent]
    if len(chosen := own or holders) > 1:
        detail = (
            f"{original.agent} no longer has {original.tool}, and several others do, so Ringi "
            "cannot tell whose policy applies. Call the reversing tool through one of them."
        )
        raise Conflicting("no_undo", detail)
    return chosen[0]
