"""Before a model call: close the last step, check the limits, and reserve the call's worst case."""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.core.days import day_of
from ringi.core.errors import ModelBusy
from ringi.core.excerpts import clipped
from ringi.core.storage.records import Key
from ringi.core.storage.store import CapReached, Change, LostRace, retry_lost_races
from ringi.gate.calls.outcomes import ReadAhead, call_keys
from ringi.gate.calls.record import CallRef
from ringi.gate.limits.pauses import agent_pause
from ringi.gate.proposals import closed_step
from ringi.gate.published.records import InForce
from ringi.gate.run_endings import close_after, ending, finish_planned_end, stopped
from ringi.gate.runs.tree import read_ancestors, read_runs
from ringi.gate.undos import follow_undos
from ringi.loop import spend
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Results, message
from ringi.loop.conversation.trust import untrusted_sources
from ringi.loop.conversation.turns import History, Step, read_history
from ringi.loop.conversation.undone_effects import note_undos
from ringi.loop.delegation.waves import next_wave
from ringi.loop.events.text import erase_live_text
from ringi.loop.memory.recall import recall
from ringi.loop.memory.rules import preferences_in, reminded
from ringi.loop.model.failures import MAX_ATTEMPTS, STEP_KEPT_FAILING, ModelFailure
from ringi.loop.model.prices import price_of, worst_spend
from ringi.loop.model.requests import most_input_tokens
from ringi.loop.model.usage import Spend
from ringi.loop.requests.execution_input import bad_input
from ringi.loop.services import ModelServices
from ringi.loop.steps import guardrails, recovery, stop_reasons
from ringi.loop.steps.model_request import compose
from ringi.loop.steps.renewal import kept_until
from ringi.loop.steps.replies import adopt_wave
from ringi.loop.steps.toolbox_step import end_with_result
from ringi.wire.codes import RunReason
from ringi.wire.values import JsonObject


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    """One attempt at a model call, with its spend reserved. `run` is as that commit stored it."""

    run: AgentRun
    request: JsonObject
    history: History
    day: str
    reserved: Spend


class StepIsHeld(Exception):
    """The last step is not over: an approved call of it has to wait for its tool's breaker."""

    def __init__(self, run: AgentRun) -> None:
        self.run = run


@retry_lost_races
def prepare(
    deployment: ModelServices,
    key: Key[AgentRun],
    agent_name: str,
    execution: str,
    step: int,
    last_calls: Sequence[CallRef] = (),
) -> ModelCall | AgentRun:
    """The call to make, or else the run: it has ended, or has already taken this step.

    `last_calls` is only a hint, which lets their results be read together with the run.
    """
    pause = agent_pause(key.tenant, agent_name)
    in_force = InForce(tenant=key.tenant)
    # The calls' keys name the run too. `key` comes after them, so that it is read as an AgentRun.
    found = deployment.store.read([*call_keys(last_calls), key, pause.key(), in_force.key()])
    run = found.get(key)
    if not run or (run.agent, run.execution) != (agent_name, execution) or step > run.steps + 1:
        raise bad_input("The input names no run of this execution")
    # An attempt that died may have gone on storing live text after the session was erased.
    if run.status == "cancelled" and run.attempts:
        erase_live_text(deployment.store, run.tenant, run.id)
    if run.ended or step <= run.steps:
        return run
    if run.leaving:
        # The state machine has moved on, so nothing is left that could wind a procedure down.
        return finish_planned_end(deployment, run, run.leaving.but(winds_down=False))
    if run.open_below:
        _give_up_on_children(deployment, run)
        raise LostRace("Start again from what was just stored")
    ahead = ReadAhead(last_calls, found)
    history = read_history(
        deployment.store, run.session, run.first_turn, run.turn, closing=run, ahead=ahead
    )
    turns = history.turns
    if run.agent not in deployment.catalog.agents or not turns or turns[-1].run_id != run.id:
        return _fail(deployment, run, "run_lost", "The run's agent or its prompt no longer exists.")
    # If Bedrock had failed the last attempt, that attempt would have ended the run. So the fault is
    # in Ringi's own step.
    if run.attempts - run.throttles >= MAX_ATTEMPTS:
        return _fail(deployment, run, STEP_KEPT_FAILING.reason, STEP_KEPT_FAILING.detail)

    turn, changes = turns[-1], list[Change]()
    if turn.steps and turn.steps[-1].told is None:
        if any(result.is_held for result in turn.steps[-1].results):
            raise StepIsHeld(run)
        follow_undos(deployment, turn.steps[-1].reports)
        if not run.has_model:
            return end_with_result(deployment, run, turn.steps[-1])
        closed = _close(deployment, run, turn.steps[-1])
        if isinstance(closed, ModelFailure):
            return _unscreened(deployment, run, closed)
        run, changes = closed
    if not run.has_model:
        raise LostRace("Another delivery ended this toolbox's run between the reads")
    turn.prompt = reminded(turn.prompt, recall(deployment, run))
    # Keep the run's known sources too, because the turn that they came from may have expired.
    sources = tuple(sorted({*run.untrusted_sources, *untrusted_sources(history)}))
    run = run.but(untrusted_sources=sources, kept_until=kept_until(deployment, run))
    policy = deployment.catalog.agents[run.agent].policy
    paused = found.latest(pause).paused or _is_paused_above(deployment, run)
    if reason := stop_reasons.before_the_model(policy, run, turn, paused=paused):
        return _stop(deployment, run, reason, changes)
    if deployment.now() >= run.must_end_at:
        return _stop(deployment, run, "timeout", changes)
    if wave := next_wave(turn):
        run, _, adopted = adopt_wave(deployment, run, wave, turn, found.latest(in_force))
        deployment.commit([*changes, *adopted])
        return run
    if blocked := guardrails.prompt_is_blocked(deployment, turn):
        if isinstance(blocked, ModelFailure):
            return _unscreened(deployment, run, blocked)
        return _stop(deployment, run, "guardrail", changes)
    note_undos(deployment, history)
    return _reserve(deployment, run, history, changes)


