"""An approval's entries follow it through every change, a crash, an upgrade and an erasure."""

import json
import time
from contextlib import suppress
from unittest import mock

import pytest

from ringi import Policy, Step, Toolbox, procedure
from ringi.core.aws import client
from ringi.core.storage.records import Table
from ringi.gate.inbox.backfill import index_stored_approvals
from ringi.gate.inbox.entries import FIRST_ENTRY, LAST_ENTRY, InboxEntry, entries_of
from ringi.testing import call
from tests.inbox.desk import ALICE, APPROVER, OPERATOR, Desk, refund, send_coupon


def long_reply(desk):
    """Its entries do not fit into one transaction."""
    return desk.box.ask("Refund.", [[refunds(n) for n in range(20)], "Done."], caller=ALICE)


def refunds(number):
    return call("refund", order=f"ORD-{number}")


def assert_exact(desk, ids):
    wanted = [entry.key() for each in ids for entry in entries_of(desk.stored(each))]
    assert set(desk.entries()) == {(key.partition, key.sort) for key in wanted}


def test_the_entries_of_the_longest_reply_are_stored_and_replaced(desk):
    run = long_reply(desk)
    assert sorted(desk.ids(APPROVER)) == sorted(run.approvals) and len(run.approvals) == 20
    assert_exact(desk, run.approvals)
    desk.box.cancel(run)
    assert len(desk.ids(APPROVER, status="withdrawn", q="ord")) == 20
    assert_exact(desk, run.approvals)


@pytest.mark.parametrize("survived", range(4))
def test_a_crash_between_commits_hides_nothing_and_shows_nothing_twice(desk, survived):
    run, commit, commits = long_reply(desk), desk.store.commit, iter(range(survived))

    def failing(changes):
        if next(commits, None) is None:
            raise ConnectionError
        commit(changes)

    with mock.patch.object(desk.store, "commit", failing), suppress(ConnectionError):
        desk.api(ALICE, "POST", f"/v1/runs/{run.id}/cancel")
    status = desk.stored(run.approvals[0]).status
    for each in ("pending", "withdrawn"):
        expected = sorted(run.approvals) if each == status else []
        assert sorted(desk.ids(APPROVER, status=each)) == expected
        assert sorted(desk.ids(APPROVER, status=each, q="ord")) == expected


def test_erasing_a_user_leaves_nothing_to_search_by(desk):
    done = desk.request("send_coupon", to="tanaka@example.com")
    desk.decide(APPROVER, [done])
    desk.request("send_coupon", to="tanaka@example.org")
    assert "tanaka" in json.dumps(list(desk.entries().values()))
    erased = desk.api(OPERATOR, "POST", "/v1/erasures", {"user": "alice", "reason": "Asked."})
    assert erased.body["approvals"] == 2
    assert "tanaka" not in json.dumps(list(desk.items().values()))
    assert "alice" not in json.dumps(list(desk.entries().values()))
    assert desk.ids(APPROVER, status="approved", q="tanaka") == []
    assert desk.ids(APPROVER, status="approved") == [done]


def test_erasure_finds_the_entries_of_approvals_that_were_never_stored(desk):
    commit = desk.store.commit

    def only_entries(changes):
        kinds = {type(change).__name__ for change in changes}
        if "Approval" in kinds:
            raise ConnectionError
        commit(changes)

    with mock.patch.object(desk.store, "commit", only_entries), pytest.raises(ConnectionError):
        long_reply(desk)
    assert desk.entries()
    desk.box._engine._flows.clear()
    desk.api(OPERATOR, "POST", "/v1/erasures", {"user": "alice", "reason": "Asked."})
    assert not desk.entries()


@pytest.mark.parametrize(("seconds", "closed_found"), [(600, True), (-1, False)])
def test_an_upgrade_indexes_what_an_older_release_stored(on_dynamodb, desk, seconds, closed_found):
    waiting, closed = (desk.request("refund", order=order) for order in ("ORD-1", "ORD-2"))
    store, table = desk.store, desk.deployment.wiring.tables[Table.APPROVALS]
    name = desk.stored(waiting).key().partition
    store.erase(InboxEntry, name, start=FIRST_ENTRY, end=LAST_ENTRY)
    # The older release knows neither of entries nor of the field `entity`.
    store.commit([desk.stored(waiting).but(entity=None)])
    store.commit([desk.stored(closed).closed("withdrawn", time.time()).but(entity=None)])
    assert desk.ids(APPROVER) == desk.ids(APPROVER, status="withdrawn") == []

    desk.box._engine.skip(3600)
    for _ in range(2):
        index_stored_approvals(store, table, time.time() + seconds)
    assert desk.ids(APPROVER) == desk.ids(APPROVER, q="ord") == [waiting]
    assert desk.ids(APPROVER, status="withdrawn", q="ord") == [closed] * closed_found
    items = client("dynamodb").scan(TableName=table)["Items"]
    assert len({item["ttl"]["N"] for item in items if item["pk"]["S"] == name}) == 1


def test_after_an_upgrade_a_new_request_shows_an_older_releases_rejection(on_dynamodb, desk):
    with mock.patch("ringi.gate.grants.note_requests"):
        rejected = desk.request("refund", order="ORD-1")
    desk.decide(APPROVER, [rejected], "reject", comment="Not ours.")
    table = desk.deployment.wiring.tables[Table.APPROVALS]
    desk.box._engine.skip(3600)
    index_stored_approvals(desk.store, table, time.time() + 600)
    items = client("dynamodb").scan(TableName=table)["Items"]
    expiry = {item["pk"]["S"].split("#")[1]: item.get("ttl") for item in items}
    assert expiry["requests"] == expiry["approval"]

    again = desk.request("refund", order="ord-1", yen=50)
    [earlier] = desk.api(APPROVER, "GET", f"/v1/approvals/{again}").body["earlier"]
    assert (earlier["id"], earlier["votes"][0]["comment"]) == (rejected, "Not ours.")


def test_a_procedure_is_found_once_by_its_steps_entities_until_it_is_erased(sandbox):
    @procedure(uses=[refund, send_coupon])
    def apologise(orders: int) -> list[Step]:
        """Refund orders, and send a coupon."""
        refunds = [Step(refund, order=f"ORD-{number:02d}") for number in range(orders)]
        return [Step(send_coupon, to="kim@example.com"), *refunds]

    policy = Policy(approval_required=["apologise"])
    desk = Desk(sandbox(Toolbox(name="shop", tools=[apologise], policy=policy)))
    waiting = desk.request("apologise", orders=20)
    for text in ("KIM@", "ord", "ord-00", "ord-18"):
        assert desk.ids(APPROVER, q=text, limit=1) == desk.ids(ALICE, q=text) == [waiting]
    assert desk.listed(APPROVER, q="ord")["count"] == 1
    # That is its 21st entity.
    assert not desk.ids(APPROVER, q="ord-19")

    desk.decide(APPROVER, [waiting], "reject")
    assert desk.ids(APPROVER, q="ord-07", status="rejected") == [waiting]
    assert_exact(desk, [waiting])
    desk.api(OPERATOR, "POST", "/v1/erasures", {"user": "alice", "reason": "Asked."})
    assert "kim@" not in str(desk.items())
