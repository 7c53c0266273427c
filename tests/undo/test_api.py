"""An undo through the HTTP API, and what the model of the original's session then hears."""

import json

import pytest

from ringi import Toolbox
from ringi.gate.ledger.keys import EffectKey
from tests.harness.in_process import in_process
from tests.undo.office import Office

UNDO = f"/v1/effects/{EffectKey.parse('tenant-a:ORD-1:repay-v1').id}/undo"
REFUND = "refund order=ORD-1 yen=5"


@pytest.fixture
def lab():
    office = Office(
        listed=False, policy={"unattended": ["refund", "charge_back"]}, operation="repay"
    )
    box = Toolbox(name="box", tools=office.tools, policy=Office(listed=False).policy)
    with in_process([office.agent, box]) as world:
        yield world


def test_a_later_turn_hears_that_an_operator_has_undone_the_effect(lab):
    customer, operator = lab.user("customer-1"), lab.user("operator-1")
    session = customer.ask(REFUND, "desk")["session_id"]
    assert lab.user("customer-2").post(UNDO, json={}).status_code == 404
    assert operator.post(UNDO, json={"reason": "x" * 2001}).status_code == 422
    undo = operator.finish(operator.post(UNDO, json={}).json())
    assert (undo["calls"][0]["outcome"], undo["toolbox"]) == ("created", None)

    customer.ask("Is it paid?", "desk", session_id=session)
    assert "has since been undone" in json.dumps(lab.model.requests("Is it paid?")[0].body)
    continued = {"agent": "desk", "prompt": "Hello", "session_id": undo["session_id"]}
    assert operator.post("/v1/runs", json=continued).status_code == 422


def test_a_toolbox_does_not_offer_an_undo_that_it_does_not_list(lab):
    customer = lab.user("customer-1")
    (box,) = (each for each in customer.read("/v1/toolboxes")["items"] if each["name"] == "box")
    assert [each["name"] for each in box["tools"]] == ["refund"]
    used = [(each["name"], each["approval_required"]) for each in box["used_tools"]]
    assert used == [("charge_back", True)]
    call = {"toolbox": "box", "tool": "charge_back", "arguments": {"order": "ORD-1", "yen": 5}}
    assert customer.post("/v1/calls", json=call).json()["code"] == "unknown_tool"
