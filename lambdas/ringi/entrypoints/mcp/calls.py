"""Serve one `tools/call`: a call of the toolbox's, or a question about an earlier one."""

from dataclasses import dataclass

from pydantic import ValidationError

from ringi.core.errors import Invalid, NotFound, OutOfService, TooMany
from ringi.core.validation import describe
from ringi.definitions.agents import Agent, allowed_tools
from ringi.entrypoints.mcp.answers import Answer, Teller
from ringi.entrypoints.mcp.listing import OutcomeQuestion, listed_tools
from ringi.entrypoints.mcp.names import outcome_tool, reason_argument
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS
from ringi.gate.calls.tool_requests import GateServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import Turn, read_turn
from ringi.loop.requests.run_access import get_run, wait_for_run
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import make_call
from ringi.wire.callers import Caller
from ringi.wire.codes import CallError
from ringi.wire.values import JsonObject

_BAD_ARGUMENTS: CallError = "invalid_arguments"


@dataclass(frozen=True)
class Calls:
    deployment: GateServices
    caller: Caller
    toolbox: Agent
    console_url: str
    # When to stop waiting for the outcome, and say how things stand.
    wait_until: float

    def answer(self, name: str, arguments: JsonObject, traceparent: object = None) -> Answer:
        """Raises Refused for a call that is malformed, oversized or unknown."""
        if name == outcome_tool(self.toolbox):
            return self._outcome(arguments)
        if not (tool := allowed_tools(self.toolbox).get(name)):
            known = ", ".join(listed_tools(self.toolbox))
            raise Invalid("unknown_tool", f"There is no tool {name[:128]!r}. Try: {known}.")
        own = dict(arguments)
        reason = own.pop(reason_argument(tool), None)
        if not isinstance(reason, str | None) or len(reason or "") > MAX_REASON_CHARACTERS:
            limit = f"{MAX_REASON_CHARACTERS:,} characters"
            message = f"{reason_argument(tool)} must be a text of at most {limit}."
            return Answer(outcome="error", error=_BAD_ARGUMENTS, message=message)
        # `make_call` checks the values, and names what is wrong with them.
        request = ToolboxCall.model_construct(
            toolbox=self.toolbox.name, tool=name, arguments=own, reason=reason
        )
        return self._call(request, traceparent)

    def _call(self, request: ToolboxCall, traceparent: object) -> Answer:
        try:
            made = make_call(
                self.deployment,
                self.caller,
                request,
                None,
                wait_until=self.wait_until,
                traceparent=traceparent,
            )
        except (TooMany, OutOfService) as refusal:
            if refusal.code not in ("rate_limited", "paused"):
                raise
            message = f"This call did not run. {refusal.detail}"
            return Answer(outcome="denied", error=refusal.code, message=message)
        answer = self._state_of(made.run, made.turn)
        return self._teller(made.run).as_a_repeat(answer) if made.attached else answer

    def _outcome(self, arguments: JsonObject) -> Answer:
        try:
            question = OutcomeQuestion.model_validate(arguments)
            run = get_run(self.deployment, self.caller, question.run_id)
            if run.agent != self.toolbox.name:
                raise NotFound("run")
        except ValidationError as error:
            return Answer(outcome="error", error=_BAD_ARGUMENTS, message=describe(error))
        except NotFound:
            message = "You have no call with this run_id. That says nothing of any call's outcome."
            return Answer(outcome="error", error="not_found", message=message)
        return self._state_of(run, offset=question.offset or 0)

    def _state_of(self, run: AgentRun, turn: Turn | None = None, offset: int = 0) -> Answer:
        store = self.deployment.store
        run = wait_for_run(self.deployment, run, self.wait_until - self.deployment.now())
        approval = None
        if (turn := turn or read_turn(store, run)) and not run.ended:
            call = turn.steps[0].reply.proposals[0]
            # A procedure may wait for a new approval of its remaining steps.
            approval_id = next(iter(run.approvals), call.ref.id)
            approval = store.get(approval_key(run.tenant, approval_id)) if call.gated else None
        return self._teller(run).answer(turn, approval, offset)

    def _teller(self, run: AgentRun) -> Teller:
        return Teller(run, self.console_url, outcome_tool(self.toolbox))
