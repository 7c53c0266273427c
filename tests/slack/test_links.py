"""A Slack account counts only once its owner has confirmed it, signed in to the console."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ringi.core.errors import Conflicting
from ringi.operations.erasure.users import erase_user
from ringi.operations.slack import links
from tests.slack.office import OPERATOR, TENANT


@pytest.fixture
def vera(world):
    return world.person("vera", "approvers")


def linked_accounts(world):
    found = links.confirmed_links(world.deployment, TENANT)
    return {member: link.user for member, link in found.items()}


def refusal_of_confirming(world, person, member):
    with pytest.raises(Conflicting) as refused:
        links.confirm(world.deployment, person, member)
    return refused.value.code


def test_linking_and_unlinking_are_audited(world, alice):
    assert "now linked to alice" in world.slack.sent_to("ALICE")[-1].words
    links.confirm(world.deployment, alice, "ALICE")
    links.unlink(world.deployment, alice, "alice")
    events = [(each.type, each.actor.user, each.detail["member"]) for each in world.events]
    assert events == [("slack.linked", "alice", "ALICE"), ("slack.unlinked", "alice", "ALICE")]
    assert not linked_accounts(world)


def test_a_code_that_reaches_someone_else_gives_them_nothing(world, office, alice, vera):
    code = world.code_for(vera)
    world.send(world.slack.command("MALLORY", code))
    world.call()
    assert not any("ORD-1" in each.words for each in world.slack.sent_to("MALLORY"))
    shared = type(world.message(alice))(world.message(alice), channel="DMALLORY")
    world.send(world.slack.click("MALLORY", shared, "approve"))
    assert not office.paid
    # Vera's own try fails, and the console shows her whose account took the code.
    world.send(world.slack.command("VERA", code))
    assert "get a code" in world.slack.sent_to("VERA")[-1].words
    assert world.link_of(vera).member.id == "MALLORY"
    assert refusal_of_confirming(world, vera, "VERA") == "link_expired"


def test_nothing_that_slack_is_sent_can_link_whoever_opens_it(world, vera):
    mallory = world.person("mallory")
    world.send(world.slack.command("MALLORY", world.code_for(mallory)))
    [answer] = world.slack.sent_to("MALLORY")
    assert answer.buttons["open"]["url"].endswith("/console/slack")
    assert refusal_of_confirming(world, vera, "MALLORY") == "link_expired"


def test_someone_elses_code_cannot_take_over_a_linked_slack_account(world, alice, vera):
    world.send(world.slack.command("ALICE", world.code_for(vera)))
    assert refusal_of_confirming(world, vera, "ALICE") == "link_taken"
    assert linked_accounts(world) == {"ALICE": "alice"}


def test_a_code_lasts_ten_minutes_and_a_new_one_replaces_it(world, vera):
    old, new = world.code_for(vera), world.code_for(vera)
    world.send(world.slack.command("VERA", old))
    assert not world.link_of(vera).member
    world.send(world.slack.command("VERA", f" `{new}` "))
    assert world.link_of(vera).member
    world.advance(minutes=11)
    assert refusal_of_confirming(world, vera, "VERA") == "link_expired"


@pytest.mark.parametrize("text", ["", "help", TENANT, f"{TENANT}/", "a#b/c", "連携" * 2000])
def test_any_other_text_gets_the_instructions(world, alice, vera, text):
    world.code_for(vera)
    world.send(world.slack.command("MALLORY", text))
    assert "get a code" in world.slack.sent_to("MALLORY")[-1].words
    assert not world.link_of(vera).member
    assert linked_accounts(world) == {"ALICE": "alice"}


def test_a_command_from_another_workspace_is_ignored(world, vera):
    world.send(world.slack.command("VERA", world.code_for(vera), team="T0002"))
    assert not world.link_of(vera).member


def test_erasing_a_person_removes_their_link(world, alice, bob):
    erase_user(world.deployment, OPERATOR, "alice", "She has left.", None)
    assert not world.link_of(alice).revision
    assert linked_accounts(world) == {"BOB": "bob"}


def test_after_a_restore_everyone_links_again(world, alice):
    options = world.deployment.options.but(restored_at=datetime.fromtimestamp(world.now(), UTC))
    restored = replace(world.deployment, options=options)
    assert not links.confirmed_links(restored, TENANT)
    links.begin(restored, alice, "en")
    assert world.link_of(alice).is_under_way(world.now())
