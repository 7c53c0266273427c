"""What an operator may state about an effect, and how a wrong statement is put right."""

from datetime import timedelta

import pytest

from ringi import Caller
from ringi.core.audit_events import read_trail
from ringi.core.identity import Bearer
from tests.later.api import operator, request
from tests.later.vendor import Vendor, lose_the_answer, pay, receipt
from tests.procedures.company import Company, accept

DID_NOT = {"happened": False}


@pytest.fixture
def vendor():
    return Vendor()


@pytest.fixture
def desk(sandbox, vendor):
    return sandbox(vendor.agent)


@pytest.fixture
def run(desk, vendor):
    """A payment of 700 yen that is in doubt, and of which no request can still land."""
    vendor.meanwhile = lose_the_answer
    run = pay(desk)
    vendor.meanwhile = lambda call: None
    desk.advance(timedelta(minutes=5))
    return run


@pytest.fixture
def post(desk, run):
    effect_id = desk.effects()[0].id

    def send(user, action, **body):
        body = {"reason": f"{user} looked."} | body
        return request(desk, operator(user), "POST", f"/v1/effects/{effect_id}/{action}", body)[1]

    return send


def did(**changes):
    return {"happened": True, "result": receipt(**changes)}


def audited(desk, run, kind):
    return [each for each in read_trail(desk._store, "tenant-a", run.id) if each.type == kind]


def test_known_values_are_filled_in(post):
    effect = post("olga", "resolution", happened=True, result={"receipt_id": "R-1"})
    assert effect["result"] == receipt()
    assert (effect["settled_by_user"], effect["settled_reason"]) == ("olga", "olga looked.")


@pytest.mark.parametrize("blank", ["", " ", "\u3000", "\u200b"])
def test_a_blank_is_refused(desk, post, blank):
    problem = post("olga", "resolution", **did(receipt_id=blank), confirm_difference=True)
    assert (problem["code"], problem["field"]) == ("blank_result", "receipt_id")
    assert desk.effects()[0].state == "in_doubt"


def test_a_difference_from_what_was_sent_has_to_be_confirmed(desk, post):
    problem = post("olga", "resolution", **did(yen=7000))
    assert (problem["code"], desk.effects()[0].state) == ("result_differs", "in_doubt")
    assert "yen is 7000, but 700 was sent" in problem["detail"]
    assert post("olga", "resolution", **did(yen=7000), confirm_difference=True)["state"] == "done"


@pytest.mark.parametrize("other", [did(receipt_id="R-2"), did(receipt_id=""), DID_NOT])
def test_a_second_operator_is_told_who_came_first(desk, post, other):
    first = post("olga", "resolution", **did())
    assert post("olga", "resolution", **did()) == first
    problem = post("omar", "resolution", **other)
    assert (problem["code"], problem["user"]) == ("already_settled", "olga")
    assert "olga looked." in problem["detail"]
    assert desk.effects()[0].result == receipt()


def test_a_corrected_result_is_audited_reaches_the_session_and_runs_nothing(
    desk, vendor, run, post
):
    post("olga", "resolution", **did(receipt_id="R-9"))
    assert post("olga", "correction", **did(yen=1))["code"] == "result_differs"
    assert [post("omar", "correction", **did())["corrections"] for _ in range(2)] == [1, 1]
    assert desk.refresh(run).calls[0].result == receipt()
    [event] = audited(desk, run, "effect.corrected")
    assert (event.actor.user, event.detail["reason"]) == ("omar", "omar looked.")
    stale = post("olga", "correction", **did(receipt_id="R-3"), corrections=0)
    assert (stale["code"], stale["user"], len(vendor.sent)) == ("already_corrected", "omar", 1)


def test_changing_whether_it_happened_takes_two_operators(desk, vendor, run, post):
    post("olga", "resolution", **did())
    for _ in range(2):
        effect = post("olga", "correction", **DID_NOT)
        assert (effect["state"], effect["needs_operator"]) == ("done", True)
    effect = post("omar", "correction", **DID_NOT)
    assert (effect["state"], effect["result"], effect["needs_operator"]) == ("failed", None, False)
    assert desk.refresh(run).calls[0].error == "not_performed"
    [event] = audited(desk, run, "effect.corrected")
    assert (event.detail["first"], event.actor.user, len(vendor.sent)) == ("olga", "omar", 1)
    # The key and the whole amount are free again.
    assert pay(desk, yen=10_000).calls[0].outcome == "accepted"


