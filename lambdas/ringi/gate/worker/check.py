"""Check a call: run its tool's check, ask the ledger, and report what an approver should see.

Nothing here can change anything outside Ringi.
"""

import functools
from dataclasses import dataclass, replace

from ringi.core.errors import NotFound, ToolError, TryAgain
from ringi.definitions.tools.arguments import Arguments, validate
from ringi.definitions.tools.tool import AnyTool, Checked
from ringi.gate.calls.earlier_steps import EarlierSteps
from ringi.gate.calls.record import CallRecord, call_key
from ringi.gate.calls.reports import Findings
from ringi.gate.calls.results import DEFINITION_CHANGED, NOT_ALLOWED, Result, errored
from ringi.gate.calls.tool_requests import DraftRequest, DraftResponse
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import facts_of, run_check
from ringi.gate.worker import admission, attempts
from ringi.gate.worker.admission import CallSnapshot
from ringi.gate.worker.amounts import cap_refusal
from ringi.gate.worker.attempts import Ending, failed_with
from ringi.gate.worker.holders import Write, consult, past_any_holder
from ringi.wire.codes import RelayedCode


@dataclass(frozen=True)
class CheckedCall:
    args: Arguments
    checked: Checked


def check_call(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, deadline: float
) -> None:
    match run_the_check(deployment, tool, snapshot, deadline):
        case Ending() as ending:
            attempts.end(deployment, tool, snapshot, ending)
        case CheckedCall(checked=checked):
            findings = Findings(
                preview=dict(checked.preview), people=checked.people, facts=facts_of(checked)
            )
            attempts.end(deployment, tool, snapshot, Ending(findings=findings))
        case Write() as write:
            ask = functools.partial(consult, deployment, snapshot, write, None)
            if free := past_any_holder(deployment, snapshot, write, ask):
                refusal = cap_refusal(deployment, snapshot.call, write.args)
                ending = Ending(result=refusal) if refusal else Ending(findings=free.findings)
                attempts.end(deployment, tool, snapshot, ending)


def run_the_check(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, deadline: float
) -> Ending | CheckedCall | Write:
    """Run the tool's check. This happens before approval, and again just before execution."""
    args = _current_arguments(deployment, tool, snapshot.call)
    if isinstance(args, Result):
        return Ending(result=args)
    call = snapshot.call
    if call.step_of and not (call.step_of.is_undo or call.grant):
        before = EarlierSteps(deployment.store, call.ref, call.step_of)
        context = replace(call.context(), earlier_steps=before)
        checked = run_check(tool, args, context, before.stand_in_version)
        # The gate hands the call out again, once it knows which of those steps will run.
        if before.came_too_soon:
            return Ending()
    else:
        checked = run_check(tool, args, call.context())
    # The check comes before the ledger, so that only a caller who may act learns what it holds.
    if tool.effect and (isinstance(checked, Checked) or checked.precondition):
        return Write(tool=tool, effect=tool.effect, args=args, checked=checked, deadline=deadline)
    if isinstance(checked, Failure):
        return _failed_check(snapshot, checked)
    return CheckedCall(args, checked)


def check_draft(deployment: CallServices, tool: AnyTool, request: DraftRequest) -> DraftResponse:
    key = call_key(request.call, request.draft)
    call = deployment.store.get(key) if request.call.tool == tool.name else None
    if not call or not call.draft:
        missing = NotFound("edit")
        return DraftResponse(refusal=errored(RelayedCode(missing.code), missing.detail))
    args = _current_arguments(deployment, tool, call)
    if isinstance(args, Result):
        return DraftResponse(refusal=args)
    checked = run_check(tool, args, call.context())
    if isinstance(checked, Failure):
        if checked.unhealthy:
            raise TryAgain("An outage is no fault of the edit")
        return DraftResponse(refusal=errored(checked.code, checked.words))
    if refusal := cap_refusal(deployment, call, args):
        return DraftResponse(refusal=refusal)
    return DraftResponse(
        preview=dict(checked.preview),
        people=checked.people,
        facts=facts_of(checked),
        version=checked.version,
    )


def _failed_check(snapshot: CallSnapshot, failure: Failure) -> Ending:
    """End a call whose check failed. If it waits on an unknown outcome, an outage leaves it so."""
    watch, attempt = snapshot.report.watch, snapshot.report.attempt
    if watch and failure.unhealthy:
        return Ending(watch=watch, failure=failure)
    # A failed probe opens the breaker again. This call has not used its approval, so hold it.
    if failure.unhealthy and attempt and attempt.probe and admission.is_approved(snapshot.call):
        return Ending(failure=failure, held=True)
    return failed_with(failure)


def _current_arguments(
    deployment: CallServices, tool: AnyTool, call: CallRecord
) -> Arguments | Result:
    if not deployment.catalog.reachable_tool(call.agent, tool.name):
        return NOT_ALLOWED
    try:
        args = validate(tool, call.arguments)
    except ToolError:
        return DEFINITION_CHANGED
    # A grant made for a read does not cover a tool that has since become a write.
    regraded = call.grant and bool(call.grant.version) != bool(tool.effect)
    return DEFINITION_CHANGED if regraded or args.canonical != call.arguments else args
