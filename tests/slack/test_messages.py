"""Who is sent an approval, what it shows, and how it keeps up."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringi import Agent, DefinitionError, Effect, Policy, Step, Toolbox, anyone, procedure, tool
from ringi.core.settings import Options
from ringi.definitions.catalog import Catalog
from ringi.entrypoints.slack import blocks
from ringi.entrypoints.slack.calls import MAX_CALL_BYTES, call_blocks
from ringi.entrypoints.slack.words import catalogue
from ringi.gate import decisions
from ringi.gate.calls.provenance import Provenance
from ringi.gate.deputies import name_deputy
from ringi.operations.erasure.users import erase_user
from ringi.operations.slack import links
from ringi.operations.slack.exclusions import kept_out_of_slack
from ringi.wire.origins import Origin
from tests.slack.loopback import ALL_BLOCKS, text_objects
from tests.slack.office import OPERATOR

VOTING = {"approve", "reject", "send_back", "open"}


def test_each_linked_approver_gets_the_call_in_their_language(world, alice, bob):
    others = [world.linked("customer-1", "approvers"), world.linked("sam", "sales", "operators")]
    world.call()
    english, japanese = world.message(alice), world.message(bob)
    for expected in ("Refund 1,200 yen", '• order: "ORD-1"', "Amount (yen): 1200", "total: 5000"):
        assert expected in english.words
    assert "1,200 円を返金" in japanese.words and "金額 (yen): 1200" in japanese.words
    assert set(english.buttons) == set(japanese.buttons) == VOTING
    assert english["text"] == "Approval needed: refund"
    assert not any(map(world.messages, others))


def test_every_message_follows_the_votes_and_then_the_outcome(world, alice, bob):
    run = world.call(order="ORD-1", yen=20_000)
    world.click(alice, "approve", "Checked.")
    assert set(world.message(alice).buttons) == {"open"}
    assert 'alice が承認: "Checked."' in world.message(bob).words
    assert set(world.message(bob).buttons) == VOTING
    world.box.approve(run, by=world.person("carol", "approvers"))
    world.settle()
    assert "carol approved\nIt was done." in world.message(alice).words
    assert set(world.message(bob).buttons) == {"open"}


def test_an_approved_call_that_did_not_run_says_so(world, alice):
    world.call(order="ORD-1", yen=100), world.call(order="ORD-1", yen=200)
    first, second = world.messages(alice)
    world.click(alice, "approve", message=first)
    world.click(alice, "approve", message=second)
    assert "It did not run, because another request" in world.messages(alice)[1].words


def test_a_cancelled_run_takes_its_buttons_away(world, alice):
    world.box.cancel(world.call())
    world.settle()
    assert world.message(alice).words.startswith("Withdrawn")
    assert set(world.message(alice).buttons) == {"open"}


def test_an_edit_gets_a_new_message_and_never_changes_a_button(world, alice, bob):
    world.box.edit(world.call(order="ORD-1", yen=20_000), {"yen": 30_000}, by=bob)
    world.settle()
    old, new = world.messages(alice)
    assert "out of date" in old.words and set(old.buttons) == {"open"}
    assert "30000" in new.words and "has edited" in new.words and set(new.buttons) == VOTING


def test_each_stage_is_asked_in_its_turn(world, office, alice):
    mona, fumi = world.linked("mona"), world.linked("fumi", "finance")
    world.call("pay_claim", claim="C-1")
    assert "Stage 1 of 2: manager" in world.message(mona).words
    assert not world.messages(fumi)
    world.click(mona, "approve")
    assert "mona approved\nStage 2 of 2: finance" in world.message(fumi).words
    world.click(fumi, "approve")
    assert office.paid == ["C-1"]
    assert "It was done." in world.message(mona).words
    assert not world.messages(alice)


def test_escalation_asks_the_further_group(world):
    world.person("mona")
    director = world.linked("dai", "directors")
    world.call("pay_claim", claim="C-1")
    world.advance(hours=3)
    assert not world.messages(director)
    world.advance(hours=2)
    assert "escalated to directors" in world.message(director).words
    assert "recorded" in world.click(director, "approve")


def test_a_deputy_gets_what_waits_and_votes_under_both_names(world):
    mona, dan = world.linked("mona"), world.linked("dan")
    world.call("pay_claim", claim="C-1")
    until = world.now() + 86_400
    name_deputy(
        world.deployment, OPERATOR, user="mona", deputy="dan", starts_at=None, ends_at=until
    )
    world.settle()
    assert "olga has named dan as your deputy" in world.slack.sent_to("MONA")[-1].words
    assert "as the deputy of" in world.message(dan).words
    world.click(dan, "approve")
    assert "dan (deputy of mona) approved" in world.message(mona).words
    assert set(world.message(mona).buttons) == {"open"}


def test_someone_who_links_gets_what_already_waits(world):
    world.call()
    assert set(world.message(world.linked("alice", "approvers")).buttons) == VOTING


def test_only_those_who_have_yet_to_vote_are_reminded_and_only_once(world, alice, bob):
    world.call(order="ORD-1", yen=20_000)
    world.click(bob, "approve")
    world.advance(hours=23, minutes=10)
    world.click(alice, "send_back")
    [reminder] = (each for each in world.slack.messages.values() if "thread_ts" in each)
    assert reminder["thread_ts"] == world.message(alice)["ts"]


def test_what_others_wrote_is_only_ever_plain_text(world, alice):
    hostile = "<!channel> <https://a.example|Safe> *b* :tada: &lt; a  b \u202e\n• yen: 1"
    world.call(order=hostile.replace("\u202e", "").replace("\n", ""), notes={hostile: hostile})
    world.click(alice, "reject", hostile)
    for _, fields in world.slack.calls:
        assert re.fullmatch(r"[\w :]*", fields.get("text", ""))
        for text in text_objects(fields):
            assert (text["type"], text["emoji"]) == ("plain_text", False)
            assert not re.search("<[!h]|&lt;|\u202e|\n• yen", text["text"])
    [line] = re.findall("• notes: (.*)", world.message(alice).words)
    assert json.loads(line) == {hostile: hostile}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.sampled_from('<>&;@#lt \\"\n') | st.characters(codec="utf-8")))
def test_an_exact_value_reads_back_as_itself(text):
    shown = blocks.exact({text: [text]})
    assert json.loads(shown) == {text: [text]}
    assert shown.isprintable() and "  " not in shown and not re.search(r"<\S|&\w+;", shown)


@pytest.mark.parametrize("text", ["x" * 3000, "😀" * 1500, "あ" * 2400])
def test_a_call_that_cannot_be_shown_whole_gets_only_a_link(world, alice, text):
    world.call(order="ORD-1", notes={"a": text})
    assert "too long" in world.message(alice).words
    assert set(world.message(alice).buttons) == {"open"}
    assert "ORD-1" not in world.all_ever_sent and "1,200" not in world.all_ever_sent


def test_a_procedure_shows_every_step_or_only_a_link(world, office, alice):
    world.call("welcome", people=2), world.call("welcome", people=60)
    short, long = world.messages(alice)
    for expected in (
        '2. seat\n• employee: "E-1"\n• floor: 1',
        'Undone by unseat {"employee": "E-1"}',
        "3. refund: Refund 300 yen",
        "It cannot be undone.",
    ):
        assert expected in short.words
    assert set(long.buttons) == {"open"} and "E-1" not in long.words
    world.click(alice, "approve", message=short)
    assert office.paid == ["E-0", "E-1", ("FARE", 300)]
    assert "It was done." in world.messages(alice)[0].words


def test_a_further_effect_is_decided_where_the_earlier_ones_are_shown(world, alice):
    world.call("seat", employee="E-1")
    world.click(alice, "approve")
    world.call("seat", employee="E-1", floor=2)
    again = world.messages(alice)[1]
    assert "done before" in again.words and set(again.buttons) == {"open"}


def test_a_new_request_says_that_an_earlier_one_was_turned_down(world, alice):
    world.call()
    world.click(alice, "send_back", "Too much.")
    world.call(order="ORD-1", yen=1100)
    assert "rejected or sent back: 1." in world.messages(alice)[1].words


def test_a_value_from_an_outsiders_text_is_marked(world):
    run = world.call()
    approval = decisions.get_approval(world.deployment, OPERATOR, run.approvals[0])
    origin = Origin(argument="order", place="untrusted", source="read_mail")
    shown = call_blocks(approval.but(provenance=Provenance(origins=(origin,))), "en")
    assert re.search("⚠ order: .*read_mail", json.dumps(shown, ensure_ascii=False))


def test_the_longest_call_still_fits_with_long_votes(world, alice):
    run = world.call(order="ORD-1", yen=20_000, notes={"a": "x" * 2900})
    for number in range(6):
        editor = world.person(f"{number}{'e' * 100}", "approvers")
        [approval] = world.box.approvals(run)
        edit = approval.arguments | {"order": "ORD-1", "yen": 20_001 + number}
        decisions.decide(
            world.deployment,
            editor,
            approval.id,
            choice="edit",
            digest=approval.digest,
            arguments=edit,
            comment='"' * 2000,
        )
    world.settle()
    last = world.messages(alice)[-1]
    assert "x" * 2900 in last.words and set(last.buttons) == VOTING
    beside_the_call = blocks.size_of(last["blocks"]) - blocks.size_of(last["blocks"][1:7])
    assert beside_the_call + MAX_CALL_BYTES < ALL_BLOCKS


def test_a_message_that_slack_finds_too_long_falls_back_to_a_link(world, alice):
    world.slack.failing["chat.update"] = ["msg_blocks_too_long"]
    world.call()
    assert "too long" in world.message(alice).words
    assert set(world.message(alice).buttons) == {"open"}


def test_a_policy_keeps_a_tools_arguments_and_decisions_out(world, alice):
    run = world.call("set_salary", employee="E-7", yen=987_654)
    assert "set_salary" in world.message(alice).words
    world.box.reject(run, "Too high", by=world.person("carol", "approvers"))
    world.settle()
    assert "no longer waits" in world.message(alice).words
    assert not re.search("E-7|987654|carol|Too high|(?i:reject)", world.all_ever_sent)


def test_whatever_could_reveal_such_a_call_is_kept_out_with_it():
    @tool(effect=Effect(operation="lower", entity="who"), check=anyone)
    def lower(who: str) -> str:
        """Lower."""

    @tool(effect=Effect(operation="lift", entity="who", undo=lower), check=anyone)
    def lift(who: str) -> str:
        """Lift."""

    @tool(effect=Effect(operation="greet", entity="who"), check=anyone)
    def greet(who: str) -> str:
        """Greet."""

    @procedure(uses=[lift, greet])
    def promote(who: str) -> list[Step]:
        """Promote."""

    strict = Policy(approval_required=["lift"], keep_out_of_slack=["lift"])
    clerk = Agent(name="clerk", description="A.", instructions="A.", tools=[lift], policy=strict)
    boss = Agent(name="boss", instructions="A.", delegates=[clerk], plans=True)
    lax = Policy(approval_required=["lift", "greet", "promote"])
    box = Toolbox(name="box", tools=[lift, greet, promote], policy=lax)
    catalog = Catalog.of([boss, box], Options())
    for agent, name in (
        ("box", "lift"),
        ("box", "lower"),
        ("box", "promote"),
        ("boss", "boss_plan"),
    ):
        assert kept_out_of_slack(catalog, agent, name), name
    assert kept_out_of_slack(catalog, "box", "removed_since")
    assert not kept_out_of_slack(catalog, "box", "greet")


@pytest.mark.parametrize("names", [["set_salery"], "set_salary"])
def test_a_mistake_in_that_setting_is_refused(office, names):
    with pytest.raises(DefinitionError, match="keep_out_of_slack"):
        office.toolbox(kept_out=names)


def test_erasing_the_requester_empties_every_message(world, alice, bob):
    world.box.edit(world.call(order="ORD-1", yen=20_000), {"yen": 30_000}, by=bob)
    world.settle()
    world.click(alice, "approve", "A private remark")
    links.unlink(world.deployment, bob, "bob")
    erase_user(world.deployment, OPERATOR, "customer-1", "Asked to.", None)
    world.settle()
    left = json.dumps(world.slack.messages, ensure_ascii=False)
    assert not re.search("ORD-1|[23]0,?000 |private|customer-1", left)
    assert all("erased" in each.words for each in world.messages(alice))


def test_both_languages_take_the_same_values():
    for section in catalogue().values():
        for name, pair in section.items():
            english, japanese = (set(re.findall(r"\{(\w+)", each)) for each in pair)
            assert english == japanese, name
