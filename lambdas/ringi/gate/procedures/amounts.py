"""Reserve the amounts of all of a procedure's steps at once, and hand each step its own."""

from collections.abc import Iterable, Mapping

from ringi.core.errors import ToolError
from ringi.core.storage.store import Add
from ringi.definitions.tools.arguments import Arguments, validate
from ringi.gate.calls.record import CallRecord
from ringi.gate.calls.results import DEFINITION_CHANGED, Result
from ringi.gate.limits.amounts import Reservation
from ringi.gate.services import CallServices
from ringi.gate.worker.amounts import reservation_for

# By the name of the tool.
Totals = dict[str, Reservation]


def totals_of(deployment: CallServices, calls: Iterable[CallRecord]) -> Totals | Result:
    totals: Totals = {}
    for call in calls:
        if not deployment.catalog.amount_cap(call.agent, call.ref.tool):
            continue
        if not (args := _arguments(deployment, call)):
            return DEFINITION_CHANGED
        own = reservation_for(deployment, call, args)
        if isinstance(own, Result):
            return own
        if own:
            so_far = totals.get(call.ref.tool, own.but(amount=0))
            totals[call.ref.tool] = so_far.but(amount=so_far.amount + own.amount)
    return totals


def _arguments(deployment: CallServices, call: CallRecord) -> Arguments | None:
    tool = deployment.catalog.reachable_tool(call.agent, call.ref.tool)
    try:
        return validate(tool, call.arguments) if tool else None
    except ToolError:
        return None


def taken(totals: Mapping[str, Reservation]) -> list[Add]:
    return [add for each in totals.values() if each.amount for add in each.take(direct=True)]


def moved_to(day: str, totals: Totals) -> tuple[Totals, list[Add]]:
    """A procedure that goes on days later must fit under the caps of the day on which it acts."""
    old = {tool: each for tool, each in totals.items() if each.day != day and each.amount}
    new = {tool: each.but(day=day) for tool, each in old.items()}
    return totals | new, [*(add for each in old.values() for add in each.release()), *taken(new)]


def share_of(
    deployment: CallServices, totals: Totals, call: CallRecord, args: Arguments
) -> tuple[Totals, Reservation | None]:
    """The rest of the totals, and the step's share. With none, its claim reserves its own."""
    total = totals.get(call.ref.tool)
    own = reservation_for(deployment, call, args) if total else None
    if not (total and isinstance(own, Reservation) and 0 < own.amount <= total.amount):
        return totals, None
    rest = total.but(amount=total.amount - own.amount)
    return totals | {call.ref.tool: rest}, total.but(amount=own.amount)
