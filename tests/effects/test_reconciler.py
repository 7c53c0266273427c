"""The reconciler repairs what a crash or a lost event left behind."""

import json
import uuid

import pytest

from ringi import Caller
from ringi.gate.decisions import decide
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import create_run
from tests.effects.helpers import (
    effect_of,
    finish,
    log_of,
    outcomes,
    pay,
    reconcile,
    start,
    tokens,
    waiting,
)
from tests.harness import eventually, on_stack

pytestmark = on_stack


@pytest.fixture
def events_are_lost(lab):
    events = lab.local.client("events")
    names = (rule["Name"] for rule in events.list_rules()["Rules"])
    rules = [name for name in names if "ExecutionDied" in name]
    assert rules
    for rule in rules:
        events.disable_rule(Name=rule)
    yield
    for rule in rules:
        events.enable_rule(Name=rule)


def stop_in_the_console(lab, run):
    lab.local.client("stepfunctions").stop_execution(executionArn=lab.local.execution_of(run))


def finished_invocations(lab, function):
    return log_of(lab, function).count("END RequestId")


def status(lab, run_id):
    return lab.user("customer-1").read(f"/v1/runs/{run_id}")["status"]


def test_it_closes_a_dead_run_and_settles_the_lease_that_it_left(lab, bank, events_are_lost):
    order = bank.order("hang, pay, crash")
    run = start(lab, pay(order, tool="pay_briefly"))
    eventually(lambda: order.requests)
    stop_in_the_console(lab, run)
    order.released.set()
    assert (status(lab, run["id"]), effect_of(lab, order)["state"]) == ("running", "pending")

    eventually(lambda: reconcile(lab) or effect_of(lab, order)["state"] == "done")
    run = finish(lab, run)
    assert (run["reason"], outcomes(run), order.paid) == ("execution_stopped", ["created"], [1000])
    assert effect_of(lab, order)["settled_by"] == "lookup"


def test_stopping_a_waiting_execution_withdraws_its_approval(lab, bank):
    run, approval = waiting(lab, pay(bank.order()))
    stop_in_the_console(lab, run)
    assert finish(lab, run)["reason"] == "execution_stopped"
    assert lab.user("approver-1").read(f"/v1/approvals/{approval}")["status"] == "withdrawn"


def test_it_wakes_a_run_whose_decision_was_stored_but_never_delivered(lab, bank, cut_off):
    order, before = bank.order(), finished_invocations(lab, "gate")
    run, approval = waiting(lab, pay(order))
    asleep = eventually(lambda: tokens(cut_off, run))
    # The step that left the token looks for a decision once more, so it has to be over.
    eventually(lambda: finished_invocations(lab, "gate") >= before + 2)
    digest = lab.user("approver-1").read(f"/v1/approvals/{approval}")["digest"]
    approver = Caller(tenant="tenant-a", user="approver-1", groups=("approvers",))
    decided = decide(cut_off, approver, approval, choice="approve", digest=digest)
    assert decided.status == "approved"
    assert (tokens(cut_off, run), order.requests) == (asleep, [])

    eventually(lambda: reconcile(lab) or order.paid)
    assert outcomes(finish(lab, run)) == ["created"]


def test_it_closes_a_run_whose_execution_never_started(lab, cut_off):
    run_id, caller = uuid.uuid4().hex, Caller(tenant="tenant-a", user="customer-1")
    execution = cut_off.wiring.execution_arn("support", run_id)
    create_run(cut_off, caller, RunRequest(agent="support", prompt="Hello"), run_id, execution)
    eventually(lambda: reconcile(lab) or status(lab, run_id) == "failed")
    assert lab.user("customer-1").read(f"/v1/runs/{run_id}")["reason"] == "not_started"


def test_its_role_can_query_an_index_and_cannot_scan(lab):
    """The emulator enforces IAM, so the repairs above were made with these rights alone."""
    iam, functions = lab.local.client("iam"), lab.local.client("lambda")
    arn = functions.get_function_configuration(FunctionName="ringi-dev-reconciler")["Role"]
    role = {"RoleName": arn.rpartition("/")[2]}
    names = iam.list_role_policies(**role)["PolicyNames"]
    rights = json.dumps(
        [iam.get_role_policy(**role, PolicyName=n)["PolicyDocument"] for n in names]
    )
    assert "/index/by_due" in rights
    assert "dynamodb:Scan" not in rights
    assert "dynamodb:*" not in rights
    assert iam.list_attached_role_policies(**role)["AttachedPolicies"] == []
