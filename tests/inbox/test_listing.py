"""Each person's lists hold what is theirs, however much waits for other people."""

from datetime import timedelta
from unittest import mock

import pytest

from ringi.gate.inbox import listing
from tests.inbox.desk import (
    ACCOUNTANT,
    ALICE,
    APPROVER,
    BOB,
    DIRECTOR,
    MANAGER,
    OPERATOR,
    SECOND,
    person,
)


@pytest.fixture
def reads(desk):
    """The keys of the approvals that are read."""
    keys, read = [], desk.store.read

    def noting(wanted):
        wanted = list(wanted)
        keys.extend(key for key in wanted if "#approval#" in key.partition)
        return read(wanted)

    with mock.patch.object(desk.store, "read", noting):
        yield keys


def test_nobody_reads_what_waits_for_others(desk, reads):
    desk.copies(desk.request("refund", BOB, order="ORD-1"), 140)
    in_a_group = person("alice", "staff")
    own = desk.request("claim", in_a_group, number="EXP-1", managers=["manager"])
    for caller, query in ((in_a_group, {}), (MANAGER, {}), (MANAGER, {"view": "to_decide"})):
        reads.clear()
        page = desk.listed(caller, **query)
        assert ([each["id"] for each in page["items"]], page["next"]) == ([own], None)
        assert len(reads) == 1
    assert desk.ids(person("alice", "approvers", "operators"), view="requested") == [own]


@pytest.mark.parametrize(
    ("waiting", "count"), [(61, (61, True)), (100, (100, True)), (101, (100, False))]
)
def test_the_count_covers_every_page_up_to_100(desk, waiting, count):
    desk.copies(desk.request("refund", order="ORD-1"), waiting - 1)
    first = desk.listed(APPROVER)
    second = desk.listed(APPROVER, cursor=first["next"])
    assert [(page["count"], page["count_is_exact"]) for page in (first, second)] == [count] * 2
    assert len(set(desk.ids(APPROVER, limit=40))) == waiting


def test_the_count_leaves_out_what_the_caller_cannot_vote_on(desk):
    others = desk.request("refund", order="ORD-1")
    desk.request("refund", APPROVER, order="ORD-2")
    voted = desk.request("sign", party="ACME", groups=["two"])
    assert desk.decide(APPROVER, [voted])[0]["status"] == "pending"
    assert desk.ids(APPROVER, view="to_decide") == [others]
    assert [desk.listed(APPROVER, view=view)["count"] for view in ("to_decide", "all")] == [1, 3]
    assert desk.listed(SECOND, view="to_decide")["count"] == 3


def test_a_call_moves_from_list_to_list_along_its_route(desk):
    approval = desk.request("claim", number="EXP-1", managers=["manager"])

    def waits_for():
        people = (ALICE, APPROVER, MANAGER, DIRECTOR, ACCOUNTANT)
        found = [each for each in people if desk.ids(each, view="to_decide")]
        assert found == [each for each in people if desk.ids(each, view="to_decide", q="exp")]
        return found

    assert waits_for() == [MANAGER]
    assert (desk.ids(ACCOUNTANT), desk.ids(DIRECTOR)) == ([approval], [])
    # Only the clock moves, and the reconciler has not run yet.
    desk.box._engine.skip(4 * 3600)
    assert waits_for() == [MANAGER, DIRECTOR]
    desk.box.advance(timedelta(minutes=5))
    assert waits_for() == [MANAGER, DIRECTOR]
    desk.decide(DIRECTOR, [approval])
    assert waits_for() == [ACCOUNTANT]
    desk.decide(ACCOUNTANT, [approval])
    assert waits_for() == []
    for each in (ALICE, MANAGER, DIRECTOR, ACCOUNTANT, OPERATOR):
        assert (desk.ids(each), desk.ids(each, status="approved", q="exp")) == ([], [approval])


def test_a_deputy_finds_what_waits_for_the_person_whom_they_stand_in_for(desk):
    by_name = desk.request("claim", number="EXP-1", managers=["approver"])
    by_group = desk.request("refund", order="ORD-1")
    assert desk.ids(BOB) == []
    desk.box.name_deputy(APPROVER, BOB, timedelta(hours=1))
    assert desk.ids(BOB, view="to_decide") == [by_name, by_group]
    assert desk.ids(BOB, q="ord") == [by_group]
    desk.box.advance(timedelta(hours=2))
    assert desk.ids(BOB) == []


def test_a_call_for_two_groups_at_once_is_listed_only_for_those_in_both(desk, reads):
    approval = desk.request("sign", party="ACME", groups=["joint"])
    both = person("counsel", "approvers", "legal", "staff")
    assert desk.ids(both, view="to_decide") == [approval]
    reads.clear()
    assert desk.ids(APPROVER) == desk.ids(person("lawyer", "legal")) == reads == []