def _give_up_on_children(deployment: ModelServices, run: AgentRun) -> None:
    """End the children that the state machine no longer waits for, so they cannot act later."""
    for child in read_runs(deployment.store, AgentRun, run.tenant, run.open_below):
        close_after(deployment, child.key(), deployment.executions.status(child))


def _is_paused_above(deployment: ModelServices, run: AgentRun) -> bool:
    pauses = [agent_pause(run.tenant, ancestor.agent) for ancestor in run.ancestors]
    found = deployment.store.read(pause.key() for pause in pauses) if pauses else None
    return bool(found and any(found.latest(pause).paused for pause in pauses))


def _close(
    deployment: ModelServices, run: AgentRun, step: Step
) -> tuple[AgentRun, list[Change]] | ModelFailure:
    """Close the step, and store the results that the model will see.

    Once this is committed, no call of the step can claim a key.
    """
    results = guardrails.screened_results(deployment, step)
    if isinstance(results, ModelFailure):
        return results
    step.results = [result.but(value=clipped(result.value)) for result in results]
    step.told = tuple(step.results)
    run, closing = closed_step(run, step.reports, step.told, deployment.now())
    remembers = deployment.catalog.agents[run.agent].remembers
    kept = preferences_in(run, step, deployment.now()) if remembers else []
    run = run.but(remembered=run.remembered or bool(kept))
    told = message(run, run.steps, Results(results=step.told, below=tuple(step.below)))
    return run, [*kept, told, *closing]


def _reserve(
    deployment: ModelServices, run: AgentRun, history: History, changes: list[Change]
) -> ModelCall | AgentRun:
    caps, options, now = (
        spend.caps_of(deployment.catalog, run),
        deployment.options,
        deployment.now(),
    )
    request = compose(deployment, run, history)
    price = price_of(request["modelId"], options)
    worst = worst_spend(most_input_tokens(request), options.max_tokens, price)
    # The ancestors are committed on condition that they are unchanged, so two children cannot both
    # spend the last of a cap.
    above = read_ancestors(deployment.store, run)
    capped = (each for each in (*above, run) if each.agent in caps)
    if any(spend.passes_run_cap(caps[each.agent], each.all_charged + worst) for each in capped):
        return _stop(deployment, run, "run_spend_cap", changes)
    day = day_of(now, options)
    paid = run.but(
        attempts=run.attempts + 1,
        charged=run.charged + worst,
        due_at=now + options.reconcile_after_seconds,
    )
    try:
        deployment.commit([paid, *above, *changes, *spend.reserve(caps, run, day, worst)])
    except CapReached:
        return _stop(deployment, run, "daily_spend_cap", changes)
    return ModelCall(
        run=paid.stored(),
        request=request,
        history=history,
        day=day,
        reserved=worst,
    )


def _stop(
    deployment: ModelServices, run: AgentRun, reason: RunReason, changes: list[Change]
) -> AgentRun:
    ended, stop = stopped(deployment, run, reason)
    deployment.commit([*changes, *stop])
    return ended


def _fail(deployment: ModelServices, run: AgentRun, reason: RunReason, detail: str) -> AgentRun:
    ended, changes = ending(deployment, run, "failed", reason, detail=detail)
    deployment.commit(changes)
    return ended


def _unscreened(deployment: ModelServices, run: AgentRun, failure: ModelFailure) -> AgentRun:
    """Retry the step or fail the run. Text that the guardrail could not screen is never used."""
    attempt, failures = run.attempts + 1, run.bedrock_failures + 1
    if attempt - run.throttles >= MAX_ATTEMPTS or failures >= failure.attempts:
        cause = recovery.to_blame(run, failure, attempt)
        return _fail(deployment, run, cause.reason, cause.detail)
    deployment.commit([run.but(attempts=attempt, bedrock_failures=failures)])
    raise ModelBusy("The guardrail did not answer")
