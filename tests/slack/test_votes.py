"""A click counts as the same person's decision in the console would, and no more."""

import json
from dataclasses import replace

import pytest

from ringi.definitions.catalog import Catalog
from ringi.entrypoints.slack import clicks
from ringi.gate import decisions
from ringi.operations.pauses import set_pause
from ringi.operations.slack import links
from tests.slack.office import OPERATOR

NOT_RECORDED = "Your decision was not recorded."


def approval_of(world, run):
    return decisions.get_approval(world.deployment, OPERATOR, run.approvals[0])


def test_an_approval_pays_once_and_the_trail_says_where_it_was_given(world, office, alice):
    run = world.call()
    message = world.message(alice)
    assert "recorded" in world.click(alice, "approve", "Looks right.")
    world.click(alice, "approve", message=message)
    assert office.paid == [("ORD-1", 1200)]
    [vote] = approval_of(world, run).votes
    assert (vote.by.user, vote.comment) == ("alice", "Looks right.")
    [event] = (each for each in world.events if each.type == "approval.approved")
    assert (event.actor.user, event.actor.via) == ("alice", "slack")


def test_a_rejection_ends_the_call(world, office, alice):
    run = world.call()
    world.click(alice, "reject")
    assert world.box.refresh(run).calls[0].outcome == "rejected"
    assert not office.paid


def test_sending_back_needs_a_comment_which_the_requester_hears(world, alice):
    run = world.call()
    assert "write what must change" in world.click(alice, "send_back", " \n")
    assert world.box.refresh(run).status == "waiting"
    world.click(alice, "send_back", "領収書を添付してください")
    [call] = world.box.refresh(run).calls
    assert (call.outcome, call.comment) == ("sent_back", "領収書を添付してください")


def test_a_button_from_before_an_edit_decides_nothing(world, office, alice, bob):
    run = world.call(order="ORD-1", yen=20_000)
    old = world.message(alice)
    world.box.edit(run, {"yen": 90_000}, by=bob)
    told = world.click(alice, "approve", "20,000 is fine", message=old)
    assert NOT_RECORDED in told and "edited" in told and "20,000 is fine" in told
    assert not office.paid
    world.click(alice, "approve")
    assert office.paid == [("ORD-1", 90_000)]


@pytest.mark.parametrize("change", ["group", "disabled", "recreated", "unlinked"])
def test_a_person_is_read_afresh_at_each_vote(world, office, alice, change):
    run = world.call()
    message = world.message(alice)
    match change:
        case "group":
            world.person("alice")
        case "disabled":
            world.deployment.directory.remove(alice)
        case "recreated":
            world.pool.subjects["alice"] = "another-account"
        case "unlinked":
            links.unlink(world.deployment, alice, "alice")
    assert NOT_RECORDED in world.click(alice, "approve", message=message)
    assert not approval_of(world, run).votes
    assert "ORD-1" not in world.message(alice).words


def test_someone_elses_button_counts_for_whoever_clicks_it(world, alice):
    requester, stranger = world.linked("customer-1", "approvers"), world.person("mallory")
    run = world.call()
    for person, why in ((requester, "their own request"), (stranger, "not linked")):
        shared = type(world.message(alice))(world.message(alice), channel=f"D{person.user.upper()}")
        assert why in world.click(person, "approve", message=shared)
    assert not approval_of(world, run).votes


def test_a_link_counts_only_in_its_own_tenant(world, office, alice):
    other = alice.but(tenant="tenant-b", user="carol")
    world.deployment.directory.add(alice.but(tenant="tenant-b"))
    run = world.box.call("refund", {"order": "ORD-B"}, caller=other)
    world.call()
    message = world.message(alice)
    [theirs] = world.box.approvals(run)
    ballot = {"tenant": "tenant-b", "approval_id": theirs.id, "digest": theirs.digest}
    message.buttons["approve"]["value"] = json.dumps(ballot)
    assert "not linked" in world.click(alice, "approve", message=message)
    assert not office.paid
    assert "ORD-B" not in world.all_ever_sent


def test_a_click_from_another_workspace_is_ignored(world, office, alice):
    world.call()
    world.send(world.slack.click("ALICE", world.message(alice), "approve", team="T0002"))
    assert not office.paid


def test_whoever_comes_second_is_told_so(world, alice):
    carol = world.linked("carol", "approvers")
    run = world.call()
    late = world.message(carol)
    world.click(alice, "approve")
    for choice in ("approve", "reject"):
        told = world.click(carol, choice, message=late)
        assert NOT_RECORDED in told and "already been decided" in told
    assert len(approval_of(world, run).votes) == 1


def test_a_late_click_finds_the_approval_expired(world, office, alice):
    world.call()
    message = world.message(alice)
    world.advance(days=2)
    assert world.message(alice).words.startswith("Expired: refund")
    assert "expired" in world.click(alice, "approve", message=message)
    assert not office.paid


def test_a_paused_tool_stays_pending_and_says_why(world, office, alice):
    run = world.call()
    set_pause(world.deployment, OPERATOR, "tool", "refund", reason="Audit.")
    assert "paused" in world.click(alice, "approve")
    assert "had paused refund" in world.message(alice).words
    assert world.box.refresh(run).status == "waiting"


def test_a_button_that_is_older_than_the_policy_decides_nothing(world, office, alice):
    world.call()
    catalog = Catalog.of([office.toolbox(kept_out=["refund"])], world.deployment.options)
    stricter = replace(world.deployment, catalog=catalog)
    world.workspace = replace(world.workspace, deployment=stricter)
    assert "console" in world.click(alice, "approve")
    assert not office.paid
    assert "ORD-1" not in world.message(alice).words


@pytest.mark.parametrize("letter", ["あ", "\u202e", "😀", "<"])
def test_the_longest_comment_can_be_given_back(world, alice, letter):
    world.call()
    assert "at most 2,000" in world.click(alice, "approve", letter * 2001)


def test_a_click_outlasts_a_short_outage_and_its_sender_hears_of_a_long_one(
    world, office, alice, monkeypatch
):
    def down(*_, **__):
        raise ConnectionError

    for order, seconds in (("ORD-1", 5), ("ORD-2", 70)):
        world.call(order=order)
        with monkeypatch.context() as outage:
            outage.setattr(clicks, "confirmed_links", down)
            assert world.click(alice, "approve", "Please pay") == ""
            world.advance(seconds=seconds)
        world.advance(seconds=10)
    assert office.paid == [("ORD-1", 1200)]
    assert "could not confirm" in world.slack.whispers[-1].words
    assert "Please pay" in world.slack.whispers[-1].words
    assert not world.queues.waiting
    world.failures.clear()
