"""What a release leaves unfinished, the working tree finishes with one payment."""

import csv
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.harness import eventually
from tests.upgrade.releases import RELEASES, WORKING_TREE
from tests.upgrade.shop import LARGE, opened


@pytest.fixture(scope="module", params=RELEASES)
def old(request, built):
    return built(request.param, "construct")


@pytest.fixture(scope="module")
def new(built):
    return built(WORKING_TREE, "construct")


@pytest.fixture(scope="module")
def shop(old):
    with opened(old) as shop:
        yield shop


@pytest.fixture(scope="module")
def left(shop, new, tmp_path_factory):
    """What the old release left behind. The stack has since been updated to the working tree."""
    key_file = tmp_path_factory.mktemp("audit") / "key.pem"
    key_file.write_text(shop.operator.read("/v1/audit/key")["pem"])
    shop.begin_outage("ORD-doubt")
    shop.begin_outage("member-7")
    left = SimpleNamespace(
        key_file=key_file,
        finished=shop.ask("refund", order="ORD-finished", yen=LARGE),
        waiting=shop.ask("refund", order="ORD-waiting", yen=LARGE),
        turn=shop.ask("refund", session="chat-1", order="ORD-session", yen=500),
        for_a_lookup=shop.start("refund", order="ORD-doubt", yen=500),
        for_an_operator=shop.start("send_coupon", to="member-7", yen=500),
    )
    assert shop.approve(left.finished)["outcome"] == "created"
    assert left.waiting["status"] == "waiting"
    left.finished = shop.alice.finish(left.finished)
    shop.effect(left.for_a_lookup, "in_doubt")
    shop.effect(left.for_an_operator, "in_doubt")
    shop.deploy(new)
    return left


def test_a_finished_refund_replays_and_refuses_another_amount(shop, left, old):
    [before] = left.finished["calls"]
    again = shop.call("refund", order="ORD-finished", yen=LARGE)
    other = shop.call("refund", order="ORD-finished", yen=1)
    receipt = shop.only_receipt("ORD-finished", paid_by=old)
    assert (again["outcome"], again["result"], again["key"]) == ("replayed", receipt, before["key"])
    assert other["outcome"] == "conflict"


def test_a_finished_run_reads_as_it_did(shop, left):
    now = shop.alice.read(f"/v1/runs/{left.finished['id']}")
    for field in ("status", "prompt", "answer", "caller", "created_at", "ended_at"):
        assert now[field] == left.finished[field]
    [before], [after] = left.finished["calls"], now["calls"]
    assert {field: after[field] for field in before} == before


def test_its_approvals_are_listed_counted_and_found(shop, left):
    def found(**query):
        page = shop.approver.read("/v1/approvals", **query)
        return [each["run_id"] for each in page["items"]], page["count"]

    assert found(view="to_decide") == found(q="ord-wait") == ([left.waiting["id"]], 1)
    assert found(status="approved", q="ord-") == ([left.finished["id"]], 1)


def test_its_runs_are_counted_and_its_effects_are_reported(shop, left):
    [reconciler] = [name for name in shop.functions() if name.endswith("-reconciler")]

    def counted():
        shop.world.local.client("lambda").invoke(FunctionName=reconciler)
        usage = shop.operator.read("/v1/usage", since="yesterday")
        return usage["complete"] and usage["total"]

    total = eventually(counted)
    assert total["runs"] == len(shop.operator.read("/v1/runs", limit=100)["items"]) >= 5
    report = shop.ringi("effects", "report", "--since", "yesterday")
    rows = list(csv.DictReader(report.removeprefix("\ufeff").splitlines()))
    assert len(rows) == total["effects"] and {row["check"] for row in rows} == {"verified"}


def test_a_waiting_approval_pays_once(shop, left, new):
    assert shop.payments("ORD-waiting") == []
    paid = shop.approve(left.waiting)
    again = shop.call("refund", order="ORD-waiting", yen=LARGE)
    receipt = shop.only_receipt("ORD-waiting", paid_by=new)
    assert (paid["outcome"], paid["result"]) == ("created", receipt)
    assert (again["outcome"], again["result"]) == ("replayed", receipt)


def test_a_lookup_finds_the_payment_that_was_in_doubt(shop, left, old):
    assert shop.call("refund", order="ORD-doubt", yen=1)["outcome"] == "conflict"
    shop.end_outage("ORD-doubt")
    assert shop.effect(left.for_a_lookup, "done")["settled_by"] == "lookup"
    [settled] = shop.alice.finish(left.for_a_lookup)["calls"]
    again = shop.call("refund", order="ORD-doubt", yen=500)
    receipt = shop.only_receipt("ORD-doubt", paid_by=old)
    assert (settled["outcome"], settled["result"]) == ("created", receipt)
    assert (again["outcome"], again["result"]) == ("replayed", receipt)


def test_an_operator_settles_the_payment_that_nothing_can_look_up(shop, left, old):
    shop.end_outage("member-7")
    effect = shop.effect(left.for_an_operator, "in_doubt")
    [payment] = shop.payments("member-7")
    assert effect["needs_operator"] and effect["idempotency_key"] == payment["reference"]
    verdict = {"happened": True, "result": payment["receipt"], "reason": "The bank has it."}
    shop.operator.post(f"/v1/effects/{effect['id']}/resolution", json=verdict).raise_for_status()
    assert shop.alice.finish(left.for_an_operator)["status"] == "succeeded"
    again = shop.call("send_coupon", to="member-7", yen=500)
    assert (again["outcome"], again["result"]) == ("replayed", shop.only_receipt("member-7", old))


def test_a_session_goes_on_with_its_history(shop, left, old):
    turn = shop.ask("refund", session="chat-1", order="ORD-session", yen=500)
    receipt = shop.only_receipt("ORD-session", paid_by=old)
    assert [(each["outcome"], each["result"]) for each in turn["calls"]] == [("replayed", receipt)]
    turns = shop.alice.read("/v1/sessions/chat-1")["items"]
    assert [each["id"] for each in turns] == [left.turn["id"], turn["id"]]
    history = str(shop.world.model.requests(turn["prompt"])[0].body["messages"])
    assert left.turn["prompt"] in history and receipt in history


def test_the_audit_trail_verifies_with_the_old_key(shop, left):
    across = shop.operator.wait(left.waiting)
    if across["status"] == "waiting":
        shop.approve(across)
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    events = shop.verified_events(left.key_file, since=yesterday)
    for run in (left.finished, left.waiting):
        types = {event["type"] for event in events if event["trail"] == run["id"]}
        assert {"approval.requested", "approval.approved", "effect.done", "run.ended"} <= types
        [only] = shop.operator.wait(run)["calls"]
        shop.ringi("audit", "show", only["key"], "--key", left.key_file)
