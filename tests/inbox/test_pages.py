"""The console's inbox, as a browser without scripts would use it."""

from ringi.testing import call
from tests.inbox.desk import ALICE, APPROVER, MANAGER, SECOND, paid


def reply_of(desk, count, prefix="ORD"):
    calls = [call("refund", order=f"{prefix}-{number}") for number in range(count)]
    return desk.box.ask("Refund.", [calls, "Done."], caller=ALICE).approvals


def approve(desk, page):
    action, fields = page.form("/decision")
    return desk.open(APPROVER, action, fields | {"decision": "approve"})


def review(desk, ids, address="/"):
    action, _ = desk.open(APPROVER, address).form("/review")
    return desk.open(APPROVER, action, {f"pick-{each}": "on" for each in ids})


def test_a_decision_leads_back_to_its_page_and_on_to_the_next(desk):
    ids = [desk.request("refund", order=f"ORD-{number}") for number in range(3)]
    copies = desk.copies(ids[0], 25)
    first = desk.open(APPROVER, "/?tool=refund")
    second = desk.open(APPROVER, first.link("more"))
    assert (first.title, second.rows) == ("(28) Waiting for you · refund · Inbox · Ringi", ids)

    decided = approve(desk, desk.open(APPROVER, second.link(f"a-{ids[1]}")))
    returned = desk.open(APPROVER, decided.link("back"))
    assert (returned.address, returned.rows) == (second.address, [ids[0], ids[2]])
    following = desk.open(APPROVER, decided.link("next"))
    assert following.address.startswith(f"/approvals/{ids[2]}?")
    wrapped = desk.open(APPROVER, approve(desk, following).link("next"))
    assert wrapped.address.startswith(f"/approvals/{copies[0]}?")

    last = approve(desk, desk.open(APPROVER, second.link(f"a-{ids[0]}")))
    emptied = desk.open(APPROVER, last.link("back"))
    assert (emptied.address, len(emptied.rows)) == ("/?tool=refund", 25)


def test_after_the_last_decision_next_leads_to_the_empty_inbox(desk):
    only = desk.request("refund", order="ORD-1")
    decided = approve(desk, desk.open(APPROVER, f"/approvals/{only}?list=size%3Dbad"))
    assert "Nothing waits for you" in desk.open(APPROVER, decided.link("next")).text


def test_the_calls_of_one_reply_stay_together_and_in_order(desk):
    reply = reply_of(desk, 12)
    between = desk.request("refund", order="X-1")
    desk.copies(between, 20)
    late = desk.stored(reply[3])
    desk.deployment.commit([late.but(expires_at=late.expires_at + 3600)])
    first = desk.open(APPROVER)
    assert first.rows[20:] == reply and "12 calls of one reply" in first.text
    assert desk.open(APPROVER, first.link("more")).rows == [between]
    decided = approve(desk, desk.open(APPROVER, first.link(f"a-{reply[0]}")))
    assert reply[1] in desk.open(APPROVER, decided.link("next")).address


def test_each_tab_and_each_approval_has_a_title_of_its_own(desk):
    ids = [desk.request("refund", order=order) for order in ("ORD-1", "ORD-2")]
    ids += [desk.request("send_coupon", to=to) for to in ("member-1", "member-2")]
    addresses = ["/", "/?view=requested", "/?view=all", "/?q=ord", "/?status=approved"]
    addresses += ["/?status=rejected"]
    addresses += [f"/approvals/{each}{page}" for each in ids for page in ("", "/edit")]
    assert len({desk.open(APPROVER, address).title for address in addresses}) == len(addresses)


def test_a_search_stays_text_and_an_empty_result_says_why(desk):
    desk.request("refund", order="ORD-1")
    page = desk.open(APPROVER, '/?q="></title><img src=x>')
    assert "<img src=x" not in page.source and "Nothing waits" not in page.text
    assert "Nothing in this list matches" in page.text


def test_a_batch_shows_each_call_and_returns_to_the_list(desk):
    ids = reply_of(desk, 3)
    page = review(desk, ids[:2], "/?q=ord")
    assert "Refund 100 yen on ORD-1" in page.text and "ORD-2" not in page.text
    action, fields = page.form("/decisions")
    refused = desk.open(APPROVER, action, fields | {"decision": "send_back"})
    assert (refused.status, refused.form("/decisions")) == (422, (action, fields))
    done = desk.open(APPROVER, action, fields | {"decision": "approve"})
    assert done.address == "/?q=ord&sent=2" and "Decisions recorded: 2" in done.text
    assert done.rows == ids[2:]


def test_a_batch_shows_what_an_approvals_own_page_would_warn_of(desk):
    desk.decide(SECOND, [desk.request("refund", order="ORD-1")], "reject", comment="Paid by hand.")
    again, rival = (desk.request("refund", order="ORD-1", yen=yen) for yen in (200, 300))
    desk.decide(SECOND, [rival])
    page = review(desk, [again])
    assert "Paid by hand." in page.text and 'data-part="key-taken"' in page.source
    assert "Taken by another call" in desk.open(APPROVER).text
    desk.decide(SECOND, [again])
    closed = desk.open(APPROVER, "/?status=approved").source
    assert closed.count("badge is-conflict") == closed.count("badge is-created") == 1


def test_a_batch_decides_only_what_it_showed(desk):
    edited = desk.request("sign", party="ACME", groups=["two"])
    taken, fine = (desk.request("refund", order=order) for order in ("ORD-1", "ORD-2"))
    action, fields = review(desk, [edited, taken, fine]).form("/decisions")
    change = {"decision": "edit", "digest": desk.stored(edited).digest()}
    change["arguments"] = {"party": "ACME", "groups": ["two", "more"]}
    assert desk.api(SECOND, "POST", f"/v1/approvals/{edited}/decision", change).status == 200
    desk.decide(SECOND, [taken])
    page = desk.open(APPROVER, action, fields | {"decision": "approve"})
    assert "Not decided: 2" in page.text and "Decisions recorded: 1" in page.text
    assert desk.stored(edited).status == "pending" and len(paid) == 2


def test_a_review_leaves_out_what_cannot_be_decided_there(desk):
    long = desk.request("send_coupon", to="member-1", note="x" * 25_000)
    gone = desk.request("refund", order="ORD-1")
    hidden = desk.request("claim", number="EXP-1", managers=[MANAGER.user])
    desk.decide(SECOND, [gone], "reject")
    page = review(desk, [long, gone, hidden, "nothing"])
    assert "digest-" not in page.source and "EXP-1" not in page.source
    assert "Too long to show here" in page.text and "no longer awaited: 1" in page.text
    assert review(desk, range(101)).status == 422
