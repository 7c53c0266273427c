"""A running execution carries its payloads across an upgrade, and across a rollback."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from ringi.gate.calls.tool_requests import CallRequest, DraftRequest, DraftResponse, SettleRequest
from ringi.loop.steps.payloads import ConverseEvent, ConverseResult, GateEvent, GateResult
from tests.release.payloads import record

TYPES = {
    "ConverseEvent": ConverseEvent,
    "ConverseResult": ConverseResult,
    "GateResult": GateResult,
    "CallRequest": CallRequest,
    "DraftRequest": DraftRequest,
    "DraftResponse": DraftResponse,
    "SettleRequest": SettleRequest,
}


def pinned(name):
    return json.loads(Path(__file__).with_name(name).read_text())


def test_todays_payloads_are_the_pinned_ones():
    assert record() == pinned("payloads.json")


@pytest.mark.parametrize(
    "file", sorted(each.name for each in Path(__file__).parent.glob("payloads*.json"))
)
@pytest.mark.parametrize("kind", TYPES)
def test_a_pinned_payload_parses_and_keeps_every_field(file, kind):
    adapter, payloads = TypeAdapter(TYPES[kind]), pinned(file)[kind]
    parsed = [adapter.validate_python(payload) for payload in payloads]
    written = [adapter.dump_python(each, mode="json", exclude_unset=True) for each in parsed]
    assert json.dumps(written, sort_keys=True) == (
        json.dumps(payloads, sort_keys=True).replace(":00.000Z", ":00Z")
    )


def test_the_events_that_only_the_definition_builds_parse():
    """Every release's definition so far sends these fields. Only one with a procedure adds any."""
    position = {"run": f"tenant-a/{'0' * 32}", "step": 1}
    defaults = {"token": None, "procedures": False, "receipt": None}
    assert GateEvent.model_validate(position).model_dump() == position | defaults
    assert GateEvent.model_validate(position | {"token": "t"}).token == "t"
    step = {"agent": "a", "execution": "e", "started": "2026-01-01T00:00:00.000Z"}
    step |= {"first": False, "state": position}
    assert ConverseEvent.model_validate(step).failure is None
    assert ConverseEvent.model_validate(step | {"failure": "StepFailed"}).failure == "StepFailed"
