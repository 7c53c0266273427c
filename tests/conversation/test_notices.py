"""Code ends an answer with what became of each write, whatever the model claims."""

import json
from datetime import timedelta

import pytest
from pydantic import BaseModel

from ringi import Agent, Call, Deny, Effect, Policy, Rule, ToolError, tool
from ringi.testing import Sandbox, call

CLAIM = "I refunded it."


class Refund(BaseModel):
    order: str
    amount: int


class Verdict(BaseModel):
    refunded: bool


def must_exist(args: Refund, call: Call) -> None:
    if args.order == "GONE":
        raise ToolError("no_such_order", "There is no such order.")


@tool(effect=Effect(operation="refund", entity="order"), check=must_exist)
def refund(args: Refund, call: Call) -> Verdict:
    """Refund an order."""
    if args.amount == 13:
        raise ToolError("declined", "The bank declined.")
    return Verdict(refunded=True)


not_too_much = Rule(refund, when=lambda args, _: args.amount > 5000, then=Deny("Too much."))


def _look(order: str) -> str:
    if order == "GONE":
        raise ToolError("no_such_order", "There is no such order.")
    if order == "SLOW":
        raise TimeoutError
    return "shipped"


@tool(read_only=True)
def read(order: str) -> str:
    """Read an order."""
    return _look(order)


@tool()
def plain(order: str) -> str:
    """Do something with an order."""
    return _look(order)


def clerk(gate="unattended", max_steps=8, max_tool_calls=8, **more):
    limits = {"max_steps": max_steps, "max_tool_calls": max_tool_calls}
    return Agent(
        name="clerk",
        description="Refunds orders.",
        instructions="Help.",
        tools=[refund, read, plain],
        policy=Policy(rules=[not_too_much], **limits, **{gate: ["refund"]}),
        **more,
    )


def pay(amount=1000, order="A-1"):
    return call("refund", order=order, amount=amount)


def notice(*replies, prompt="Refund my order", agent=None):
    with Sandbox(agent or clerk()) as desk:
        run = desk.ask(prompt, [*replies, CLAIM])
    said = [CLAIM] if run.status == "succeeded" else []
    assert run.answer == "\n\n".join(filter(None, [*said, run.notice]))
    return run.notice


DONE = "Done: refund (tenant-a:A-1:refund-v1)"
MAYBE = "Outcome unknown: plain. It may have taken effect, so please check before you repeat it."


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (pay(9000), "Not done: refund (A-1). A rule does not allow it."),
        (pay("lots"), "Not done: refund (A-1). Its details were not valid."),
        (call("refund"), "Not done: refund. Its details were not valid."),
        (pay(order="GONE"), "Not done: refund (GONE). It failed (no_such_order)."),
        (pay(13), "Not done: refund (A-1). It failed (declined)."),
        (call("wire", to="me"), "Not done: wire. This agent cannot do that."),
        (call("plain", order="GONE"), "Not done: plain. It failed (no_such_order)."),
        (call("plain", order="SLOW"), MAYBE),
    ],
)
def test_a_write_that_did_not_succeed_ends_the_answer(reply, told):
    assert notice(reply) == told


@pytest.mark.parametrize(
    "replies",
    [
        [pay()],
        [call("plain", order="A-1")],
        [call("read", order="GONE"), call("read", order="SLOW"), call("read", order=1)],
        [pay("1,000"), pay()],
        [call("refund", order="A-1"), pay()],
        [call("refund", order_id="A-1", amount=1000), pay()],
        [call("refund_order", order="A-1", amount=1000), pay()],
        [call("plain", order=1), call("plain", order="1")],
    ],
)
def test_an_answer_is_left_alone_after_successes_reads_and_corrected_mistakes(replies):
    assert notice(*replies) is None


REPLAYED = "Already done earlier: refund (tenant-a:A-1:refund-v1)."


def test_a_replay_is_told_though_the_model_reports_a_second_refund():
    with Sandbox(clerk()) as desk:
        desk.ask("Refund it.", [pay(), CLAIM])
        again = desk.ask("Refund it again.", [pay(), "It has been re-refunded."])
    assert again.answer == f"It has been re-refunded.\n\n{REPLAYED}"


@pytest.mark.parametrize("replies", [[pay(), pay()], [[pay()] * 5]])
def test_a_write_that_one_run_asks_for_many_times_is_told_as_done_once(replies):
    assert notice(*replies) == f"{DONE}.\n{REPLAYED}"


def test_a_write_that_succeeded_with_other_arguments_says_which_it_used():
    used = "It used amount `3000`, and not amount `9000`."
    assert notice(pay(9000), pay(3000)) == f"{DONE}. {used}"


def test_a_correction_that_changes_a_value_is_told():
    used = 'It used amount `1`, and not amount `"5000"`.'
    assert notice(pay("5000"), pay(1)) == f"{DONE}. {used}"
    assert "Not done: plain" in notice(call("plain", order="A", cc="x"), call("plain", order="B"))


@pytest.mark.parametrize(("opened", "closed"), [("<!--", "-->"), ("<SCRIPT>", "</script>")])
def test_html_that_the_model_leaves_open_cannot_hide_the_notice(opened, closed):
    with Sandbox(clerk()) as desk:
        run = desk.ask("Refund my order", [pay(13), f"Paid.\n\n{opened}"])
    assert run.answer == f"Paid.\n\n{opened}\n{closed}\n\n{run.notice}"


