"""What the state machine's own functions do: take a model step, pass the gate, or close a run."""

import math

from ringi.core.errors import Refused
from ringi.core.storage.records import Key
from ringi.core.storage.store import retry_lost_races
from ringi.core.telemetry import logger
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS, Proposal
from ringi.gate.grants import NoProposal, Verdict, pass_gate
from ringi.gate.procedures import passage
from ringi.gate.procedures.handouts import Handout
from ringi.gate.run_endings import end_run
from ringi.loop.agent_run import AgentRun, referenced_agent_run
from ringi.loop.conversation.messages import read_reply
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.execution_input import (
    open_execution,
    run_of_execution,
    was_started_by_hand,
)
from ringi.loop.services import ModelServices
from ringi.loop.steps.outputs import output_with_answer
from ringi.loop.steps.payloads import (
    ChildItem,
    ConverseEvent,
    ConverseResult,
    End,
    Fail,
    GateEvent,
    GateResult,
    GrantedCalls,
    Position,
    ProposedCalls,
    RunOutput,
    ToolItem,
    Wait,
)
from ringi.loop.steps.preparation import StepIsHeld
from ringi.loop.steps.renewal import is_about_to_expire, renew_if_due
from ringi.loop.steps.step import take_step


def converse(deployment: ModelServices, event: ConverseEvent) -> ConverseResult:
    try:
        if event.failure is not None:
            return _close(deployment, event)
        key, step = _next_step(deployment, event)
        logger.append_keys(run_id=key.partition.rpartition("#")[2])
        taken = take_step(deployment, key, event.agent, event.execution, step)
    except Refused as refusal:
        return Fail(error=refusal.code, cause=refusal.detail)
    except StepIsHeld as held:
        # With no call to make, the state machine goes straight back to the gate.
        return ProposedCalls(run=held.run.reference, step=held.run.steps, calls=[], gated=True)
    if taken.run.ended:
        return _ended(deployment, taken.run)
    proposals = [p for p in taken.reply.proposals if not p.refusal] if taken.reply else []
    children = [ChildItem(call=p.ref, child=p.child_id) for p in proposals if p.delegate]
    tools = [
        ToolItem(call=p.ref, phase="check" if p.gated else "run")
        for p in proposals
        if not p.delegate
    ]
    return ProposedCalls(
        run=taken.run.reference,
        step=step,
        # Children first: one that waited its turn behind slow tools would be taken for dead.
        calls=[*children, *tools],
        gated=any(proposal.gated for proposal in proposals),
    )


def gate(deployment: ModelServices, position: Position) -> GateResult:
    verdict = _verdict(deployment, position)
    if isinstance(verdict, Handout):
        return GrantedCalls(
            run=position.run,
            step=position.step,
            next="checks" if verdict.phase == "check" else "calls",
            calls=[ToolItem(call=ref, phase=verdict.phase) for ref in verdict.calls],
            gated=True,
            receipt=verdict.receipt,
        )
    if verdict.waiting:
        run = AgentRun.of(verdict.waiting)
        last = max((each.expires_at for each in verdict.approvals if each.is_routed), default=0)
        if is_about_to_expire(deployment, run, last):
            renew_if_due(deployment, run, read_reply(deployment.store, run, position.step))
    if verdict.wait_until is not None:
        seconds = max(1, math.ceil(verdict.wait_until - deployment.now()))
        return Wait(run=position.run, step=position.step, seconds=seconds)
    calls = [ToolItem(call=ref, phase="run") for ref in verdict.granted]
    return GrantedCalls(
        run=position.run, step=position.step, next="calls" if calls else "converse", calls=calls
    )


@retry_lost_races
def _verdict(deployment: ModelServices, position: Position) -> Verdict | Handout:
    try:
        if isinstance(position, GateEvent) and position.procedures:
            return passage.pass_gate(deployment, position.run, position.step, position.receipt)
        return pass_gate(deployment, position.run, position.step)
    except NoProposal as missing:
        run = AgentRun.of(missing.run)
    # Release 0.1.0 stored only the reply, which holds all that a proposal does.
    if not (reply := read_reply(deployment.store, run, position.step)):
        return Verdict()
    proposal = Proposal(
        tenant=run.tenant,
        run_id=run.id,
        step=position.step,
        calls=tuple(call.ref for call in reply.proposals if call.reaches_a_tool),
        reason=reply.text[:MAX_REASON_CHARACTERS],
        untrusted_sources=reply.untrusted_sources,
        plan_turned_down=reply.plan_turned_down,
    )
    # With the run, so that an erasure which has ended it is not followed by this text.
    deployment.commit([run, proposal])
    return pass_gate(deployment, position.run, position.step)


def _next_step(deployment: ModelServices, event: ConverseEvent) -> tuple[Key[AgentRun], int]:
    if event.first:
        started = event.started.timestamp()
        return open_execution(deployment, event.agent, event.execution, started, event.state), 1
    position = Position.model_validate(event.state)
    return referenced_agent_run(position.run), position.step + 1


def _close(deployment: ModelServices, event: ConverseEvent) -> End | Fail:
    if event.first:
        key = run_of_execution(deployment, event.execution, event.started.timestamp(), event.state)
    else:
        key = referenced_agent_run(Position.model_validate(event.state).run)
    run = deployment.store.get(key)
    if not run or run.execution != event.execution:
        return Fail(error="step_failed", cause="The run could not be stored.")
    detail = f"A step kept failing with {event.failure}. Search the logs for the run's id."
    return _ended(
        deployment, end_run(deployment, key, "failed", "step_failed", detail=detail) or run
    )


def _ended(deployment: ModelServices, run: AgentRun) -> End | Fail:
    output = RunOutput(run_id=run.id, status=run.status, reason=run.reason)
    answer = None
    # Whoever started it by hand has nowhere else to read the answer.
    if was_started_by_hand(run):
        output = output_with_answer(run, read_turn(deployment.store, run))
        answer = output.answer
    if run.status != "failed":
        return End(output=output)
    cause = f"{answer} {run.detail or ''}" if answer else f"Read the run {run.id} for the cause."
    return Fail(error=run.reason, cause=cause.strip())
