"""A tool's summary, labels and units, and the digest that covers them."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from ringi import (
    Agent,
    Checked,
    DefinitionError,
    Deny,
    Effect,
    Policy,
    Review,
    Rule,
    Text,
    Toolbox,
    ToolError,
    anyone,
    lambda_tool,
    mcp_tool,
    tool,
)
from ringi.gate.approvals.descriptions import Description
from ringi.gate.approvals.record import Approval, approval_key
from ringi.testing import Refused, call
from ringi_cli.commands.projects import pin
from tests.kit.mcp_server import Tracker

PAY = [call("pay", payee="Ann", yen=1200), "Done."]
YEN = Text(en="yen", ja="円")


def in_words(args, preview):
    return Text(
        en=f"Pay {args.payee} {args.yen:,} yen at {preview['bank']}",
        ja=f"{preview['bank']} の {args.payee} に {args.yen:,} 円を送金",
    )


def check(args, call):
    if args.yen == 13:
        raise ToolError("unlucky", Text(en="Not 13 yen.", ja="13 円は送れません。"))
    return Checked(preview={"bank": "Kita"})


def payment(**words):
    @tool(effect=Effect(operation="pay", entity="payee"), check=check, **words)
    def pay(payee: str, yen: int) -> str:
        """Pay someone."""
        if yen == 99:
            raise ToolError("closed", Text(en="The bank is closed.", ja="銀行は休業中です。"))
        return "paid"

    return pay


def agent_with(write, *rules):
    policy = Policy(approval_required=[write.name], rules=rules)
    return Agent(name="bank", instructions="Help.", tools=[write], policy=policy)


def stored(bank, view):
    return bank._deployment.store.get(approval_key("tenant-a", view.id))


def test_code_writes_the_summary_and_writes_it_again_after_an_edit(sandbox):
    write = payment(summary=in_words, labels={"yen": "Amount"}, units={"yen": YEN})
    bank = sandbox(agent_with(write))
    run = bank.ask("Pay Ann.", PAY)
    [before] = bank.approvals(run)
    assert before.model_dump(include={"summary", "labels", "units"}) == {
        "summary": {"en": "Pay Ann 1,200 yen at Kita", "ja": "Kita の Ann に 1,200 円を送金"},
        "labels": {"yen": {"en": "Amount", "ja": "Amount"}},
        "units": {"yen": {"en": "yen", "ja": "円"}},
    }
    assert bank.edit(run, {"yen": 800}).calls[0].outcome == "created"
    assert bank.approval(before).summary.ja == "Kita の Ann に 800 円を送金"


@pytest.mark.parametrize(
    "change",
    [
        {"summary": Text(en="Pay Ann 1,200 yen at Kita", ja="1 円を送金")},
        {"units": {"yen": Text(en="sen", ja="銭")}},
        {"labels": {"yen": Text(en="Fee", ja="手数料")}},
    ],
)
def test_the_digest_and_the_audit_trail_cover_the_words(sandbox, change):
    bank = sandbox(agent_with(payment(summary=in_words, units={"yen": YEN})))
    approval = stored(bank, bank.approvals(bank.ask("Pay Ann.", PAY))[0])
    reworded = approval.current.but(description=approval.current.description.but(**change))
    other = approval.but(versions=(reworded,))
    assert other.digest() != approval.digest()
    assert other.shown_digest() != approval.shown_digest()


def test_release_0_1_0_can_read_an_approval_only_if_it_would_drop_none_of_its_words(sandbox):
    bank = sandbox(agent_with(payment()))
    approval = stored(bank, bank.approvals(bank.ask("Pay Ann.", PAY))[0])
    described = approval.current.but(description=Description(summary=Text.of("Pay")))
    assert approval.digest() == approval.call_digest()
    assert (approval.format(), approval.but(versions=(described,)).format()) == (1, 2)


def test_an_approval_that_0_1_0_stored_keeps_the_digest_that_its_trail_holds():
    folder = Path(__file__).parents[1] / "audit" / "format1"
    document = json.loads((folder / "approval.json").read_text())
    approval = Approval.model_validate(document)
    assert approval.shown_digest() in (folder / "export.jsonl").read_text()


def test_erasing_an_approval_removes_its_summary(sandbox):
    bank = sandbox(agent_with(payment(summary=in_words)))
    run = bank.ask("Pay Ann.", PAY)
    [view] = bank.approvals(run)
    bank.reject(run)
    assert "Kita" not in stored(bank, view).emptied().model_dump_json()


@pytest.mark.parametrize(
    "summary", [lambda a, p: 1 / 0, lambda a, p: None, lambda a, p: " ", lambda a, p: "a" * 301]
)
def test_a_summary_that_fails_is_left_out_and_the_call_can_still_be_decided(sandbox, summary):
    bank = sandbox(agent_with(payment(summary=summary)))
    run = bank.ask("Pay Ann.", PAY)
    assert bank.approvals(run)[0].summary is None
    assert bank.approve(run).calls[0].outcome == "created"


def test_an_argument_cannot_add_a_line_to_the_summary_or_reverse_it(sandbox):
    bank = sandbox(agent_with(payment(summary=in_words)))
    run = bank.ask("Pay.", [call("pay", payee="A\nB\u202e", yen=5), "Done."])
    assert bank.approvals(run)[0].summary.en == "Pay A\\nB\\u202e 5 yen at Kita"


def test_a_summary_cannot_change_the_preview(sandbox):
    bank = sandbox(agent_with(payment(summary=lambda args, preview: preview.pop("bank"))))
    run = bank.ask("Pay Ann.", PAY)
    assert bank.approvals(run)[0].preview == {"bank": "Kita"}


class Charge(BaseModel):
    yen: int


def test_external_tools_describe_their_calls_too(sandbox, tmp_path):
    charge = lambda_tool(
        "charge",
        "Charge.",
        function="billing",
        input=Charge,
        summary=lambda args, preview: f"Charge {args.yen}",
        units={"yen": YEN},
    )
    with Tracker() as server:
        pin(server.url, ["open_issue"], tmp_path / "pins.json")
        issue = mcp_tool(
            "open_issue",
            url=server.url,
            pins=tmp_path / "pins.json",
            check=anyone,
            summary=lambda args, preview: Text(en=args.title, ja=f"「{args.title}」を起票"),
        )
        box = sandbox(Toolbox(name="outside", tools=[charge, issue]))
        [charged] = box.approvals(box.call("charge", {"yen": 5}))
        assert (charged.summary.ja, charged.units) == ("Charge 5", {"yen": YEN})
        run = box.call("open_issue", {"title": "Login"}, reason="It fails.")
        [opened] = box.approvals(run)
        assert (opened.summary.ja, opened.request) == ("「Login」を起票", None)
        [ended] = box.approve(run, "Thanks.").calls
        assert (ended.outcome, ended.comment) == ("created", "Thanks.")


def test_rules_checks_and_tools_speak_both_languages(sandbox):
    write = payment()
    large = Review(Text(en="It is large.", ja="高額です。"))
    huge = Deny(Text(en="It is too large.", ja="上限を超えています。"))
    rules = [
        Rule(write, when=lambda args, caller: args.yen > 1000, then=large),
        Rule(write, when=lambda args, caller: args.yen > 5000, then=huge),
    ]
    bank = sandbox(agent_with(write, *rules))

    def paying(yen):
        return bank.ask("Pay.", [call("pay", payee="Ann", yen=yen), "Done."])

    ended = [paying(9000), paying(13), bank.approve(paying(99)), paying("many")]
    assert [(run.calls[0].message, run.calls[0].message_ja) for run in ended] == [
        ("It is too large.", "上限を超えています。"),
        ("Not 13 yen.", "13 円は送れません。"),
        ("The bank is closed.", "銀行は休業中です。"),
        ("yen: Input should be a valid integer", "yen: 整数で入力してください"),
    ]
    run = paying(1200)
    assert bank.approvals(run)[0].reasons[-1].text == large.reason
    for yen, why in ((13, "13 円は送れません。"), (9000, "上限を超えています。")):
        with pytest.raises(Refused) as refusal:
            bank.edit(run, {"yen": yen})
        assert refusal.value.extra["detail_ja"].endswith(why)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"summary": "Pay"}, r"summary takes a function of \(args, preview\)"),
        ({"summary": lambda args: "Pay"}, r"summary takes a function of \(args, preview\)"),
        ({"labels": ["yen"]}, "labels takes a dict"),
        ({"labels": {"yen": {"en": "Yen"}}}, r"labels\['yen'\] takes a text, or Text"),
        ({"units": {"yen": Text(en="yen", ja="")}}, "must have 1 to 60 characters"),
        ({"labels": {str(number): "a" for number in range(101)}}, "at most 100"),
    ],
)
def test_a_mistake_in_the_words_is_named_when_the_tool_is_defined(words, cause):
    with pytest.raises(DefinitionError, match=cause):
        payment(**words)
