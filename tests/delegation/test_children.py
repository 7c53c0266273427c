"""A child acts for the same caller, inside the same bounds."""

import threading

from ringi_cli.local.model import call, fail, reply, say
from tests.delegation.helpers import DONE, asks, child_of, refunds, sent
from tests.harness import eventually, on_stack
from tests.support.reading import ending


@on_stack
def test_a_child_acts_for_the_caller_and_its_usage_is_the_roots(lab, customer):
    prompt = lab.scripted(asks(lab, "reader", call("whoami"), say("It is them.")), DONE)
    run = customer.ask(prompt, "lead")
    child = child_of(customer, run)
    assert (run["answer"], run["calls"][0]["result"]) == ("Done.", {"answer": "It is them."})
    assert child["calls"][0]["result"] == {"text": "tenant-a/customer-1"}
    assert (child["root_id"], child["parent_id"]) == (run["id"], run["id"])
    assert run["usage"]["total_tokens"] > child["usage"]["total_tokens"] > 0
    for_operator = lab.user("operator-1").read(f"/v1/runs/{child['id']}")
    assert for_operator["execution_arn"] == lab.local.execution_of(child)
    assert child["id"] not in [each["id"] for each in customer.read("/v1/runs")["items"]]
    for stranger in ("customer-2", "customer-b"):
        assert lab.user(stranger).get(f"/v1/runs/{child['id']}").status_code == 404


def test_a_child_cannot_do_what_its_caller_cannot(lab, customer):
    order = lab.new_order(owner="customer-2")
    run = customer.ask(lab.scripted(refunds(lab, "teller", order), DONE), "lead")
    assert child_of(customer, run)["calls"][0]["outcome"] == "error"
    assert lab.payments(order) == []


def test_an_agent_for_operators_stays_so_through_another(lab):
    outcomes = [
        lab.user(name).ask(lab.scripted(asks(lab, "insider", DONE), DONE), "lead")["calls"][0]
        for name in ("customer-1", "operator-1")
    ]
    assert [(each["outcome"], each["error"]) for each in outcomes] == [
        ("denied", "not_permitted"),
        ("ok", None),
    ]


def test_a_specialist_cannot_be_asked_directly(customer):
    response = customer.post("/v1/runs", json={"agent": "teller", "prompt": "Hi"})
    assert response.json()["code"] == "unknown_agent"


@on_stack
def test_a_grandchilds_approval_shows_on_the_root_and_pays_once(lab, customer):
    order, approver = lab.new_order(), lab.user("approver-1")
    prompt = lab.scripted(asks(lab, "middle", refunds(lab, "refunder", order), DONE), DONE)
    run = customer.ask(prompt, "lead")
    [approval_id] = run["approvals"]
    inbox = {each["id"]: each for each in approver.read("/v1/approvals")["items"]}
    assert (run["status"], inbox[approval_id]["root_run_id"]) == ("waiting", run["id"])
    assert customer.decide(approval_id).status_code == 403
    approver.approve_all(run)
    assert ending(customer.finish(run)) == ("succeeded", None)
    assert len(lab.payments(order)) == 1
    # The root's model hears of the effect from Ringi, and not only from its child.
    assert "created" in sent(lab, prompt)


@on_stack
def test_two_children_with_one_intent_make_one_effect(lab, customer):
    order = lab.new_order()
    both = reply(refunds(lab, "teller", order), refunds(lab, "teller", order))
    run = customer.ask(lab.scripted(both, DONE), "lead")
    outcomes = {child_of(customer, run, index)["calls"][0]["outcome"] for index in (0, 1)}
    assert (outcomes, len(lab.payments(order))) == ({"created", "replayed"}, 1)


def test_untrusted_text_is_marked_down_the_tree_and_up_it(lab, customer):
    for reading in (call("read_mail"), asks(lab, "reader", call("read_mail"), DONE)):
        order = lab.new_order()
        run = customer.ask(lab.scripted(reading, refunds(lab, "teller", order), DONE), "lead")
        assert (run["status"], run["untrusted_sources"]) == ("waiting", ["read_mail"])
        assert lab.payments(order) == []


@on_stack
def test_cancelling_the_root_ends_the_tree_and_withdraws_its_approvals(lab, customer):
    order = lab.new_order()
    prompt = lab.scripted(asks(lab, "middle", refunds(lab, "refunder", order), DONE), DONE)
    waiting = customer.ask(prompt, "lead")
    run = customer.post(f"/v1/runs/{waiting['id']}/cancel").json()
    middle = child_of(customer, run)
    tree = [run, middle, child_of(customer, middle)]
    assert [each["status"] for each in tree] == ["cancelled"] * 3
    assert lab.user("approver-1").decide(waiting["approvals"][0]).status_code == 409
    states = lab.local.client("stepfunctions")
    for each in tree:
        arn = lab.local.execution_of(each)
        eventually(lambda arn=arn: states.describe_execution(executionArn=arn).get("stopDate"))
    assert lab.payments(order) == []


