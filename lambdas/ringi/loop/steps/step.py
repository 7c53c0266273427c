"""One model step: prepare, call the model, and commit its reply with the calls that it proposes."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from ringi.core.spans import Span, elapsed_ms
from ringi.core.storage.records import Key
from ringi.core.storage.store import Change, Contended, LostRace, outlast_contention
from ringi.gate.calls.record import CallRef
from ringi.gate.published.records import InForce
from ringi.gate.run_endings import ending, stopped
from ringi.loop import spend
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Reply, read_reply
from ringi.loop.events.text import LiveText, erase_live_text
from ringi.loop.model.calls_in_text import is_a_call_in_text
from ringi.loop.model.failures import TOO_LONG, UNUSABLE_REPLY, ModelFailure
from ringi.loop.model.prices import price_of, spend_of
from ringi.loop.model.reasoning import fingerprints
from ringi.loop.model.replies import ModelReply
from ringi.loop.model.usage import Usage
from ringi.loop.services import ModelServices
from ringi.loop.steps import guardrails, recovery, stop_reasons
from ringi.loop.steps.preparation import ModelCall, prepare
from ringi.loop.steps.renewal import renew_if_due
from ringi.loop.steps.replies import adopt_reply
from ringi.loop.steps.typed_answer import as_declared


@dataclass(frozen=True)
class Taken:
    run: AgentRun
    # The step's stored reply, unless the run has ended or the step must be tried again.
    reply: Reply | None = None


@dataclass(frozen=True, kw_only=True)
class _Answered:
    call: ModelCall
    answer: ModelReply | ModelFailure
    # None if Bedrock did not report it. The reserved worst case then stays charged.
    usage: Usage | None
    span: Span


def take_step(
    deployment: ModelServices,
    key: Key[AgentRun],
    agent: str,
    execution: str,
    step: int,
    last_calls: Sequence[CallRef] = (),
) -> Taken:
    """Take a model step. A repeat returns the stored reply, so a retry never changes the calls."""
    prepared = prepare(deployment, key, agent, execution, step, last_calls)
    if isinstance(prepared, AgentRun):
        taken = Taken(prepared)
    else:
        taken = _store(deployment, _ask(deployment, prepared))
    run = taken.run
    if not (run.ended or taken.reply):
        if run.steps < step:
            raise recovery.pause_before_retry(run)
        taken = Taken(run, read_reply(deployment.store, run, step))
    renew_if_due(deployment, run, taken.reply)
    return taken


def _ask(deployment: ModelServices, call: ModelCall) -> _Answered:
    started_at = deployment.now()
    with closing(LiveText(deployment, call.run)) as live:
        # With a guardrail, nobody sees an answer before it has been screened whole.
        on_text = (lambda _: None) if deployment.options.guardrail_id else live.add
        answer = deployment.bedrock.converse(call.request, on_text)
    latency_ms = elapsed_ms(started_at, deployment.now())
    if isinstance(answer, ModelFailure):
        usage = Usage() if answer.free else None
    else:
        usage = answer.usage
        usable = stop_reasons.is_usable(answer) and not is_a_call_in_text(answer, call.request)
        answer = replace(answer, fingerprints=fingerprints(call.request, answer.blocks))
        answer = as_declared(deployment.catalog.agents.get(call.run.agent), answer)
        answer = guardrails.screened_reply(deployment, answer) if usable else UNUSABLE_REPLY
    span = Span(
        tenant=call.run.tenant,
        run_id=call.run.id,
        step=call.run.steps + 1,
        attempt=call.run.attempts,
        type="model",
        target=call.request["modelId"],
        started_at=started_at,
        latency_ms=latency_ms,
        status="ok",
        input_tokens=usage.total - usage.output_tokens if usage else 0,
        output_tokens=usage.output_tokens if usage else 0,
    )
    if isinstance(answer, ModelFailure):
        span = span.but(status=answer.status, error=answer.reason, boundary=answer.boundary)
    elif reason := stop_reasons.cut_short(answer):
        span = span.but(status="error", error=reason, boundary="model")
    return _Answered(call=call, answer=answer, usage=usage, span=span)


def _store(deployment: ModelServices, answered: _Answered) -> Taken:
    run, answer = answered.call.run, answered.answer
    # A reply with no calls needs no policy, and its run has seldom changed, so try without a read.
    # If the session was erased meanwhile the commit fails, and it uploads no long reply first.
    if isinstance(answer, ModelReply) and not answer.uses:
        with suppress(LostRace, Contended):
            return _commit(deployment, answered, run, InForce(tenant=run.tenant))
    return _read_and_commit(deployment, answered)


@outlast_contention
def _read_and_commit(deployment: ModelServices, answered: _Answered) -> Taken:
    """The reply is paid for, and exists only here. If this gave up, it would be bought again."""
    # While the model wrote, the run may have ended, or the tenant may have published a policy.
    run, in_force = answered.call.run, InForce(tenant=answered.call.run.tenant)
    found = deployment.store.read([run.key(), in_force.key()])
    run, in_force = found.latest(run), found.latest(in_force)
    if run.ended:
        erase_live_text(deployment.store, run.tenant, run.id)
    return _commit(deployment, answered, run, in_force)


def _commit(
    deployment: ModelServices, answered: _Answered, run: AgentRun, in_force: InForce
) -> Taken:
    run, changes = _settle(deployment, answered, run)
    answer, reply = answered.answer, None
    # The run was cancelled, or another delivery took this step. Only the cost is left to record.
    if run.ended or run.steps >= answered.span.step:
        outcome: list[Change] = [run]
    elif isinstance(answer, ModelReply):
        run, reply, outcome = adopt_reply(
            deployment, run, answer, answered.span.target, answered.call.history, in_force
        )
    elif again := recovery.another_try(
        run, answer, answered.span.attempt, answered.call.history.turns, deployment.options
    ):
        run, outcome = again, [again]
    elif answer.reason == TOO_LONG.reason:
        run, outcome = stopped(deployment, run, answer.reason)
    else:
        cause = recovery.to_blame(run, answer, answered.span.attempt)
        run, outcome = ending(deployment, run, "failed", cause.reason, detail=cause.detail)
    span = answered.span
    if reply and reply.citations and reply.citations.unfounded:
        span = span.but(status="error", error="unfounded_citation", boundary="model")
    deployment.commit([*outcome, *changes, span])
    return Taken(run, reply)


def _settle(
    deployment: ModelServices, answered: _Answered, run: AgentRun
) -> tuple[AgentRun, list[Change]]:
    call, usage, options = answered.call, answered.usage, deployment.options
    run = run.but(working_ms=run.working_ms + answered.span.latency_ms)
    if usage is None:
        return run, []
    actual = spend_of(usage, price_of(answered.span.target, options))
    caps = spend.caps_of(deployment.catalog, run)
    run = run.but(
        usage=run.usage + usage,
        reported=run.reported + actual,
        charged=run.charged - call.reserved + actual,
    )
    return run, [*spend.settle(caps, run, call.day, call.reserved, actual)]
