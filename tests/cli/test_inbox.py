"""Searching approvals and deciding many at once, from the command line and the Python client."""

import pytest

from ringi.client import Client
from tests.cli.running import Terminal


def status_of(world, approval_id):
    return world.user("approver-1").read(f"/v1/approvals/{approval_id}")["status"]


def test_a_saved_search_is_decided_and_a_stale_call_is_reported(world, ringi, waiting_refund):
    (order, _, fresh), (_, _, stale) = waiting_refund(), waiting_refund()
    wide = order.lower().translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)})
    listed = ringi("approvals", "list", "--view", "to_decide", "--search", wide, "--json")
    assert ([each["id"] for each in listed.json()["items"]], listed.json()["count"]) == ([fresh], 1)
    assert "--reviewed" in ringi("approvals", "decide", "approve", fresh).error()

    given = (f"{stale}:{'0' * 64}", "--reviewed", "-")
    ran = ringi("approvals", "decide", "approve", *given, stdin=listed.out.encode())
    assert (ran.code, "Not decided: 1 of 2" in ran.err) == (1, True)
    assert "Read the approval again" in ran.out
    assert [status_of(world, each) for each in (fresh, stale)] == ["approved", "pending"]

    with Client(world.local.api_url, world.local.token("approver-1")) as client:
        waiting = [each for each in client.approvals(tool="refund_order") if each.id == stale]
        [result] = client.decide_many(waiting, "send_back", comment="Say why.")
    assert (result.ok, result.status) == (True, "sent_back")


def test_at_a_terminal_every_call_is_shown_before_one_question(world, waiting_refund):
    orders, _, ids = zip(waiting_refund(), waiting_refund(), strict=True)
    for answer, code, status in (("", 1, "pending"), ("y", 0, "approved")):
        with Terminal("approvals", "decide", "approve", *ids) as terminal:
            terminal.expect("Approve these 2 calls? [y/N]")
            assert all(f'"order_id": "{order}"' in terminal.screen for order in orders)
            terminal.type(answer)
            assert terminal.wait() == code
        assert [status_of(world, each) for each in ids] == [status] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["approve"], "1 to 100 approvals, not 0"),
        (["approve", *(f"a{number}:d" for number in range(101))], "not 101"),
        (["approve", "a:1", "a:2"], "given twice"),
        (["approve", "--reviewed", '[{"id": "a"}]'], '"id" and "digest"'),
        (["send_back", "a:1"], "--comment"),
    ],
)
def test_a_batch_that_cannot_be_right_is_not_sent(api, ringi, arguments, cause):
    assert cause in ringi("approvals", "decide", *arguments).error()
    assert not api.requests
