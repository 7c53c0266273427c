"""What an approver sees, and what approving, rejecting and editing do."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from ringi_cli.local.model import call, reply
from tests.effects.helpers import ask, events, finish, heard, outcomes, pay, refusal, waiting
from tests.harness import on_stack


def edit(approver, approval, order, amount, **fields):
    arguments = {"order_id": order.id, "amount": amount}
    return approver.decide(approval, "edit", arguments=arguments, **fields)


def test_the_approver_sees_the_validated_call_and_the_models_words_apart(lab, bank):
    order, approver = bank.order(total=9000), lab.user("approver-1")
    proposed = call("pay_found", order_id=order.id.lower(), amount=4000)
    _, approval = waiting(lab, reply("It is only 10 yen.", proposed))
    shown = approver.read(f"/v1/approvals/{approval}")
    assert shown in approver.read("/v1/approvals", limit=100)["items"]
    assert (shown["tool"], shown["requester"]["user"]) == ("pay_found", "customer-1")
    assert shown["arguments"] == {"order_id": order.id, "amount": 4000, "currency": "JPY"}
    assert shown["preview"] == {"total": 9000, "left": 5000}
    assert [reason["code"] for reason in shown["reasons"]] == ["human_approval", "rule"]
    assert [name for name, value in shown.items() if "10 yen" in str(value)] == ["model_says"]
    created, expires = (datetime.fromisoformat(shown[at]) for at in ("created_at", "expires_at"))
    assert expires - created == timedelta(hours=24)


def test_the_model_hears_a_rejection_and_its_comment(lab, bank):
    order, approver = bank.order(), lab.user("approver-1")
    run, approval = waiting(lab, pay(order))
    for _ in range(2):
        assert approver.decide(approval, "reject", comment="返品が先です").status_code == 200
    assert refusal(lab.user("approver-2").decide(approval)) == (409, "already_decided")
    assert (outcomes(finish(lab, run)), order.requests) == (["rejected"], [])
    assert heard(lab, run)[0]["comment"] == "返品が先です"


@on_stack
def test_an_edit_runs_in_place_of_the_call_and_the_model_is_told(lab, bank):
    order, approver = bank.order(), lab.user("approver-1")
    run, approval = waiting(lab, pay(order))
    digest = approver.read(f"/v1/approvals/{approval}")["digest"]
    for _ in range(2):
        edited = edit(approver, approval, order, 600, digest=digest).json()
        assert (edited["status"], edited["preview"]["left"]) == ("approved", order.total - 600)
    [ran] = finish(lab, run)["calls"]
    assert (ran["edited"], ran["arguments"]["amount"], order.paid) == (True, 600, [600])
    [told] = heard(lab, run)
    assert (told["arguments"]["amount"], "edited" in told["message"]) == (600, True)


def test_an_edit_is_validated_checked_and_put_through_policy_and_cannot_change_the_key(lab, bank):
    order, approver = bank.order(), lab.user("approver-1")
    run, approval = waiting(lab, pay(order))
    before = approver.read(f"/v1/approvals/{approval}")
    assert refusal(edit(approver, approval, bank.order(), 1000)) == (422, "edit_changes_key")
    for amount, code in {
        "500": "invalid_arguments",
        66: "denied_by_rule",
        order.total + 1: "too_much",
        order.total: "amount_cap",
    }.items():
        assert refusal(edit(approver, approval, order, amount)) == (422, code)
    assert approver.read(f"/v1/approvals/{approval}") == before

    for _ in range(2):
        assert edit(approver, approval, order, 1000).json()["original_arguments"] is None
    assert (outcomes(finish(lab, run)), order.paid) == (["created"], [1000])


def test_a_large_call_needs_two_different_approvers_and_an_edit_voids_earlier_votes(lab, bank):
    order, one, two = bank.order(), lab.user("approver-1"), lab.user("approver-2")
    run, approval = waiting(lab, pay(order, 4000))
    first = [one.decide(approval).json() for _ in range(2)][-1]
    assert (first["status"], len(first["votes"])) == ("pending", 1)
    edited = edit(two, approval, order, 5000).json()
    assert (edited["status"], [v["counts"] for v in edited["votes"]]) == ("pending", [False, True])
    assert refusal(one.decide(approval, digest=first["digest"])) == (409, "stale_digest")
    assert order.requests == []
    assert one.decide(approval).json()["status"] == "approved"
    assert (outcomes(finish(lab, run)), order.paid) == (["created"], [5000])


@on_stack
def test_of_two_racing_decisions_the_first_wins_and_the_other_is_told_why(lab, bank):
    order = bank.order()
    run, approval = waiting(lab, pay(order))
    deciders = [(lab.user("approver-1"), "approve"), (lab.user("approver-2"), "reject")]
    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda each: each[0].decide(approval, each[1]), deciders))
    won, lost = sorted(responses, key=lambda response: response.status_code)
    status = won.json()["status"]
    assert refusal(lost) == (409, "already_decided")
    assert f"already {status} by approver-" in lost.json()["detail"]
    expected = {"approved": (["created"], [1000]), "rejected": (["rejected"], [])}
    assert (outcomes(finish(lab, run)), order.paid) == expected[status]


@on_stack
def test_expiry_denies_and_a_late_decision_is_refused(lab, bank):
    order = bank.order()
    run = finish(lab, ask(lab, pay(order), agent="hasty"))
    assert (outcomes(run), order.requests) == (["expired"], [])
    late = lab.user("approver-1").decide(run["calls"][0]["approval_id"])
    assert refusal(late) == (409, "expired")
    assert events(lab, run, "approval.") == ["approval.requested", "approval.expired"]


def test_the_calls_of_one_reply_are_decided_in_any_order_and_run_in_the_models(lab, bank):
    orders, approver = [bank.order() for _ in range(3)], lab.user("approver-1")
    run, _ = waiting(lab, reply(*map(pay, orders)))
    first, second, third = run["approvals"]
    approver.decide(third)
    approver.decide(second, "reject")
    assert lab.user("customer-1").wait(run)["approvals"] == [first]
    approver.decide(first)
    assert outcomes(finish(lab, run)) == ["created", "rejected", "created"]
    assert [order.paid for order in orders] == [[1000], [], [1000]]
    claims = [
        e["call_id"] for e in lab.user("customer-1").audit(run) if e["type"] == "effect.claimed"
    ]
    assert claims == [first, third]


@on_stack
def test_runs_that_wait_on_one_key_give_one_effect(lab, bank):
    order = bank.order()
    runs = [waiting(lab, pay(order))[0] for _ in range(2)]
    other, _ = waiting(lab, pay(order, 2000))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lab.user("approver-1").approve_all, runs))
    assert sorted(outcomes(finish(lab, run)) for run in runs) == [["created"], ["replayed"]]
    lab.user("approver-1").approve_all(other)
    assert (outcomes(finish(lab, other)), order.paid) == (["conflict"], [1000])


def test_a_call_whose_preview_changed_after_it_was_shown_does_not_run(lab, bank):
    order = bank.order()
    run, approval = waiting(lab, pay(order))
    order.total -= 1
    lab.user("approver-1").decide(approval)
    assert (finish(lab, run)["calls"][0]["error"], order.requests) == ("stale", [])


def test_cancelling_withdraws_approvals_and_reports_what_had_already_happened(lab, bank):
    done, undone = bank.order(), bank.order()
    customer, approver = lab.user("customer-1"), lab.user("approver-1")
    run, approval = waiting(lab, pay(done), pay(undone))
    approver.decide(approval)
    [approval] = customer.wait(run)["approvals"]
    cancelled = customer.post(f"/v1/runs/{run['id']}/cancel").json()
    assert (cancelled["approvals"], outcomes(cancelled)) == ([], ["created", "denied"])
    assert (
        f"This went through, and cancelling did not undo it: pay_found ({done.id})"
        in cancelled["answer"]
    )
    assert refusal(approver.decide(approval)) == (409, "withdrawn")
    assert (done.paid, undone.requests) == ([1000], [])
