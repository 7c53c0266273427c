"""An unknown outcome is recorded as unknown, and settled by a lookup, a retry or an operator."""

from tests.effects.helpers import (
    ask,
    effect_of,
    events,
    finish,
    heard,
    outcomes,
    pay,
    refusal,
    start,
)
from tests.harness import eventually, on_stack


def resolve(lab, effect, by="operator-1", **body):
    path = f"/v1/effects/{effect['id']}/resolution"
    return lab.user(by).post(path, json={"reason": "I rang the bank."} | body)


def test_a_lookup_finds_a_payment_whose_response_was_an_error(lab, bank):
    order = bank.order("pay, error")
    run = ask(lab, pay(order))
    assert (outcomes(run), len(order.requests)) == (["created"], 1)
    assert events(lab, run, "effect.") == ["effect.claimed", "effect.in_doubt", "effect.done"]
    assert effect_of(lab, order)["settled_by"] == "lookup"


def test_a_lookup_that_finds_nothing_counts_only_once_the_request_can_no_longer_land(lab, bank):
    order = bank.order("error")
    run = ask(lab, pay(order))
    assert [(each["outcome"], each["error"]) for each in run["calls"]] == [
        ("error", "not_performed")
    ]
    effect = effect_of(lab, order)
    assert (effect["state"], effect["settled_by"]) == ("failed", "lookup")
    assert effect["settled_at"] >= effect["quiet_at"]


@on_stack
def test_a_function_that_times_out_after_paying_does_not_pay_again(lab, bank):
    order = bank.order("pay, hang")
    run = ask(lab, pay(order, tool="pay_briefly"))
    order.released.set()
    assert (outcomes(run), len(order.requests)) == (["created"], 1)
    assert events(lab, run, "effect.") == ["effect.claimed", "effect.in_doubt", "effect.done"]


def test_a_retry_hands_the_downstream_the_same_key(lab, bank):
    order = bank.order("pay, error")
    run = ask(lab, pay(order, tool="pay_keyed"))
    first, second = order.requests
    assert (outcomes(run), first, order.paid) == (["created"], second, [1000])
    effect = effect_of(lab, order)
    assert (effect["settled_by"], effect["fence"]) == ("retry", 2)
    assert effect["idempotency_key"] == first["idempotency_key"]


@on_stack
def test_an_unknown_outcome_is_told_as_unknown_until_an_operator_says_that_it_happened(lab, bank):
    order, operator = bank.order("pay, error"), lab.user("operator-1")
    blind = pay(order, tool="pay_blind")
    run = ask(lab, blind, blind)
    assert (outcomes(run), len(order.requests)) == (["in_doubt", "in_doubt"], 1)
    [told] = heard(lab, run)
    assert (told["outcome"], told["error"]) == ("in_doubt", "outcome_unknown")
    assert "unknown" in run["answer"]
    assert "fail" not in f"{told} {run['answer']}"

    effect = effect_of(lab, order)
    assert effect["needs_operator"]
    assert effect in operator.read("/v1/effects", state="in_doubt")["items"]
    happened = {"happened": True, "result": {"amount": 1000}}
    assert refusal(lab.user("customer-1").get("/v1/effects")) == (403, "not_an_operator")
    assert refusal(resolve(lab, effect, "approver-1", **happened)) == (403, "not_an_operator")
    assert refusal(resolve(lab, effect, happened=True)) == (422, "invalid_result")
    assert refusal(resolve(lab, effect, happened=True, result=[])) == (422, "invalid_result")
    assert refusal(resolve(lab, effect, fence=2, **happened)) == (409, "stale_fence")
    for _ in range(2):
        assert resolve(lab, effect, **happened).json()["settled_by"] == "operator"
    assert refusal(resolve(lab, effect, happened=False)) == (409, "already_settled")

    settled = finish(lab, run)
    assert outcomes(settled) == ["created", "replayed"]
    assert settled["calls"][0]["result"]["amount"] == 1000
    assert "unknown" not in settled["answer"]
    [done] = [event for event in operator.audit(run) if event["type"] == "effect.done"]
    assert (done["actor"]["user"], done["detail"]["reason"]) == ("operator-1", "I rang the bank.")


def test_an_operator_who_says_that_it_did_not_happen_frees_the_key(lab, bank):
    order = bank.order("error")
    run = ask(lab, pay(order, tool="pay_blind"))
    effect = effect_of(lab, order)
    lab.advance(60)
    assert resolve(lab, effect, happened=False).status_code == 200
    assert outcomes(finish(lab, run)) == ["error"]
    assert outcomes(ask(lab, pay(order, tool="pay_blind"))) == ["created"]
    assert (outcomes(finish(lab, run)), order.paid) == (["error"], [1000])


@on_stack
def test_a_run_cancelled_during_its_payment_says_unknown_and_then_done(lab, bank):
    order, customer = bank.order("hang, pay"), lab.user("customer-1")
    run = start(lab, pay(order))
    eventually(lambda: order.requests)
    cancelled = customer.post(f"/v1/runs/{run['id']}/cancel").json()
    assert (cancelled["status"], outcomes(cancelled)) == ("cancelled", ["in_doubt"])
    assert "unknown" in cancelled["answer"]
    order.released.set()
    eventually(lambda: outcomes(finish(lab, run)) == ["created"])
    assert (
        "This went through, and cancelling did not undo it: pay_found" in finish(lab, run)["answer"]
    )
