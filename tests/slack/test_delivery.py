"""Slack's rate limits and failures delay a message, and never lose or double its call."""

import pytest

from ringi.entrypoints.slack.messenger import serve_update
from ringi.entrypoints.slack.web_api import Wait
from ringi.operations.slack.updates import RunUpdate, request_update
from tests.slack.office import TENANT


def test_a_burst_waits_out_the_limits_and_all_arrives(world, alice):
    people = [alice, *(world.linked(f"p{number}", "approvers") for number in range(12))]
    for number in range(4):
        world.call(order=f"ORD-{number}")
    assert world.slack.throttled == ["chat.update"]
    world.advance(seconds=61)
    for person in people:
        assert ["approve" in each.buttons for each in world.messages(person)] == [True] * 4
    assert not world.queues.waiting


def test_nothing_is_sent_before_retry_after_has_passed(world, alice):
    world.slack.failing["chat.postMessage"] = [429]
    world.call(order="ORD-1")
    calls = len(world.slack.calls)
    world.call(order="ORD-2")
    world.advance(seconds=25)
    assert len(world.slack.calls) == calls
    world.advance(seconds=7)
    assert len(world.messages(alice)) == 2


def test_a_post_whose_answer_is_lost_leaves_no_stray_call(world, alice):
    world.slack.failing["chat.postMessage"] = ["lost"]
    world.call()
    world.advance(seconds=5)
    stray, kept = world.messages(alice)
    assert "ORD-1" not in stray.words and set(stray.buttons) == {"open"}
    assert "ORD-1" in kept.words
    assert [each.code for each in world.failures] == ["http_503"]
    world.failures.clear()


def test_a_revoked_token_delays_messages_until_it_is_replaced(world, alice):
    world.slack.failing["chat.postMessage"] = ["token_revoked"] * 2
    world.call()
    for _ in range(2):
        assert not world.messages(alice)
        world.advance(minutes=1)
    assert "approve" in world.message(alice).buttons
    assert {each.code for each in world.failures} == {"token_revoked"}
    world.failures.clear()


def test_one_person_who_has_left_slack_holds_up_nobody(world, alice, bob):
    world.slack.deactivated.add("ALICE")
    world.call()
    assert "approve" in world.message(bob).buttons
    assert not world.queues.waiting


def test_a_deleted_message_is_given_up(world, alice, bob):
    run = world.call()
    world.slack.failing["chat.update"] = ["message_not_found"]
    world.box.reject(run)
    world.settle()
    assert world.message(bob).words.startswith("却下")
    assert not world.queues.waiting


def test_a_repeated_or_forged_update_sends_nothing(world, alice):
    run, other = world.call(), world.call(order="ORD-2")
    calls = len(world.slack.calls)
    for run_id, approval_id in (
        (run.id, run.approvals[0]),
        (run.id, None),
        (other.id, run.approvals[0]),
        ("none", "none"),
    ):
        request_update("updates", RunUpdate(tenant=TENANT, run_id=run_id, approval_id=approval_id))
    world.settle()
    assert len(world.slack.calls) == calls


def test_a_job_stops_at_its_deadline_and_the_next_goes_on(world, alice):
    run = world.box.call("refund", {"order": "ORD-1"})
    update = RunUpdate(tenant=TENANT, run_id=run.id, approval_id=run.approvals[0])
    with pytest.raises(Wait):
        serve_update(world.workspace, {"body": update.model_dump_json()}, world.now())
    world.settle()
    assert "approve" in world.message(alice).buttons
