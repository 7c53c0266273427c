"""Steps, working time, repeated failures and pauses."""

import time

import pytest

from ringi_cli.local.model import call, reply
from tests.harness import eventually, on_stack
from tests.limits.helpers import DONE, ask, errors, items, limits_reached, new_tag
from tests.support.reading import ending, model_requests, outcomes, verdict

# A little over the working time of the agent `hurried`.
TOO_LONG = 4.1


def test_a_run_makes_at_most_max_steps_model_calls(lab):
    customer, tag = lab.user("customer-1"), new_tag()
    prompt = lab.scripted(call("look_up", tag=tag, then="refuse"), *[call("look_up", tag=tag)] * 9)
    run = customer.ask(prompt, "general")
    assert ending(run) == ("stopped", "max_steps")
    assert (len(model_requests(lab, prompt)), len(lab.downstream.seen(tag))) == (5, 4)
    assert verdict(customer, run) == ("look_up", "plan")


@on_stack
def test_working_time_counts_model_and_tool_calls_but_not_people(lab):
    customer, tag, held = lab.user("customer-1"), new_tag(), new_tag()
    patient = ask(lab, "hurried", call("pay", tag=new_tag()))
    slow_model = lab.scripted(reply(call("look_up", tag=tag), delay=TOO_LONG))
    slow_tool = lab.scripted(call("look_up", tag=held), DONE)
    with lab.downstream.holding(held):
        thinking, working = (customer.start(each, "hurried") for each in (slow_model, slow_tool))
        eventually(lambda: lab.downstream.seen(held))
        time.sleep(TOO_LONG)
    thinking, working = customer.wait(thinking), customer.wait(working)
    assert ending(thinking) == ending(working) == ("stopped", "timeout")
    assert (errors(thinking), lab.downstream.seen(tag)) == (["timeout"], [])
    assert outcomes(working) == [("look_up", "ok", None)]
    assert len(model_requests(lab, slow_tool)) == 1

    lab.user("approver-1").approve_all(patient)
    patient = customer.finish(patient)
    assert (patient["status"], outcomes(patient)) == ("succeeded", [("pay", "created", None)])


def test_a_model_that_repeats_a_failing_call_is_stopped_but_one_that_varies_it_is_not(lab):
    customer, tag = lab.user("customer-1"), new_tag()
    run = customer.ask(lab.scripted(*[call("look_up", tag=tag, then="refuse")] * 5), "general")
    assert (ending(run), len(lab.downstream.seen(tag))) == (("stopped", "repeated_failure"), 3)
    assert limits_reached(customer, run) == ["repeated_failure"]
    varied = [call("look_up", tag=new_tag(), then="refuse") for _ in range(3)]
    assert customer.ask(lab.scripted(*varied, DONE), "general")["status"] == "succeeded"


@pytest.fixture
def pause(lab):
    operator, paths = lab.user("operator-1"), []

    def put(path):
        paths.append(f"/v1/pauses/{path}")
        assert operator.put(paths[-1], json={"reason": "A drill."}).json()["paused"]
        return lambda: operator.delete(f"/v1/pauses/{path}").raise_for_status()

    yield put
    for path in paths:
        operator.delete(path)


@on_stack
def test_a_paused_tool_runs_no_call_in_its_tenant_until_it_is_resumed(lab, pause):
    customer, tag = lab.user("customer-1"), new_tag()
    # The approved call cannot start until the other call of its reply has been decided.
    run = ask(lab, "reviewed", call("pay", tag=tag), call("pay", tag=new_tag()))
    approver, (approved, waiting) = lab.user("approver-1"), run["approvals"]
    approver.decide(approved).raise_for_status()
    resume = pause("tool/pay")
    assert approver.decide(waiting).json()["code"] == "paused"
    approver.decide(waiting, "reject").raise_for_status()
    assert errors(customer.finish(run)) == ["paused", "rejected"]
    assert approver.read(f"/v1/approvals/{approved}")["outcome_error"] == "paused"
    run = ask(lab, "general", call("pay", tag=tag), call("look_up", tag=new_tag()))
    assert (errors(run), lab.downstream.seen(tag)) == (["paused", None], [])
    assert errors(ask(lab, "general", call("pay", tag=tag), account="customer-b")) == [None]
    resume()
    assert outcomes(ask(lab, "general", call("pay", tag=tag))) == [("pay", "created", None)]
    for event in ("operator.paused", "operator.resumed"):
        assert items(lab, "audit", event)


@on_stack
def test_a_paused_agent_stops_its_runs_and_starts_none_until_it_is_resumed(lab, pause):
    customer, tag = lab.user("customer-1"), new_tag()
    prompt = lab.scripted(call("look_up", tag=tag), DONE)
    with lab.downstream.holding(tag):
        run = customer.start(prompt, "general")
        eventually(lambda: lab.downstream.seen(tag))
        resume = pause("agent/general")
    assert ending(customer.wait(run)) == ("stopped", "paused")
    refused = customer.post("/v1/runs", json={"agent": "general", "prompt": prompt})
    assert (refused.status_code, refused.json()["code"]) == (503, "paused")
    assert [a["name"] for a in customer.read("/v1/agents")["items"] if a["paused"]] == ["general"]
    resume()
    assert customer.ask(prompt, "general")["status"] == "succeeded"


def test_only_an_operator_pauses_and_only_what_exists(lab):
    operator, body = lab.user("operator-1"), {"reason": "A drill."}
    assert lab.user("approver-1").put("/v1/pauses/tool/pay", json=body).status_code == 403
    assert lab.user("customer-1").delete("/v1/pauses/tool/pay").status_code == 403
    assert operator.put("/v1/pauses/tool/nothing", json=body).status_code == 404
    assert operator.put("/v1/pauses/user/pay", json=body).status_code == 422
    assert operator.put("/v1/pauses/tool/pay", json={}).status_code == 422
