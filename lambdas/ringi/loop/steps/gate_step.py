"""The state machine's gate step: say what a step's calls wait for, or which of them come next."""

import math

from ringi.core.storage.store import retry_lost_races
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS, Proposal
from ringi.gate.grants import NoProposal, Verdict, pass_gate
from ringi.gate.procedures import passage
from ringi.gate.procedures.handouts import Handout
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import read_reply
from ringi.loop.services import ModelServices
from ringi.loop.steps.payloads import (
    GateEvent,
    GateResult,
    GrantedCalls,
    Position,
    ToolItem,
    Wait,
)
from ringi.loop.steps.renewal import is_about_to_expire, renew_if_due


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
        prolonged = (each for each in verdict.approvals if each.is_routed or each.versions[1:])
        last = max((each.expires_at for each in prolonged), default=0)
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