def test_a_cancelled_root_reports_what_a_child_had_done(lab, customer):
    order, other = lab.new_order(), lab.new_order()
    both = reply(refunds(lab, "teller", order), refunds(lab, "refunder", other))
    run = customer.ask(lab.scripted(both, DONE), "lead")
    customer.finish(child_of(customer, run))
    answer = customer.post(f"/v1/runs/{run['id']}/cancel").json()["answer"]
    assert f"cancelling did not undo it: “Refund 1,200 yen on order {order}”." in answer
    assert f"Not done: refund_order ({other}). The request ended first." in answer


def test_the_roots_spend_cap_stops_a_child_that_has_none(lab, customer):
    costly = reply(call("whoami"), usage={"inputTokens": 59_000})
    run = customer.ask(lab.scripted(asks(lab, "reader", costly, DONE), DONE), "thrifty")
    assert ending(child_of(customer, run)) == ending(run) == ("stopped", "run_spend_cap")


def test_pausing_the_root_agent_stops_a_childs_write(lab, customer, monkeypatch):
    order, operator, approver = lab.new_order(), lab.user("operator-1"), lab.user("approver-1")
    run = customer.ask(lab.scripted(refunds(lab, "refunder", order), DONE), "lead")
    path, why = "/v1/pauses/agent/lead", {"reason": "A drill."}
    assert operator.put(path, json=why).is_success
    assert approver.decide(run["approvals"][0]).json()["code"] == "paused"
    operator.delete(path)
    # This time the pause comes between the approval and the call.
    with monkeypatch.context() as patch:
        patch.setattr(lab.engine, "run_until_quiet", lambda: None)
        approver.approve_all(run)
        assert operator.put(path, json=why).is_success
    lab.advance(1)
    assert ending(customer.finish(run)) == ("stopped", "paused")
    assert lab.payments(order) == []


def test_a_failed_child_is_reported_as_missing_whatever_the_model_says(lab, customer):
    both = reply(asks(lab, "reader", fail("AccessDeniedException")), asks(lab, "second", DONE))
    run = customer.ask(lab.scripted(both, say("All is well.")), "lead")
    assert [each["outcome"] for each in run["calls"]] == ["error", "ok"]
    assert "## What is missing\n\n- `reader` gave no finding (model_" in run["answer"]
    verdict = customer.read(f"/v1/runs/{run['id']}/trace")["verdict"]
    assert (verdict["agent"], verdict["depth"], verdict["boundary"]) == ("reader", 1, "permission")


@on_stack
def test_a_child_whose_execution_is_stopped_does_not_hold_up_its_parent(lab, customer):
    order = lab.new_order()
    run = customer.ask(lab.scripted(refunds(lab, "refunder", order), DONE), "lead")
    arn = lab.local.execution_of(child_of(customer, run))
    lab.local.client("stepfunctions").stop_execution(executionArn=arn)
    ended = customer.finish(run)
    assert (ended["status"], ended["calls"][0]["error"]) == ("succeeded", "execution_stopped")
    assert lab.user("approver-1").decide(run["approvals"][0]).status_code == 409


@on_stack
def test_children_of_one_reply_run_at_once(lab, customer):
    together = threading.Barrier(3, timeout=30)

    def meet(request):
        together.wait()
        return DONE

    three = reply(*(asks(lab, "second", meet) for _ in range(3)))
    run = customer.ask(lab.scripted(three, DONE), "lead")
    assert [each["outcome"] for each in run["calls"]] == ["ok"] * 3


@on_stack
def test_erasing_a_session_erases_its_children(lab, customer):
    run = customer.ask(lab.scripted(asks(lab, "second", say("A secret.")), DONE), "lead")
    assert customer.delete(f"/v1/sessions/{run['session_id']}?agent=lead").is_success
    child = child_of(customer, run)
    assert (child["prompt"], child["answer"]) == (None, None)


def test_the_write_of_a_child_that_then_fails_is_told(lab, customer):
    refund = call("refund_order", order_id=lab.new_order(), amount=1200)
    failing = asks(lab, "teller", refund, fail("AccessDeniedException"))
    run = customer.ask(lab.scripted(failing, say("The refund failed.")), "lead")
    assert "Done: refund_order" in run["answer"]


def test_a_failed_grandchild_is_reported(lab, customer):
    deep = asks(lab, "middle", asks(lab, "reader", fail("AccessDeniedException")), DONE)
    assert "`reader` gave no finding" in customer.ask(lab.scripted(deep, DONE), "lead")["answer"]


def test_a_childs_session_cannot_be_erased_alone(lab, customer):
    child = child_of(customer, customer.ask(lab.scripted(asks(lab, "reader", DONE), DONE), "lead"))
    assert customer.delete(f"/v1/sessions/child%252F{child['id']}").status_code == 404