def test_an_effect_that_happened_after_all_takes_back_its_key_and_amount(desk, post):
    post("olga", "resolution", **DID_NOT)
    pay(desk, "INV-2", 9900)
    post("olga", "correction", **did())
    assert post("omar", "correction", **did(receipt_id="R-2"))["state"] == "failed"
    assert post("olga", "correction", **did(receipt_id="R-2"))["state"] == "done"
    assert pay(desk).calls[0].outcome == "replayed"
    assert pay(desk, "INV-3", 50).calls[0].error == "amount_cap"


@pytest.mark.parametrize(
    ("settled", "act"),
    [
        (did(), lambda desk, post: pay(desk)),
        (did(), lambda desk, post: post("olga", "next-version")),
        (DID_NOT, lambda desk, post: pay(desk, "inv-1")),
    ],
    ids=["a replay", "a next version", "a claim under another spelling"],
)
def test_it_cannot_be_changed_once_anything_has_acted_on_it(desk, post, settled, act):
    state = post("olga", "resolution", **settled)["state"]
    other = DID_NOT if settled["happened"] else did()
    assert post("olga", "correction", **other)["proposed_correction"]["by"] == "olga"
    act(desk, post)
    assert post("omar", "correction", **other)["code"] == "acted_on"
    assert desk.effects()[0].state == state


def test_a_proposal_does_not_pass_to_the_keys_next_claim(desk, post):
    fence = post("olga", "resolution", **DID_NOT)["fence"]
    post("olga", "correction", **did())
    pay(desk)
    assert post("omar", "correction", **did())["code"] == "not_settled"
    desk.settle("T-2", happened=False)
    assert post("omar", "correction", **did(), fence=fence)["code"] == "stale_fence"
    assert post("omar", "correction", **did())["state"] == "failed"


@pytest.mark.parametrize("early", [False, True])
def test_an_outcome_that_its_run_went_on_from_is_final(desk, vendor, early):
    def finish(call):
        return desk.settle("T-1", happened=True) and None if early else receipt()

    vendor.meanwhile = finish
    assert pay(desk).calls[0].outcome == "created"
    path = f"/v1/effects/{desk.effects()[0].id}/correction"
    answer = request(desk, operator("olga"), "POST", path, DID_NOT | {"reason": "Bounced."})
    assert answer[1]["code"] == "acted_on"


def test_upholding_ends_a_question_and_a_repeated_contradiction_does_not_reopen_it(
    desk, vendor, post
):
    post("olga", "resolution", **did())
    post("olga", "correction", **DID_NOT)
    for _ in range(2):
        with pytest.raises(Exception, match="contradicted"):
            desk.settle(vendor.sent[0], happened=False)
        post("omar", "upholding")
    assert not desk.effects()[0].needs_operator
    assert post("omar", "correction", **DID_NOT)["state"] == "done"


@pytest.mark.parametrize("action", ["correction", "upholding"])
def test_only_the_tenants_operators_may(desk, post, action):
    post("olga", "resolution", **did())
    path = f"/v1/effects/{desk.effects()[0].id}/{action}"
    body = {"reason": "Why not."} | (DID_NOT if action == "correction" else {})
    customer = Bearer(caller=Caller(tenant="tenant-a", user="customer-1"))
    stranger = Bearer(caller=operator("olga").caller.but(tenant="tenant-b"))
    assert [request(desk, who, "POST", path, body)[0] for who in (customer, stranger)] == [403, 404]


def test_a_new_result_leaves_open_the_question_of_whether_it_happened(desk, vendor, post):
    post("olga", "resolution", **did())
    post("olga", "correction", **DID_NOT)
    with pytest.raises(Exception, match="contradicted"):
        desk.settle(vendor.sent[0], happened=False)
    effect = post("omar", "correction", **did(receipt_id="R-2"))
    assert effect["contradiction"] and effect["proposed_correction"]


def test_an_outcome_that_a_procedure_went_on_from_is_final(sandbox):
    company = Company()
    company.faults["grant_licence"] = accept
    desk = sandbox(company.toolbox())
    desk.approve(desk.call("onboard", {"employee": "E-7"}))
    desk.settle("PO-1", happened=False)
    [licence] = [each for each in desk.effects() if each.state == "failed"]
    body = {"happened": True, "result": "L-1", "reason": "It came after all."}
    answer = request(desk, operator("olga"), "POST", f"/v1/effects/{licence.id}/correction", body)
    assert answer[1]["code"] == "acted_on"
