"""The test driver takes the same steps as the deployed state machine."""

import itertools
import json
from contextlib import contextmanager
from unittest import mock

import pytest

from ringi.testing import Sandbox
from ringi.testing import call as sandbox_call
from ringi.testing.driver import TaskFailed
from ringi.testing.engine import Engine
from ringi_cli.local.model import call, reply
from tests.effects.helpers import ask, finish, outcomes
from tests.harness import eventually, on_stack
from tests.labs import effects_lab
from tests.support.reading import history_of

CONVERSE, GATE, PARK, CHECK, RUN = (
    (kind, "ok") for kind in ("converse", "gate", "park", "check", "run")
)
# The agent, its call, what the bank does, the decision, and the call's outcome.
STORIES = {
    "a read": ("clerk", "look_up", [], None, "ok"),
    "an approved write": ("cashier", "pay_found", [], "approve", "created"),
    "a rejection": ("cashier", "pay_found", [], "reject", "rejected"),
    "two reads": ("clerk", "look_up", [], None, "ok"),
    "a wait for settlement": ("clerk", "pay_keyed", ["error", "error"], None, "created"),
}
STEPS = {
    "a read": [CONVERSE, RUN, CONVERSE],
    "an approved write": [CONVERSE, CHECK, GATE, PARK, GATE, RUN, CONVERSE],
    "two reads": [CONVERSE, RUN, RUN, CONVERSE],
    "a rejection": [CONVERSE, CHECK, GATE, PARK, GATE, CONVERSE],
    "a wait for settlement": [CONVERSE, CHECK, GATE, ("run", "NotYet"), RUN, CONVERSE],
}

TASKS = {
    "Start the run": "converse",
    "Converse": "converse",
    "Gate": "gate",
    "Wait for approvers": "park",
}


def deployed_steps(lab, run):
    """Each invocation in the execution's history: its kind, and "ok" or its error."""
    arn, steps = lab.local.execution_of(run), []
    eventually(lambda: history_of(lab, arn)[-1]["type"] == "ExecutionSucceeded")
    for event in history_of(lab, arn):
        entered = event.get("stateEnteredEventDetails", {})
        if entered.get("name") in TASKS:
            kind = TASKS[entered["name"]]
        elif event["type"] == "TaskStateEntered":
            [kind] = (item["phase"] for item in json.loads(entered["input"])["calls"])
        elif event["type"] == "MapStateEntered":
            # The emulator does not name the states inside a Map, so a story's calls are alike.
            [kind] = {item["phase"] for item in json.loads(entered["input"])["calls"]}
        elif event["type"] == "TaskScheduled":
            steps.append((kind, "ok"))
        elif failed := event.get("taskFailedEventDetails"):
            steps[-1] = (kind, failed["error"])
    return steps


@contextmanager
def driver_steps():
    steps, invoke = [], Engine.invoke

    def noting(engine, task, retried):
        try:
            result = yield from invoke(engine, task, retried)
        except TaskFailed as failed:
            steps.append((task.kind, failed.error))
            raise
        steps.append((task.kind, "ok"))
        return result

    with mock.patch.object(Engine, "invoke", noting):
        yield steps


def with_each_wait_once(steps):
    """How many retries a settlement takes depends on how fast the functions are."""
    return [
        step
        for key, repeats in itertools.groupby(steps)
        for step in ([key] if key[1] == "NotYet" else repeats)
    ]


@pytest.mark.parametrize("story", STORIES)
@on_stack
def test_the_driver_takes_the_steps_of_the_deployed_machine(lab, bank, monkeypatch, story):
    agent, tool, mishaps, decision, outcome = STORIES[story]

    count = 2 if story.startswith("two") else 1

    def calls(make):
        return [make(tool, order_id=bank.order(*mishaps).id, amount=1000) for _ in range(count)]

    run = ask(lab, reply(*calls(call)), agent=agent)
    if decision:
        lab.user("approver-1").decide(run["approvals"][0], decision).raise_for_status()
    run = finish(lab, run)
    deployed = deployed_steps(lab, run)

    monkeypatch.setenv("BANK_URL", bank.url)
    script = [calls(sandbox_call), "That is all."]
    with driver_steps() as driven, Sandbox(getattr(effects_lab, agent)) as desk:
        local = desk.ask("Do it.", script)
        local = getattr(desk, decision)(local) if decision else local

    assert outcomes(run) == [each.outcome for each in local.calls] == [outcome] * count
    assert with_each_wait_once(deployed) == with_each_wait_once(driven) == STEPS[story]
