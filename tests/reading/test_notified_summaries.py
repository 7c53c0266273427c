"""A call's summary in the notifications about its approval."""

import json
from dataclasses import replace

import pytest

from ringi.core.audit_events import read_trail
from ringi.core.settings import NotificationWiring
from ringi.operations.notifications.messages import for_people
from ringi_examples.support import support
from tests.harness.notifications import details_of


@pytest.fixture
def notified(lab, refund):
    run, _ = refund(order=lab.new_order())
    trail = read_trail(lab.deployment.store, "tenant-a", run["id"])
    requested = [event for event in trail if event.type == "approval.requested"]

    def detail(**choice):
        wiring = NotificationWiring(bus="bus", topic="topic", console_url="/console", **choice)
        return next(details_of(lab.deployment, wiring, requested))

    return detail


def test_a_notification_has_the_summary_only_if_the_deployment_asks_for_it(notified):
    assert "1,200" not in json.dumps([notified(), for_people(notified())])
    email = json.loads(for_people(notified(summaries=True))["Message"])["email"]
    assert "Refund 1,200 yen on order" in email
    assert "1,200 円を返金" in email


def test_a_tool_that_is_kept_out_of_slack_has_no_summary_sent(lab, notified, monkeypatch):
    policy = replace(support.policy, keep_out_of_slack=["refund_order"])
    monkeypatch.setitem(lab.deployment.catalog.agents, "support", replace(support, policy=policy))
    assert "summary" not in notified(summaries=True)


def test_a_summary_cannot_become_markup_in_a_chat(notified):
    words = "`<!channel> @here [a](b)"
    message = for_people(notified() | {"summary": {"en": words, "ja": words}})["Message"]
    shown = json.loads(json.loads(message)["default"])["content"]["description"].split("\n")[0]
    assert (shown[0], shown[-1]) == ("`", "`")
    assert not set(shown[1:-1]) & set("`<>@")
