"""Store a reply as the run's next step. It comes from the model, or is the next wave of a plan."""

from ringi.core.storage.store import Change
from ringi.gate.published.records import InForce
from ringi.gate.run_endings import ending, stopped
from ringi.gate.runs.executions import RunServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Reply, message
from ringi.loop.conversation.turns import History, Turn
from ringi.loop.delegation import citations
from ringi.loop.delegation.waves import INVALID, Assignment, was_sent_back, was_turned_down
from ringi.loop.memory.rules import summary_of
from ringi.loop.model.replies import ModelReply, layout_of
from ringi.loop.steps import stop_reasons
from ringi.loop.steps.tool_uses import Proposed, propose_uses, propose_wave
from ringi.wire.codes import RunReason

Adopted = tuple[AgentRun, Reply, list[Change]]

_INVALID_TWICE = "The model's plan was invalid, and so was the one that it sent in its place."


def adopt_reply(
    deployment: RunServices,
    run: AgentRun,
    answer: ModelReply,
    model_id: str,
    history: History,
    in_force: InForce,
) -> Adopted:
    turns = history.turns
    run = run.but(steps=run.steps + 1, attempts=0, bedrock_failures=0, throttles=0)
    reply = Reply(
        model_id=model_id,
        text=answer.text,
        reasoning=answer.reasoning,
        fingerprints=answer.fingerprints,
        layout=layout_of(answer),
        output=answer.output,
        plan_turned_down=was_turned_down(turns[-1]),
    )
    proposed = propose_uses(deployment, run, answer.uses, history, reply, in_force)
    if not answer.uses and _cites(deployment, run):
        reply = reply.but(citations=citations.checked(answer.text, turns, run.agent))
    unfounded = reply.citations and reply.citations.unfounded
    if not (answer.uses or unfounded) and deployment.catalog.agents[run.agent].remembers:
        summary = summary_of(run, turns[-1], answer.text, deployment.now())
        if summary and not stop_reasons.cut_short(answer):
            run = run.but(remembered=True)
            proposed.changes.append(summary)
    invalid = [p.refusal and p.refusal.error == INVALID for p in proposed.calls if p.is_plan]
    hopeless = bool(invalid) and all(invalid) and was_sent_back(turns[-1])
    return _adopt(
        deployment, run, reply, proposed, stop_reasons.cut_short(answer), hopeless=hopeless
    )


def adopt_wave(
    deployment: RunServices, run: AgentRun, wave: list[Assignment], turn: Turn, in_force: InForce
) -> Adopted:
    run = run.but(steps=run.steps + 1, attempts=0, bedrock_failures=0, throttles=0)
    reply = Reply(model_id="", text="")
    proposed = propose_wave(deployment, run, wave, turn, reply, in_force)
    return _adopt(deployment, run, reply, proposed, None, hopeless=False)


def _cites(deployment: RunServices, run: AgentRun) -> bool:
    return not run.ancestors and deployment.catalog.agents[run.agent].cites


def _adopt(
    deployment: RunServices,
    run: AgentRun,
    reply: Reply,
    proposed: Proposed,
    cut_short: RunReason | None,
    *,
    hopeless: bool,
) -> Adopted:
    reply = reply.but(
        proposals=tuple(proposed.calls),
        untrusted_sources=run.untrusted_sources,
        cites=_cites(deployment, run),
        gets_full_notice=True,
        left_out=run.left_out,
    )
    policy = deployment.catalog.agents[run.agent].policy
    reason = cut_short or stop_reasons.after_proposing(policy, run, proposed.calls)
    reads = sum(call.only_reads for call in proposed.calls)
    run = run.but(calls=run.calls + len(proposed.calls), reads=run.reads + reads)
    if reason:
        run, changes = stopped(deployment, run, reason)
    elif hopeless:
        run, changes = ending(deployment, run, "failed", "invalid_plan", detail=_INVALID_TWICE)
    elif proposed.calls:
        run = run.but(open_step=run.steps)
        changes = [run, *proposed.children]
    else:
        run, changes = ending(deployment, run, "succeeded", None)
    return run, reply, [message(run, run.steps, reply), *proposed.changes, *changes]
