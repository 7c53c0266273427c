"""A careless test reads why the sandbox refused it."""

import traceback
from datetime import timedelta

import pytest

from ringi import Caller, Policy, Toolbox
from ringi.testing import Refused
from tests.kit.test_sandbox import BOOK, book, hotel

TARO = Caller(tenant="tenant-a", user="taro")
rooms = Toolbox(name="rooms", tools=[book], policy=Policy(approval_required=["book"]))

MISTAKES = {
    "prompt: Must not be blank.": lambda desk, _: desk.ask("", []),
    "reason: String should have at most": lambda desk, _: desk.call("book", reason="x" * 9999),
    "comment: String should have at most": lambda desk, run: desk.reject(run, "x" * 9999),
    "decisions: List should have": lambda desk, _: desk.decide_many([], "approve", by=TARO),
    "There is no such approval.": lambda desk, run: desk.approve(run, by=TARO),
    "There is no such effect.": lambda desk, _: desk.undo("tenant-a:101:booking-v1"),
    "bok": lambda desk, _: desk.call("bok"),
    "policy_admins": lambda desk, _: desk.policy(by=TARO),
    "own deputy": lambda desk, _: desk.name_deputy(TARO, TARO, timedelta(days=1)),
    "There is no such run.": lambda desk, run: desk.cancel(run.model_copy(update={"id": "x"})),
}


@pytest.mark.parametrize(("words", "mistake"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_refusal_prints_the_apis_sentence(sandbox, words, mistake):
    desk = sandbox(hotel, rooms)
    with pytest.raises(Refused) as raised:
        mistake(desk, desk.ask("A room.", BOOK))
    refusal = raised.value
    printed = "".join(traceback.format_exception_only(refusal))
    assert words in refusal.detail
    assert printed.endswith(f": {refusal.code}\n{refusal.detail}\n")
    # Deployed, this is the text that Lambda would log.
    assert str(refusal) == refusal.code
