"""Only what Slack signed just now is served, and the answer waits for none of that work."""

import json
import subprocess
import sys
from urllib.parse import urlencode

import pytest

from ringi.entrypoints.slack.credentials import UnusableSecret, parsed_credentials
from tests.slack.loopback import signed


@pytest.fixture
def click(world, alice):
    world.call()
    return world.slack.click("ALICE", world.message(alice), "approve")


def test_a_request_that_slack_did_not_sign_just_now_is_refused(world, click):
    now = world.now()
    good = signed(click, now)
    for headers in (
        {},
        signed(click, now, "another secret"),
        signed(click.replace("ALICE", "BOB"), now),
        signed(click, now - 302),
        signed(click, now + 302),
        signed(click, now - 600) | {"X-Slack-Request-Timestamp": str(int(now))},
        *(good | {"X-Slack-Request-Timestamp": each} for each in ("", "nan", "9" * 400)),
        *(good | {"X-Slack-Signature": each} for each in ("", "v0=", "署名")),
    ):
        assert world.receive(click, headers)["statusCode"] == 401, headers
    assert world.receive("x" * 200_001)["statusCode"] == 413
    assert not world.queues.waiting
    assert world.receive(click, signed(click, now - 290))["statusCode"] == 200


def test_the_answer_comes_before_any_work_and_a_replay_is_queued_once(world, office, click):
    headers, calls = signed(click, world.now()), len(world.slack.calls)
    for _ in range(2):
        assert world.receive(click, headers)["body"] == ""
    assert (len(world.queues.waiting), len(world.slack.calls)) == (1, calls)
    # Its age is taken from its arrival, and not from when it is served.
    world.advance(minutes=6)
    assert office.paid


def test_the_right_to_send_to_the_queue_is_no_right_to_vote(world, office, click):
    forged = {"timestamp": str(int(world.now())), "signature": "v0=00", "body": click}
    world.queues.send_message("requests", json.dumps(forged), "a", "a")
    world.settle()
    assert not office.paid


def test_a_signed_request_of_any_other_shape_is_dropped(world, office, alice, click):
    button = {"action_id": "approve", "value": "{}"}
    shapes = [[], {}, {"actions": []}, {"type": "block_actions", "actions": [button]}]
    calls = len(world.slack.calls)
    for body in (
        world.slack.click("ALICE", world.message(alice), "open"),
        *("", "ssl_check=1", "payload=%7B", '{"type": "url_verification"}'),
        *(urlencode({"payload": json.dumps(each)}) for each in shapes),
    ):
        world.send(body)
    assert not (office.paid or world.queues.waiting or world.slack.calls[calls:])


def test_the_receiver_starts_without_the_rest_of_ringi():
    program = "import sys, ringi.handlers.slack_receiver; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    slow = ("pydantic", "aws_lambda_powertools", "boto3", "ringi.gate", "ringi.definitions")
    assert "slack_sdk" in loaded
    assert not [name for name in loaded if name.startswith(slow)]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"api_url": None}, "api_url"),
        ({"api_url": "http://chat.example/api/"}, "https://"),
        ({"signing_secret": " "}, "signing_secret"),
        ({"bot_token": 7}, "bot_token"),
    ],
)
def test_a_secret_needs_all_three_values_and_no_address_is_assumed(changes, named):
    whole = {"api_url": "http://127.0.0.1/", "bot_token": "xoxb-7", "signing_secret": "s3cret"}
    assert "xoxb" not in repr(parsed_credentials(json.dumps(whole)))
    with pytest.raises(UnusableSecret, match=named):
        parsed_credentials(json.dumps(whole | changes))
