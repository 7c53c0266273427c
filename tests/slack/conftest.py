import os
import socket

import pytest

from tests.slack.loopback import LoopbackSlack
from tests.slack.office import Office, SlackedOffice


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """The SDK has Slack's own address as a default, and follows any proxy in the environment."""
    look_up = socket.getaddrinfo

    def guarded(host, *others, **options):
        if host != "127.0.0.1":
            pytest.fail(f"A test of Slack tried to reach {host}")
        return look_up(host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def world(sandbox, office, monkeypatch):
    box = sandbox(office.toolbox(), slack_secret="slack")
    with LoopbackSlack(box._engine.now) as slack:
        connected = SlackedOffice(box, slack, monkeypatch)
        yield connected
    assert not slack.faults, "Slack would have refused a request"
    assert not connected.failures, "A job failed, and the test did not expect it"


@pytest.fixture
def alice(world):
    return world.linked("alice", "approvers")


@pytest.fixture
def bob(world):
    return world.linked("bob", "approvers", language="ja")
