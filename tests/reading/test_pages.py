"""The approval's page and the requester's chat, in both languages."""

import base64
import re
from typing import get_args

from ringi.entrypoints.agentcore import notes
from ringi.entrypoints.console.words import catalogue
from ringi.gate.approvals import reasons
from ringi.gate.calls.results import Result
from ringi.gate.calls.sentences import message_in_japanese
from ringi.operations.audit.verification.report import Kind
from ringi.wire.calls import CallView, Outcome
from ringi.wire.codes import PROBLEM_CODES, CallError
from ringi.wire.reasons import ReasonCode
from ringi_cli import output
from ringi_cli.local.model import call
from ringi_cli.views import approvals
from ringi_cli.views.progress import Progress
from tests.reading.test_standings import pause, read

ENGLISH_SENTENCE = re.compile(r"[A-Za-z']+ [a-z']+ [a-z']+")


def in_japanese(lab, order, amount=3500):
    run = lab.user("customer-1").ask(f"{order} を {amount} 円返金してください")
    return run, run["approvals"][0]


def test_the_japanese_page_is_japanese_and_keeps_the_exact_arguments(lab, console):
    order = lab.new_order()
    _, approval_id = in_japanese(lab, order)
    text = console.text(f"/approvals/{approval_id}")
    for words in (
        f"注文 {order} に 3,500 円を返金",
        "返金額 amount 3500 円",
        "3,000 円を超える返金には、2 人の承認が必要です。",
        f"{order} を 3500 円返金してください",
    ):
        assert words in text
    assert not ENGLISH_SENTENCE.findall(text)
    english = console.text(f"/approvals/{approval_id}", "en")
    assert f"Refund 3,500 yen on order {order}" in english


def test_an_edit_is_summed_up_or_refused_in_japanese(lab, console):
    order = lab.new_order()
    _, approval_id = in_japanese(lab, order)
    digest = read(lab, approval_id)["digest"]
    for amount, words in (
        ("800", f"注文 {order} に 800 円を返金"),
        ("0", "amount: 0 より大きい値にしてください"),
        ("99999999", "円までです。"),
    ):
        form = {"digest": digest, "field-1": amount}
        assert words in console.text(f"/approvals/{approval_id}/edit", **form)


def test_the_page_warns_before_the_vote_and_shows_what_came_of_it(lab, console, refund):
    order = lab.new_order()
    (_, paid), (_, late) = refund(1200, order), refund(900, order)
    assert "別の依頼が処理されました" not in console.text(f"/approvals/{late}")
    lab.user("approver-1").decide(paid)
    assert "別の依頼が処理されました" in console.text(f"/approvals/{late}")
    lab.user("approver-1").decide(late)
    assert "実行結果 実行済み" in console.text(f"/approvals/{paid}")
    assert "実行結果 競合" in console.text(f"/approvals/{late}")
    assert "競合" in console.page(f"/approvals/{late}/outcome/live")


def test_a_paused_tools_page_says_why_and_offers_no_approval(lab, console, refund):
    _, approval_id = refund()
    assert 'value="approve"' in console.page(f"/approvals/{approval_id}")
    pause(lab, "tool/refund_order", "<b>銀行の障害</b>")
    assert "理由: <b>銀行の障害</b>" in console.text(f"/approvals/{approval_id}")
    assert 'value="approve"' not in console.page(f"/approvals/{approval_id}")


def test_a_request_stays_text(lab, console):
    run = lab.user("customer-1").ask(f"Refund 5 yen on {lab.new_order()} <img src=x>\u202e")
    page = console.page(f"/approvals/{run['approvals'][0]}")
    assert "&lt;img src=x&gt;⟨U+202E⟩" in page


def test_the_comment_on_an_approval_reaches_each_chat(lab, console, refund, capsys):
    run, approval_id = refund()
    lab.user("approver-1").decide(approval_id, comment="Sorry about the cup.")
    page = console.page(f"/runs/{run['id']}", "en", "customer-1")
    assert re.search(r"</details>\s*<figure.*Sorry about the cup\.", page), "It is not folded away"
    events = lab.user("customer-1").read(f"/v1/runs/{run['id']}/events")["items"]
    [ended] = [event for event in events if event["type"] == "call"]
    assert "Sorry about the cup." in notes.outcome("ja", CallView.model_validate(ended["data"]))
    Progress(None, live_text=False).show([ended])
    assert re.search("Approver's comment.*Sorry about the cup", capsys.readouterr().err)


def test_the_cli_shows_the_summary_the_request_the_warnings_and_the_outcome(lab, refund, capsys):
    order = lab.new_order()
    (_, paid), (_, late) = refund(1200, order), refund(900, order)
    lab.user("approver-1").decide(paid)
    pause(lab, "tool/refund_order")
    for approval_id in (paid, late):
        output.show(approvals.details(read(lab, approval_id)))
    shown = " ".join(capsys.readouterr().out.split())
    for words in (
        "Outcome created: It was done.",
        f"注文 {order} に 900 円を返金",
        "The requester's own words",
        "amount in yen",
        "An operator has paused the tool refund_order (The bank is down.)",
        "Another request has since acted",
    ):
        assert words in shown


def test_a_value_is_not_called_the_models_own_if_an_attachment_may_hold_it(lab, console):
    order = lab.new_order()
    receipt = {"name": "receipt.txt", "data": base64.b64encode(b"1200 yen").decode()}
    prompt = lab.scripted(call("refund_order", order_id=order, amount=1200), "Done.")
    [approval_id] = lab.user("customer-1").ask(prompt, attachments=[receipt])["approvals"]
    english = console.text(f"/approvals/{approval_id}", "en")
    assert "may come from an attachment" in english and "written by the model" not in english
    japanese = console.text(f"/approvals/{approval_id}")
    assert "（添付ファイル）" in japanese and "attachment" not in japanese


def test_ringi_has_japanese_for_each_of_its_codes():
    def has_japanese(outcome, code=None):
        return bool(message_in_japanese(Result(outcome=outcome, error=code, message="English")))

    words = catalogue()
    problems = {code for codes in PROBLEM_CODES.values() for code in get_args(codes)}
    assert problems <= words["problem"].keys() | words["refusal"].keys()
    assert set(get_args(Kind)) <= words["tampering"].keys()
    # These are stored with their Japanese.
    stored = {"rule", "policy_changed", "procedure_resumed", "step_approval", "target_from_text"}
    assert set(get_args(ReasonCode)) - stored <= reasons._JAPANESE.keys()
    assert {each for each in get_args(Outcome) if not has_japanese(each)} == {"denied", "error"}
    # A rule writes the message of the first. The others have outcomes of their own.
    others = {"denied_by_rule", "approval_expired", "outcome_unknown", *get_args(Outcome)}
    for code in set(get_args(CallError)) - others:
        assert has_japanese("denied", code) or has_japanese("error", code), code


def test_a_tools_own_message_is_not_replaced_because_its_code_is_also_ringis():
    assert message_in_japanese(Result(outcome="error", error="paused", message="Mine.")) is None
