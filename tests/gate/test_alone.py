"""The gate serves a client that has no model, prompt or conversation."""

import subprocess
import sys

import pytest

from ringi import Agent, Caller, Checked, Effect, Policy, tool
from ringi.core.audit_events import read_trail
from ringi.core.aws import client
from ringi.gate.calls.tool_requests import CallRequest
from ringi.gate.decisions import decide
from ringi.gate.grants import pass_gate
from ringi.gate.runs.record import Run
from ringi.gate.worker.deliveries import serve_call
from ringi.testing.account import WIRING
from tests.gate.smallest_client import close, propose

ALICE = Caller(tenant="acme", user="alice")
APPROVER = Caller(tenant="acme", user="bob", groups=("approvers",))


class Desk:
    def __init__(self, sandbox):
        self.paid, self.receipt = [], "RF-1"

        @tool(
            effect=Effect(operation="refund", entity="order_id"),
            check=lambda args, call: Checked(preview={"yen": args.yen}),
        )
        def refund(order_id: str, yen: int) -> str:
            """Refund an order."""
            self.paid.append((order_id, yen))
            return self.receipt

        policy = Policy(approval_required=["refund"])
        agent = Agent(name="shop", instructions="Unused.", tools=[refund], policy=policy)
        self.refund, self.services = refund, sandbox(agent)._deployment

    def new_run(self, run_id):
        now = self.services.now()
        about = {"agent": "shop", "caller": ALICE, "execution": "none"}
        return Run(id=run_id, root_id=run_id, created_at=now, due_at=now + 60, **about)

    def deliver(self, ref, phase):
        request = CallRequest(phase=phase, agent="shop", call=ref)
        serve_call(self.services, self.refund, request, self.services.now() + 10)


@pytest.fixture
def desk(sandbox, on_dynamodb):
    return Desk(sandbox)


REFUND = ("refund", {"order_id": "ORD-1", "yen": 1200})


def test_a_refund_goes_from_proposal_to_payment(desk):
    services, run = desk.services, desk.new_run("first")
    calls = [REFUND, ("wire_money", {})]
    submitted = propose(services, run, calls, reason="It broke.", untrusted_sources=["mail"])
    assert [each.phase for each in submitted] == ["check", None]
    desk.deliver(submitted[0].ref, "check")

    [approval] = pass_gate(services, run.reference, 1).approvals
    assert (approval.model_says, approval.untrusted_sources) == ("It broke.", ("mail",))
    desk.deliver(submitted[0].ref, "run")
    assert (approval.current.preview, desk.paid) == ({"yen": 1200}, [])

    decide(services, APPROVER, approval.id, choice="approve", digest=approval.digest())
    for ref in 2 * pass_gate(services, run.reference, 1).granted:
        desk.deliver(ref, "run")
    results = close(services, run, submitted)
    assert [(each.outcome, each.value) for each in results] == [
        ("created", "RF-1"),
        ("denied", None),
    ]
    assert (desk.paid, services.store.latest(run).status) == ([("ORD-1", 1200)], "succeeded")

    trail = [event.type for event in read_trail(services.store, "acme", run.id)]
    assert (trail[0], *trail[-3:]) == (
        "run.requested",
        "effect.claimed",
        "effect.done",
        "run.ended",
    )
    assert client("dynamodb").scan(TableName=WIRING.tables["conversations"])["Items"] == []


def test_a_call_that_was_granted_cannot_run_once_its_run_is_closed(desk):
    services, run = desk.services, desk.new_run("first")
    submitted = propose(services, run, [REFUND])
    desk.deliver(submitted[0].ref, "check")
    [approval] = pass_gate(services, run.reference, 1).approvals
    decide(services, APPROVER, approval.id, choice="approve", digest=approval.digest())
    [granted] = pass_gate(services, run.reference, 1).granted
    [result] = close(services, run, submitted)
    desk.deliver(granted, "run")
    assert (result.outcome, desk.paid) == ("error", [])


def test_a_client_gets_a_long_result_whole(desk):
    services, run, desk.receipt = desk.services, desk.new_run("first"), "x" * 50_000
    submitted = propose(services, run, [REFUND])
    desk.deliver(submitted[0].ref, "check")
    [approval] = pass_gate(services, run.reference, 1).approvals
    decide(services, APPROVER, approval.id, choice="approve", digest=approval.digest())
    desk.deliver(*pass_gate(services, run.reference, 1).granted, "run")
    assert [each.value for each in close(services, run, submitted)] == [desk.receipt]


def test_the_gate_loads_nothing_of_the_loop():
    code = (
        "import sys, ringi.gate.proposals, ringi.gate.grants, ringi.gate.decisions, "
        "ringi.gate.worker.deliveries; "
        "print([m for m in sys.modules if m.startswith('ringi.loop')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
