"""Execute a granted call. A write is checked again, claims its key, and is then dispatched."""

import functools
from dataclasses import replace

from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.progress import Reporter
from ringi.gate.calls.record import CallRecord, Grant
from ringi.gate.calls.reports import Findings
from ringi.gate.calls.results import STALE, Result, Watch, watched
from ringi.gate.ledger.dispatch import dispatch
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.restores import ask_downstream
from ringi.gate.ledger.settlement import settle
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import facts_of, run_tool
from ringi.gate.worker import attempts, claims
from ringi.gate.worker.admission import CallSnapshot
from ringi.gate.worker.attempts import Ending, failed_with
from ringi.gate.worker.check import CheckedCall, run_the_check
from ringi.gate.worker.claims import Claimed
from ringi.gate.worker.holders import Write, come_back_for, past_any_holder


def execute_call(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, grant: Grant, deadline: float
) -> None:
    match run_the_check(deployment, tool, snapshot, deadline):
        case Ending() as ending:
            attempts.end(deployment, tool, snapshot, ending)
        case CheckedCall(args, checked):
            findings = Findings(preview=dict(checked.preview), facts=facts_of(checked))
            if claims.is_what_was_granted(grant, tool.name, args, findings):
                started = deployment.now()
                ending = _run_without_the_ledger(deployment, tool, snapshot.call, args, deadline)
                ending = replace(ending, seconds=deployment.now() - started)
            else:
                ending = Ending(result=STALE)
            attempts.end(deployment, tool, snapshot, ending)
        case Write() as write:
            claim = functools.partial(claims.claim, deployment, snapshot, write, grant)
            if claimed := past_any_holder(deployment, snapshot, write, claim):
                _run_under_its_claim(deployment, write, claimed)


def _run_under_its_claim(deployment: CallServices, write: Write, claimed: Claimed) -> None:
    tool, effect, snapshot, failure = write.tool, write.effect, claimed.snapshot, None
    entry, started = None, deployment.now()
    if claimed.may_be_lost:
        entry = ask_downstream(deployment, tool, effect, claimed.entry, write.args)
    if not entry:
        progress = Reporter(deployment, snapshot.call.ref)
        entry, failure = dispatch(
            deployment,
            tool,
            effect,
            claimed.entry,
            write.args,
            write.deadline,
            progress,
            snapshot.call.traceparent,
        )
    watch = Watch(effect=claimed.entry.effect, claim=claimed.entry.claim, own=True)
    ending = replace(_by_the_ledger(watch, entry), failure=failure, ran=True)
    ending = replace(ending, seconds=deployment.now() - started)
    # The ledger keeps only the English of a tool's refusal.
    if failure and ending.result and ending.result.message == failure.message:
        ending = replace(ending, result=ending.result.but(message_ja=failure.message_ja))
    attempts.end(deployment, tool, snapshot, ending)
    if not ending.result:
        come_back_for(entry)


def _run_without_the_ledger(
    deployment: CallServices, tool: AnyTool, call: CallRecord, args: Arguments, deadline: float
) -> Ending:
    context = call.context(Reporter(deployment, call.ref))
    returned = run_tool(tool, args, context, lambda: deadline - deployment.now())
    if isinstance(returned, Failure):
        failure = returned
    elif isinstance(value := returned.value, Failure):
        failure = value
    else:
        return Ending(result=Result(outcome="ok", value=value, message=returned.note), ran=True)
    if failure.certain or tool.read_only:
        return failed_with(failure, ran=True)
    return attempts.cut_off(tool, failure, ran=True)


def follow_claim(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, claim: Watch, deadline: float
) -> None:
    """Find out, from the ledger, the outcome of a call that has already claimed its key."""
    key = entry_key(claim.effect)
    if not (entry := deployment.store.get(key)):
        return
    if tool.effect and entry.claim == claim.claim:
        entry = settle(deployment, tool, tool.effect, entry, deadline)
    if (ending := _by_the_ledger(claim, entry)).result:
        attempts.end(deployment, tool, snapshot, ending)
    else:
        come_back_for(entry)


def _by_the_ledger(claim: Watch, entry: Entry) -> Ending:
    result = watched(claim, entry)
    return Ending(watch=claim, result=None if result.outcome == "in_doubt" else result)
