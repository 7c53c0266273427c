"""What a tool's function does with each kind of request."""

from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.tool_requests import CallRequest, SettleRequest
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.settlement import settle
from ringi.gate.services import CallServices
from ringi.gate.worker import attempts
from ringi.gate.worker.check import check_call
from ringi.gate.worker.execution import execute_call, follow_claim
from ringi.gate.worker.step_lists import serve_procedure


def serve_call(
    deployment: CallServices, tool: AnyTool, request: CallRequest, deadline: float
) -> None:
    """Raises NotYet when coming back later may give the call a better result."""
    if request.call.tool != tool.name:
        return
    if not (snapshot := attempts.begin(deployment, tool, request, deadline)):
        return
    if isinstance(tool, Procedure):
        serve_procedure(deployment, tool, snapshot, deadline)
    elif claim := snapshot.report.own_claim:
        follow_claim(deployment, tool, snapshot, claim, deadline)
    elif request.phase == "check":
        check_call(deployment, tool, snapshot, deadline)
    elif grant := snapshot.call.grant:
        execute_call(deployment, tool, snapshot, grant, deadline)


def settle_effect(
    deployment: CallServices, tool: AnyTool, request: SettleRequest, deadline: float
) -> None:
    if tool.effect and tool.effect.operation == request.effect.operation:
        key = entry_key(request.effect)
        if entry := deployment.store.get(key):
            settle(deployment, tool, tool.effect, entry, deadline)
