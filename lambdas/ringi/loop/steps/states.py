"""The state machine's model step: take a step of the run, or close a run whose step failed."""

from ringi.core.errors import Refused
from ringi.core.storage.records import Key
from ringi.core.telemetry import logger
from ringi.gate.calls.record import CallRef
from ringi.gate.run_endings import end_run
from ringi.loop.agent_run import AgentRun, referenced_agent_run
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.execution_input import (
    open_execution,
    run_of_execution,
    was_started_by_hand,
)
from ringi.loop.services import ModelServices
from ringi.loop.steps.outputs import output_with_answer
from ringi.loop.steps.payloads import (
    AfterCalls,
    ChildItem,
    ConverseEvent,
    ConverseResult,
    End,
    Fail,
    Position,
    ProposedCalls,
    RunOutput,
    ToolItem,
)
from ringi.loop.steps.preparation import StepIsHeld
from ringi.loop.steps.step import take_step


def converse(deployment: ModelServices, event: ConverseEvent) -> ConverseResult:
    try:
        if event.failure is not None:
            return _close(deployment, event)
        key, step = _next_step(deployment, event)
        logger.append_keys(run_id=key.partition.rpartition("#")[2])
        taken = take_step(deployment, key, event.agent, event.execution, step, _last_calls(event))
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


def _next_step(deployment: ModelServices, event: ConverseEvent) -> tuple[Key[AgentRun], int]:
    if event.first:
        started = event.started.timestamp()
        return open_execution(deployment, event.agent, event.execution, started, event.state), 1
    position = Position.model_validate(event.state)
    return referenced_agent_run(position.run), position.step + 1


def _last_calls(event: ConverseEvent) -> list[CallRef]:
    items = [] if event.first else AfterCalls.model_validate(event.state).calls
    return [item.call for item in items if isinstance(item, ToolItem)]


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
