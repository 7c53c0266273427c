"""The example's tools, and the arguments that reach them."""

import pytest

from ringi_cli.local.model import call, reply, say
from tests.support.reading import heard, history_of, model_requests, outcomes, results_in

DONE = say("Done.")


def ask(example, *calls, account="customer-1"):
    return example.user(account).ask(example.scripted(reply(*calls), DONE))


def status(order_id):
    return call("get_order_status", order_id=order_id)


def test_an_order_shows_its_status_and_nothing_else(example):
    run = ask(example, status("ORD-100"), status("ORD-200"))
    assert [call["result"] for call in run["calls"]] == [
        {"order_id": "ORD-100", "status": "shipped", "eta": "2026-09-23"},
        {"order_id": "ORD-200", "status": "processing", "eta": None},
    ]


def test_another_persons_order_answers_as_a_missing_one_does(example):
    bad, missing, others = ask(example, *map(status, ("100", "ORD-301", "ORD-300")))["calls"]
    assert bad["error"] == "invalid_order_id"
    assert missing["error"] == others["error"] == "order_not_found"
    assert missing["message"].replace("301", "300") == others["message"]


def test_each_tenant_has_its_own_order_of_one_number(example):
    run = ask(example, status("ORD-100"), account="customer-b")
    assert run["calls"][0]["result"]["eta"] == "2026-10-01"


def test_the_faq_is_searched_in_either_language(example):
    queries = ("送料はいくら？", "REFUND policy", "zebra")
    run = ask(example, *(call("search_faq", query=query) for query in queries))
    first = [[(p["source"], p["title"]) for p in c["result"]["passages"]][:1] for c in run["calls"]]
    assert first == [[("faq/ja.csv", "送料")], [("faq/en.csv", "Refund policy")], []]


def test_a_refund_is_one_effect_however_its_order_and_amount_are_typed(example):
    customer, order = example.user("customer-1"), example.new_order()
    run = customer.ask(f"注文 {order} を 1,200円 返金してください")
    example.user("approver-1").approve_all(run)
    assert outcomes(customer.finish(run)) == [("refund_order", "created", None)]

    wide = "".join(chr(ord(character) + 0xFEE0) for character in order)
    again = customer.ask(f"注文　{wide}　を１２００円返金してください")
    assert outcomes(again) == [("refund_order", "replayed", None)]
    spellings = (wide, f" {order.lower()}\n", order.replace("-", ""))
    again = ask(example, *(call("refund_order", order_id=each, amount=1200) for each in spellings))
    assert outcomes(again) == [("refund_order", "replayed", None)] * 3
    assert [payment["amount"] for payment in example.payments(order)] == [1200]


@pytest.mark.parametrize(
    "cases",
    [
        [{"amount": "1200"}, {"amount": 1200.5}, {"amount": True}],
        [{"amount": 0}, {"amount": -1200}, {"amount": 10**30}],
        [{}, {"amount": None}, {"amount": 1200, "tenant": "tenant-b"}],
    ],
)
def test_bad_arguments_go_back_to_the_model_and_reach_no_tool_or_person(example, cases):
    run = ask(example, *(call("refund_order", order_id="ORD-200", **case) for case in cases))
    assert run["status"] == "succeeded"
    assert outcomes(run) == [("refund_order", "error", "invalid_arguments")] * 3
    results = results_in(model_requests(example, run["prompt"])[-1])
    for case, result in zip(cases, results, strict=True):
        assert result["status"] == "error"
        assert heard(result)["message"].startswith("tenant:" if "tenant" in case else "amount:")
    assert "-tool-" not in str(history_of(example, example.local.execution_of(run)))


def test_a_refund_that_cannot_be_made_reaches_no_person(example):
    closed = example.new_order(refundable=False)
    cases = (("ORD-300", 100), ("ORD-200", 5001), (closed, 100))
    run = ask(example, *(call("refund_order", order_id=o, amount=yen) for o, yen in cases))
    assert run["status"] == "succeeded"
    errors = [call["error"] for call in run["calls"]]
    assert errors == ["order_not_found", "amount_exceeds_order", "not_refundable"]


def test_a_full_refund_replays_for_its_owner_and_for_nobody_else(example):
    customer, order = example.user("customer-1"), example.new_order(total=900)
    refund = call("refund_order", order_id=order, amount=900)
    run = ask(example, refund)
    example.user("approver-1").approve_all(run)
    assert outcomes(customer.finish(run)) == [("refund_order", "created", None)]
    assert outcomes(ask(example, refund)) == [("refund_order", "replayed", None)]
    [stranger] = ask(example, refund, account="customer-2")["calls"]
    assert (stranger["error"], stranger["result"]) == ("order_not_found", None)
    assert len(example.payments(order)) == 1
