"""Undoing and repeating an effect on a stack, where each role has only its own rights."""

import re

from ringi.client import Client
from tests.console.browsing import hidden_fields


def ask(lab, tool, email, yen):
    return lab.user("customer-1").ask(f"{tool} email={email} yen={yen}", "vouchers")


def approved(lab, run):
    lab.user("approver-1").approve_all(run)
    return lab.user("operator-1").finish(run)["calls"][0]


def test_a_requester_undoes_an_effect_from_its_run(lab, visitor):
    customer, approver = visitor("customer-1"), visitor("approver-1")
    run = ask(lab, "send_voucher", "a@example.com", 500)
    path = re.search(r"/effects/[\w-]+/undo", customer.get(f"/runs/{run['id']}").text)[0]
    assert approver.get(path).status_code == 404
    typed = {"nonce": hidden_fields(customer.get(path).text)["nonce"], "reason": "<b>Wrong</b>"}
    first, again = (customer.post(path, **typed).headers["location"] for _ in range(2))
    assert first == again

    undo = lab.user("customer-1").wait({"id": first.rpartition("/")[2]})
    shown = approver.get(f"/approvals/{undo['approvals'][0]}").text
    assert "The action that this undoes" in shown and "&lt;b&gt;Wrong" in shown
    assert approved(lab, undo)["result"] == "voided V-500"
    assert "is-undone" in customer.get(f"/runs/{run['id']}").text
    assert "has been undone" in customer.get(path).text
    operators_page = visitor("operator-1").get(f"/operations{path.removesuffix('/undo')}").text
    assert "See the undo" in operators_page
    assert "effect.undone" in [each["type"] for each in lab.user("operator-1").audit(run)]
    assert ask(lab, "send_voucher", "a@example.com", 500)["calls"][0]["outcome"] == "created"


def test_a_further_effect_is_undone_by_the_model_and_the_first_by_an_operator(lab, visitor):
    first = ask(lab, "send_voucher", "b@example.com", 500)["calls"][0]
    further = ask(lab, "send_voucher", "b@example.com", 700)
    shown = visitor("approver-1").get(f"/approvals/{further['approvals'][0]}", lang="ja").text
    assert "同じ対象に実行済みの操作" in shown and ">500<" in shown
    approved(lab, further)
    assert approved(lab, ask(lab, "void_voucher", "b@example.com", 700))["result"] == "voided V-700"

    token = lab.user("operator-1").headers["Authorization"].removeprefix("Bearer ")
    with Client(lab.local.api_url, token) as client:
        undo = client.undo("tenant-a:b@example.com:voucher-v1", reason="Sent twice.")
    assert (undo.status, undo.undoes) == ("waiting", first["key"])
    assert approved(lab, undo.model_dump())["result"] == "voided V-500"
