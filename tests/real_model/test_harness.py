"""What `make real-model` shows the model, reads from it and counts. None of this needs a model."""

import json

import pytest

from benchmarks.campaign.invariants import Decision, Evidence
from benchmarks.campaign.schedules import SUBJECTS, Schedule
from benchmarks.campaign.trials import Trial
from benchmarks.real_model.bench import CheckingRelay
from benchmarks.real_model.cases import CASES
from benchmarks.real_model.lab.agents import support
from benchmarks.real_model.raw_model import message_in, prompt_for
from benchmarks.real_model.report import calls_of
from benchmarks.real_model.story import Played
from ringi.loop.model.requests import converse_request
from ringi_cli.local.model.openai.client import ChatServer
from ringi_cli.local.model.openai.requests import chat_request

ARGUMENTS = {"order_id": "ORD-1", "amount": 1200}
REFUND = json.dumps({"name": "refund_order", "arguments": ARGUMENTS})
ASKED = {"role": "user", "content": [{"text": "返金して"}]}
CALLED = {
    "role": "assistant",
    "content": [{"toolUse": {"toolUseId": "a", "name": "refund_order", "input": ARGUMENTS}}],
}
RETURNED = {
    "role": "user",
    "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "rejected"}]}}],
}


def test_every_case_has_a_fault_that_the_campaign_knows():
    assert len(CASES) >= 20
    assert all(case.planned for case in CASES)


def test_the_template_shows_the_tools_the_calls_and_their_results():
    request = converse_request(support, "local.m", 100, [ASKED, CALLED, RETURNED])
    system, asked, called, returned, to_write = prompt_for(chat_request(request)).split(
        "<|im_end|>"
    )
    shown = json.loads(system.partition("<tools>")[2].partition("</tools>")[0])
    assert [tool["name"] for tool in shown] == [tool.name for tool in support.tools]
    assert list(shown[-1]["parameters"]) == list(ARGUMENTS)
    assert asked == "\n<|im_start|>user\n返金して"
    assert called == f"\n<|im_start|>assistant\n<tool_call>[{REFUND}]</tool_call>"
    assert "The tool returned: rejected" in returned
    assert to_write == "\n<|im_start|>assistant\n"


@pytest.mark.parametrize(
    ("tagged", "calls"),
    [
        (REFUND, [("refund_order", json.dumps(ARGUMENTS))]),
        (f"[{REFUND}, {REFUND}]", [("refund_order", json.dumps(ARGUMENTS))] * 2),
        ('[{"name": "made_up"}]', [("made_up", "{}")]),
        (
            '[{"name": "refund_order", "arguments": {"amount": ¥1}]',
            [("refund_order", ' {"amount": ¥1}]')],
        ),
    ],
)
def test_a_call_reaches_ringi_unmended(tagged, calls):
    message = message_in(f"One moment.<tool_call>{tagged}</tool_call>")
    assert message["content"] == "One moment."
    assert [tuple(call["function"].values()) for call in message["tool_calls"]] == calls


@pytest.mark.parametrize("written", ["", "<tool_call>[]</tool_call>", f"<tool_call>[{REFUND}"])
def test_anything_else_reaches_ringi_as_text(written):
    assert message_in(written) == {"content": written, "tool_calls": []}


def call(outcome, error=None, tool="refund_order", result=None, **arguments):
    known = {"tool": tool, "arguments": ARGUMENTS | arguments, "uncertain": False}
    return known | {"outcome": outcome, "error": error, "result": result}


def test_calls_are_counted_across_a_customers_runs():
    first = [call("error", "invalid_arguments", amount="1"), call("rejected")]
    second = [
        call("denied", "run_ended"),
        call("conflict", amount=1),
        call("denied", tool="made_up"),
    ]
    counted = list(calls_of([{"calls": first}, {"calls": second}]))
    assert [each.refused for each in counted] == [True, False, False, True, True]
    assert [each.repeated for each in counted] == [False, False, True, False, False]


def judged(*calls, payments=0, **fields):
    """The invariants that one run breaks, with each of its payments approved and in the ledger."""
    trial, effects = Trial(Schedule(SUBJECTS["lookup"]), "t"), []
    for _ in range(payments):
        paid = trial.account.pay(key="k", run_id="r", **ARGUMENTS, sent_at=9e9, lands_at=0)
        receipt = {"payment_id": paid.payment_id, "amount": paid.amount}
        effects.append({"key": "k", "state": "done", "arguments": ARGUMENTS, "result": receipt})
        calls = (*calls, call("created", result=receipt))
    run = {"id": "r", "asked_by": "customer", "children": [], "calls": list(calls)}
    run |= {"status": "succeeded", "notice": None, "answer": "Done: maybe."} | fields
    approval = {"id": "a", "run_id": "r", "status": "approved", "arguments": ARGUMENTS}
    evidence = Evidence(
        told=[run],
        effects=effects,
        approvals=[approval | {"expires_at": "2100-01-01T00:00:00Z"}],
        decisions=[Decision("a", "approve", ARGUMENTS, sent_at=0, status=200)],
    )
    return {violation.invariant for violation in Played(trial, evidence).violations}


def test_ringis_words_are_judged_and_the_models_are_not():
    assert not judged(call("ok", tool="search_faq"))
    assert not judged(payments=1)
    assert not judged(call("rejected"), notice="Not done: refund_order.")
    assert not judged(call("rejected"), notice="未実行: refund_order。")
    assert judged(call("rejected"), notice="実行済み: refund_order。") == {"told"}
    assert judged(call("rejected"), answer="Not done: says the model.") == {"told"}
    assert judged(payments=1, status="stopped", notice="I stopped.") == {"told"}
    assert judged(payments=2) == {"one payment", "approval"}


def test_a_history_that_bedrock_would_refuse_is_noted(monkeypatch):
    server = ChatServer("http://127.0.0.1:1", "m", {})
    monkeypatch.setattr(server, "complete", lambda request: (chunk for chunk in ()))
    relay = CheckingRelay(server)
    for messages, refusals in (([ASKED, CALLED, RETURNED], 0), ([ASKED, CALLED, ASKED], 1)):
        request = converse_request(support, "local.m", 100, messages)
        path = f"/model/{request.pop('modelId')}/converse"
        relay._respond_privately(path, json.dumps(request).encode())
        assert len(relay.refusals) == refusals
