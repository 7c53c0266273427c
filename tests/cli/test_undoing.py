"""`ringi effects undo`, against a mock of the API."""

import json

from ringi_cli import output
from ringi_cli.views import approvals
from tests.undo.office import AGAIN, Office, refund


def ended(outcome, result=None):
    call = {"tool": "charge_back", "kind": "tool", "arguments": {}, "outcome": outcome}
    call |= dict.fromkeys(("error", "message", "comment", "key", "approval_id", "edited"))
    run = {"id": "r", "status": "succeeded", "ended_at": "2026-01-01T00:00:00Z"}
    return 202, run | {"calls": [call | {"result": result}]}


def test_it_prints_the_result_and_fails_if_nothing_was_undone(api, ringi):
    api.replies += [ended("created", "charged"), ended("conflict")]
    words = ["effects", "undo", "tenant-a:ORD-1:refund-v1", "--reason", "Wrong order."]
    ran = ringi(*words)
    assert (ran.code, json.loads(ran.out)) == (0, "charged")
    assert "/v1/effects/dGVuYW50LWE6T1JELTE6cmVmdW5kLXYx/undo" in str(api.requests[0])
    assert ringi(*words).code == 1


def test_an_approval_lists_the_earlier_effects(sandbox, capsys):
    desk = sandbox(Office(again=AGAIN).agent)
    refund(desk, 3000)
    (approval,) = desk.approvals(refund(desk, 2000))
    output.stdout.print(approvals.details(approval.model_dump(mode="json")))
    shown = " ".join(capsys.readouterr().out.split())
    assert "Done before tenant-a:ORD-1:refund-v1 by customer-1" in shown and "3000" in shown
