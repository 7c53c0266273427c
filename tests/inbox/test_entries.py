"""An approval's entries follow it through every change, a crash, an upgrade and an erasure."""

import json
import time
from contextlib import suppress
from unittest import mock

import pytest

from ringi.core.aws import client
from ringi.core.storage.records import Table
from ringi.gate.inbox.backfill import index_stored_approvals
from ringi.gate.inbox.entries import FIRST_ENTRY, LAST_ENTRY, InboxEntry, entries_of
from ringi.testing import call
from tests.inbox.desk import ALICE, APPROVER, OPERATOR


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
