"""Many decisions in one request. Each is bound to its own digest, and stands or fails alone."""

from unittest import mock

import pytest
from botocore.exceptions import EndpointConnectionError

from ringi.gate import batch_decisions, decisions
from ringi.testing import call
from tests.inbox.desk import ALICE, APPROVER, BOB, SECOND, paid, person


def ballots(desk, ids, **fields):
    blank = {"decision": "approve"} | fields
    return [{"id": each, "digest": desk.stored(each).digest()} | blank for each in ids]


def send(desk, given, by=APPROVER):
    return desk.api(by, "POST", "/v1/decisions", {"decisions": given})


def test_a_hundred_are_decided_and_each_is_paid_once(desk):
    for reply in range(5):
        calls = [call("refund", order=f"ORD-{reply}-{number}") for number in range(20)]
        desk.box.ask("Refund.", [calls, "Done."], caller=ALICE)
    given = ballots(desk, desk.ids(APPROVER, limit=100))
    for _ in range(2):
        results = send(desk, given).body["items"]
        assert [(r["id"], r["status"]) for r in results] == [(g["id"], "approved") for g in given]
    assert len(paid) == len(set(paid)) == 100


def test_those_that_are_refused_are_reported_and_stop_no_other(desk):
    ids = [desk.request("refund", order=f"ORD-{number}") for number in range(5)]
    own = desk.request("refund", APPROVER, order="ORD-own")
    hidden = desk.request("claim", number="EXP-1", managers=["manager"])
    foreign = desk.request("refund", person("bob", tenant="tenant-b"), order="ORD-1")
    given = ballots(desk, [*ids, own, hidden])
    given[0]["digest"] = given[1]["digest"]
    desk.decide(SECOND, [ids[2]], "reject")
    given[3] |= {"decision": "send_back"}
    given[4] |= {"decision": "send_back", "comment": "Attach the receipt."}
    digest = desk.stored(foreign, "tenant-b").digest()
    given.append({"id": foreign, "digest": digest, "decision": "approve"})
    assert [(r["ok"], r["status"] or r["code"]) for r in send(desk, given).body["items"]] == [
        (False, "stale_digest"),
        (True, "approved"),
        (False, "already_decided"),
        (False, "comment_required"),
        (True, "sent_back"),
        (False, "own_request"),
        (False, "not_found"),
        (False, "not_found"),
    ]
    assert paid == [("ORD-1", 100)]


def test_an_outage_in_one_decision_stops_no_other(desk):
    ids, decide = [desk.request("refund", order=order) for order in "AB"], decisions.decide

    def failing(deployment, caller, approval_id, **fields):
        if approval_id == ids[0]:
            raise EndpointConnectionError(endpoint_url="http://127.0.0.1")
        return decide(deployment, caller, approval_id, **fields)

    with mock.patch.object(decisions, "decide", failing):
        assert [result["code"] for result in desk.decide(APPROVER, ids)] == ["unavailable", None]


def test_no_decision_begins_too_late_for_an_answer(desk):
    run = desk.box.ask("Refund.", [[call("refund", order=order) for order in "ABC"], "Done."])
    decide = decisions.decide

    def slow(*given, **fields):
        desk.box._engine.skip(batch_decisions.WORKING_SECONDS * 0.6)
        return decide(*given, **fields)

    with mock.patch.object(decisions, "decide", slow):
        results = desk.decide(APPROVER, run.approvals)
    assert [result["code"] for result in results] == [None, None, "unavailable"]
    assert desk.stored(run.approvals[2]).status == "pending"


@pytest.mark.parametrize(
    ("times", "fields"), [(0, {}), (101, {}), (1, {"decision": "edit"}), (1, {"arguments": {}})]
)
def test_a_malformed_batch_decides_nothing(desk, times, fields):
    approval = desk.request("refund", order="ORD-1")
    assert send(desk, ballots(desk, [approval], **fields) * times).status == 422
    assert desk.stored(approval).status == "pending"


def test_the_sandbox_decides_one_call_of_several(desk):
    box = desk.box
    run = box.ask("Refund.", [[call("refund", order=order) for order in "ABC"], "Done."])
    first, second, third = box.approvals(run)
    assert box.reject(run, "Not this one.", only=second).approvals == [first.id, third.id]
    box.edit(run, {"yen": 5}, only=third)
    with pytest.raises(AssertionError, match="does not wait for"):
        box.approve(run, only=second)
    assert [each.outcome for each in box.approve(run, only=first).calls] == [
        "created",
        "rejected",
        "created",
    ]
    assert paid == [("A", 100), ("C", 5)]


def test_the_sandbox_lists_and_decides_in_a_batch(desk):
    box = desk.box
    runs = [box.call("refund", {"order": order}, caller=BOB) for order in ("A-1", "A-2", "B-1")]
    found = box.inbox(APPROVER, q="a-")
    box.edit(runs[0], {"yen": 5}, by=SECOND)
    results = box.decide_many(found, "approve", by=APPROVER)
    assert [result.ok for result in results] == [False, True]
    assert paid == [("A-1", 5), ("A-2", 100)]