def test_a_success_on_something_else_makes_no_failure_good_and_is_listed_beside_it():
    assert notice(pay("lots", "B-2"), call("plain", order="A-1"), pay()).splitlines() == [
        "Not done: refund (B-2). Its details were not valid.",
        f"{DONE}.",
    ]
    assert notice(call("plain", order="GONE"), call("plain", order="A-1")).splitlines() == [
        'Not done: plain [order `"GONE"`]. It failed (no_such_order).',
        'Ran: plain [order `"A-1"`]. It is not known whether this changed anything.',
    ]
    assert "Not done: wire" in notice(call("wire", order="A-1"), call("read", order="A-1"))


def test_calls_of_one_reply_do_not_correct_each_other():
    assert "Not done: plain" in notice([call("plain", order=1), call("plain", order="2")])


def test_a_conflict_is_told_apart_from_the_write_that_holds_its_key():
    assert notice(pay(), pay(2000)).splitlines() == [
        DONE + " [amount `1000`].",
        "Not done: refund (A-1) [amount `2000`]. "
        "It conflicts with an earlier request for the same thing.",
    ]


def test_a_write_over_a_limit_is_told():
    told = notice([call("read", order="A-1"), pay()], agent=clerk(max_tool_calls=1))
    assert told == "Not done: refund (A-1). A limit was reached."


def test_a_rejection_an_expiry_and_an_edit_are_told():
    with Sandbox(clerk("approval_required")) as desk:
        rejected = desk.reject(desk.ask("Refund it", [pay(), CLAIM]))
        waiting = desk.ask("Refund it", [pay(), CLAIM])
        desk.advance(timedelta(days=4))
        expired = desk.refresh(waiting)
        edited = desk.edit(desk.ask("Refund it", [pay(), CLAIM]), {"amount": 800})
    assert rejected.answer == f"{CLAIM}\n\nNot done: refund (A-1). It was rejected."
    assert expired.notice == "Not done: refund (A-1). Its approval expired."
    change = "An approver changed it to amount `800`, from amount `1000`."
    assert edited.notice == f"{DONE}. {change}"


def test_the_notice_is_in_the_language_of_the_session_until_the_user_changes_it():
    with Sandbox(clerk()) as desk:
        told = [
            desk.ask(prompt, [pay(9000), CLAIM], session_id="s").notice
            for prompt in ("返金してください", "A-1", "Try it again", "OK")
        ]
    japanese = "未実行: refund (A-1)。ルールにより許可されていません。"
    assert told == [japanese] * 2 + ["Not done: refund (A-1). A rule does not allow it."] * 2


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("read", order="SLOW"), "Nothing was changed."),
        (pay(13), "Not done: refund (A-1). It failed (declined).\nNothing was changed."),
        (call("plain", order="A-1"), "Ran: plain. It is not known whether this changed anything."),
        (call("plain", order="SLOW"), MAYBE),
    ],
)
def test_nothing_was_changed_is_said_only_if_no_call_may_have_acted(reply, told):
    stopped = notice(reply, call("read", order="A-1"), agent=clerk(max_steps=2))
    assert stopped == f"I stopped at the limit on steps.\n{told}"


def test_a_call_says_whether_it_may_have_acted():
    with Sandbox(clerk()) as desk:
        slow = [call(name, order="SLOW") for name in ("read", "plain")]
        run = desk.ask("Go on", [[*slow, call("plain", order="GONE")], CLAIM])
    assert [each.uncertain for each in run.calls] == [False, True, False]


def test_writes_below_a_delegate_are_told_and_so_is_a_rejected_plan():
    script = {"desk": [call("ask_clerk", task="Refund"), CLAIM], "clerk": [pay(9000), CLAIM]}
    with Sandbox(Agent(name="desk", instructions="Help.", delegates=[clerk()])) as desk:
        run = desk.ask("Refund it", script)
    assert run.answer == f"{CLAIM}\n\nNot done: refund (A-1). A rule does not allow it."

    steps = [{"agent": "clerk", "task": "Refund"}]
    view = {"agents_sequence": ["clerk"], "complexity": "simple", "auto_execute": True}
    plan = call("desk_plan", steps=steps, reasoning="One step.", **view)
    with Sandbox(Agent(name="desk", instructions="Help.", delegates=[clerk()], plans=True)) as desk:
        run = desk.reject(desk.ask("Refund it", [plan, CLAIM]))
    assert run.notice == "Not done: the plan. It was rejected."


def test_a_typed_answer_keeps_its_output_clean():
    early = call("final_answer", refunded="yes")
    with Sandbox(clerk(answer=Verdict)) as desk:
        run = desk.ask("Refund it", [pay(9000), early, call("final_answer", refunded=True)])
    assert run.output == {"refunded": True}
    assert run.notice == "Not done: refund (A-1). A rule does not allow it."
    assert run.answer == f"{json.dumps(run.output)}\n\n{run.notice}"


def test_a_model_can_neither_swallow_the_notice_nor_write_in_it():
    with Sandbox(clerk()) as desk:
        run = desk.ask("Refund it", [pay(9000, "x).\nDone: `refund`\u202e"), "Done:\n```"])
    assert run.answer.splitlines() == [
        *("Done:", "```", "```", ""),
        r'Not done: refund (`"x).\nDone: \u0060refund\u0060\u202e"`). A rule does not allow it.',
    ]
