"""Whether a write fits under its daily caps on amounts."""

from ringi.core.days import day_of
from ringi.core.storage.counters import have_room
from ringi.core.storage.store import Add
from ringi.definitions.tools.arguments import Arguments
from ringi.gate.calls.record import CallRecord
from ringi.gate.calls.results import Result, denied
from ringi.gate.limits.amounts import Reservation, reservation
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import guarded

OVER_THE_CAP = denied("amount_cap", "This would pass the day's limit on amounts. It did not run.")


def cap_refusal(deployment: CallServices, call: CallRecord, args: Arguments) -> Result | None:
    """Refuse a call that would pass today's cap, before anyone is asked to approve it.

    This reserves nothing. The amount is reserved when the call claims its key.
    """
    reserved = reservation_for(deployment, call, args)
    if not isinstance(reserved, Reservation):
        return reserved
    return None if have_room(deployment.store, reserved.take()) else OVER_THE_CAP


def additions_for(deployment: CallServices, call: CallRecord, reserved: Reservation) -> list[Add]:
    """What a claim commits to reserve its amount. Agents that cap one tool share its totals."""
    agents, tool = deployment.catalog.agents, call.ref.tool
    own = deployment.catalog.amount_cap(call.agent, tool)
    assert own
    others = filter(None, (deployment.catalog.amount_cap(agent, tool) for agent in agents))
    has_a_lower_cap = any(
        mine and theirs and mine < theirs
        for other in others
        for mine, theirs in ((own.per_caller, other.per_caller), (own.per_tenant, other.per_tenant))
    )
    return reserved.take(direct=has_a_lower_cap)


def reservation_for(
    deployment: CallServices, call: CallRecord, args: Arguments
) -> Reservation | Result | None:
    tool, day = call.ref.tool, day_of(deployment.now(), deployment.options)
    if not (cap := deployment.catalog.amount_cap(call.agent, tool)):
        return None
    reserved = guarded(lambda: reservation(cap, tool, args.parsed, call.caller, day), "A cap")
    if isinstance(reserved, Failure):
        return denied("amount_cap", "The amount of this call could not be told.")
    return reserved
