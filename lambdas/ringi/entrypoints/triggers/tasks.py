"""Serve a task of the user's own state machine: start its run, and answer once that has ended."""

import json
from contextlib import suppress
from http import HTTPStatus
from typing import ClassVar

from pydantic import Field

from ringi.core.errors import Refused
from ringi.core.excerpts import clipped
from ringi.core.storage.records import partition
from ringi.core.storage.store import Delete, LostRace
from ringi.entrypoints.triggers.trigger import TriggerWiring, fire, is_event
from ringi.gate.calls.results import SUCCESSES
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.runs.executions import fail_task, finish_task
from ringi.gate.runs.task_tokens import TaskToken
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.turns import read_turn
from ringi.loop.conversation.views import call_views
from ringi.loop.steps.outputs import MAX_OUTPUT_CHARACTERS, output_with_answer
from ringi.wire.values import Json, JsonObject, Value

ERROR_PREFIX = "Ringi."
# Step Functions takes a cause of up to 32,768 characters.
MAX_CAUSE_CHARACTERS = 30_000


class TaskEvent(Value):
    token: str = Field(repr=False)
    # The execution, the state and when it was entered. A retry of the task has the same.
    place: list[str]
    message: Json


class WaitingTask(TaskToken):
    """It is deleted once it is answered. An agent's run can wait for longer than any retention."""

    retention: ClassVar = None

    # Set if the task's own run only repeated the accepted call of the run that it is filed under.
    own_run_id: str | None = None


def may_pass(refusal: Refused) -> bool:
    """Whether the same request could succeed later."""
    return refusal.status == HTTPStatus.TOO_MANY_REQUESTS or refusal.status >= 500


def serve_task(deployment: GateServices, trigger: TriggerWiring, task: TaskEvent) -> None:
    try:
        # Two items of a Map can enter a state in the same millisecond.
        run = fire(deployment, trigger, task.message, [*task.place, task.message])
    except Refused as refusal:
        fail_task(task.token, ERROR_PREFIX + refusal.code, refusal.detail[:MAX_CAUSE_CHARACTERS])
        return
    waiting = WaitingTask(name=_waiting(trigger, run.tenant, run.id), token=task.token)
    with suppress(LostRace):
        deployment.commit([waiting])
    # The news of a quick run's end may have come before the token was stored.
    answer_waiting(deployment, trigger, run.tenant, run.id)


def is_news_of_an_end(source_arn: str, trigger: TriggerWiring, message: Json) -> bool:
    """Rules send whole events to the trigger's own queue. Only Ringi's sends a bare `detail`."""
    return source_arn == trigger.queue_arn and not is_event(message)


def answer_waiting(
    deployment: GateServices, trigger: TriggerWiring, tenant: str, run_id: str
) -> None:
    run = deployment.store.get(agent_run_key(tenant, run_id))
    if not run or not run.ended:
        return
    for waiting in list(deployment.store.query(WaitingTask, _waiting(trigger, tenant, run_id))):
        own = waiting.own_run_id and deployment.store.get(agent_run_key(tenant, waiting.own_run_id))
        error, output = _outcome(deployment, own or run)
        if error == "accepted" and _waits_on(deployment, trigger, waiting, run, output["key"]):
            continue
        if error:
            cause = {name: output[name] for name in output.keys() - {"result", "arguments"}}
            fail_task(waiting.token, ERROR_PREFIX + error, _json(cause)[:MAX_CAUSE_CHARACTERS])
        else:
            finish_task(waiting.token, _json(output))
        deployment.commit([Delete(waiting.key())])


def _waits_on(
    deployment: GateServices, trigger: TriggerWiring, task: WaitingTask, run: AgentRun, key: str
) -> bool:
    """Keep a task until its effect is settled, if the news of that will reach this trigger."""
    effect = EffectKey.parse(key)
    entry = deployment.store.get(entry_key(effect)) if effect else None
    if not entry or (entry.agent, entry.caller.user) != (run.agent, run.caller.user):
        return False
    if entry.run_id != run.id:
        name = _waiting(trigger, run.tenant, entry.run_id)
        moved = WaitingTask(name=name, token=task.token, own_run_id=task.own_run_id or run.id)
        with suppress(LostRace):
            deployment.commit([moved, Delete(task.key())])
        answer_waiting(deployment, trigger, run.tenant, entry.run_id)
    return True


def _waiting(trigger: TriggerWiring, tenant: str, run_id: str) -> str:
    return partition(tenant, "tasks", trigger.name, run_id)


def _json(value: JsonObject) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _outcome(deployment: GateServices, run: AgentRun) -> tuple[str | None, JsonObject]:
    """A call that was not done fails the task, so no later state can assume that it was."""
    turn = read_turn(deployment.store, run)
    if run.has_model or not turn:
        is_whole = turn and run.status == "succeeded"
        error = None if is_whole else run.status if turn else "erased"
        return error, output_with_answer(run, turn).model_dump()
    [[call]] = call_views(run, turn)
    output = {"run_id": run.id, "reference": run.caller_reference}
    output |= call.model_dump(include={"outcome", "error", "message", "comment", "key", "edited"})
    output |= {
        "result": clipped(call.result, 2 * MAX_OUTPUT_CHARACTERS),
        "arguments": clipped(call.arguments, MAX_OUTPUT_CHARACTERS),
    }
    if call.outcome in SUCCESSES:
        return None, output
    return "in_doubt" if call.uncertain else call.outcome, output