@pytest.mark.parametrize(
    "text",
    ["ORD-1", "ord-1", "ＯＲＤ－１", "ｏｒｄー１", " ORD-100\u3000", "\ufeffORD‐1", "ORD -1"],
)
def test_a_search_ignores_case_and_width(desk, text):
    wanted = desk.request("refund", order="ORD-100")
    desk.request("refund", order="ORD-200")
    desk.request("refund", order="X-ORD-100")
    assert desk.ids(APPROVER, q=text) == [wanted]


def test_a_search_finds_the_start_of_an_entity_a_requester_or_a_tool_once(desk):
    kana = desk.request("refund", order="ｶﾞｲﾄﾞ#1%")
    mail = desk.request("send_coupon", BOB, to="Tanaka@example.com")
    thrice = desk.request("refund", person("ref"), order="REF-1")
    long = desk.request("refund", BOB, order="𠮷" * 255 + "a")
    desk.request("refund", BOB, order="𠮷" * 255 + "b")
    for text, found in {
        "ガイド#1%": [kana],
        "tanaka@": [mail],
        "SEND_": [mail],
        "Ａｌｉ": [kana],
        "𠮷" * 255 + "a": [long],
        "example": [],
        "%": [],
    }.items():
        assert desk.ids(APPROVER, q=text) == desk.ids(OPERATOR, q=text) == found
    by_pages = desk.ids(APPROVER, q="ref", limit=1)
    assert (len(by_pages), by_pages.count(thrice)) == (4, 1)
    assert len(desk.ids(APPROVER, q="𠮷", limit=1)) == 2
    assert desk.ids(ALICE, q="ref") == [kana]


def test_a_search_and_a_filter_read_only_what_matches(desk, reads):
    desk.copies(desk.request("refund", order="ORD-1"), 140)
    coupon = desk.request("send_coupon", BOB, to="member-7")
    for query in ({"q": "member"}, {"tool": "send_coupon"}, {"requester": "Bob"}):
        reads.clear()
        assert (desk.ids(APPROVER, **query), len(reads)) == ([coupon], 1)
    assert desk.ids(APPROVER, requester="bo") == desk.ids(APPROVER, q="bob", tool="refund") == []
    assert len(desk.ids(APPROVER, tool="refund", requester="alice", limit=100)) == 141


def test_a_page_that_gives_up_says_where_to_go_on_and_claims_no_exact_count(desk):
    last = desk.request("refund", order="ORD-1")
    desk.copies(desk.request("refund", APPROVER, order="ORD-2"), 110)
    with mock.patch.object(listing, "MAX_FETCHES", 1):
        page = desk.listed(APPROVER, view="to_decide")
        assert (page["items"], page["count_is_exact"]) == ([], False)
        assert desk.ids(APPROVER, view="to_decide") == [last]
        assert "Nothing waits" not in desk.open(APPROVER).text


def test_closed_ones_come_latest_first_and_can_be_searched(desk):
    ids = [desk.request("refund", order=f"ORD-{number}") for number in range(3)]
    desk.decide(APPROVER, ids, "reject")
    for query in ({}, {"q": "refund"}, {"tool": "refund"}):
        assert desk.ids(SECOND, status="rejected", limit=1, **query) == ids[::-1]
    expired = desk.request("refund", order="ORD-9")
    desk.box.advance(timedelta(days=6))
    assert (desk.ids(SECOND), desk.ids(SECOND, status="expired", q="ord")) == ([], [expired])


def test_tenants_see_nothing_of_each_other(desk):
    desk.request("refund", order="ORD-1")
    desk.request("claim", number="EXP-1", managers=["manager"])
    theirs = desk.request("refund", person("alice", tenant="tenant-b"), order="ORD-1")
    for user in ("alice", "manager"):
        stranger = person(user, "approvers", "operators", tenant="tenant-b")
        for query in ({}, {"q": "ord"}, {"q": "alice"}, {"tool": "refund"}):
            assert desk.ids(stranger, **query) == [theirs]
            assert desk.listed(stranger, **query)["count"] == 1
    for (name, _), item in desk.entries().items():
        lists = [value["S"] for field, value in item.items() if field.endswith("_pk")]
        assert {each.partition("#")[0] for each in lists} == {name.partition("#")[0]}


@pytest.mark.parametrize(
    "query",
    [{"cursor": "x"}, {"cursor": "_\u3042"}, {"cursor": "_AAAA"}, {"q": "x" * 257}, {"view": "x"}],
)
def test_bad_input_is_refused(desk, query):
    assert desk.api(APPROVER, "GET", "/v1/approvals", **query).status == 422
