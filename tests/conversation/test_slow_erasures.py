"""Erasures that run out of time, meet an unsettled effect, or race the model."""

import re

from ringi.core.audit_events import Event
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.loop.conversation.messages import Message
from ringi.loop.events.text import Piece
from ringi.operations.erasure.users import PAGE
from tests.conversation.chat import OPERATOR, Chat, response, use
from tests.harness import eventually

SECRET = "987654"
ERASURE = {"user": "user", "reason": "They asked."}


def holders(chat):
    stored = (record for table in chat.store.records.values() for record in table.values())
    return {type(record) for record in stored if SECRET in words([record])}


def words(records):
    """Without ids and times, in which any digits can turn up."""
    return "".join(re.findall(rf"\b{SECRET}\b", str(list(records))))


def slow_down(chat, seconds):
    """From now on, each read and each side of a write takes this long."""

    def point():
        chat.now += seconds

    chat.points.point = point


def erase_user(chat, cursor=None):
    return chat.api("POST", "/v1/erasures", ERASURE | {"cursor": cursor}, by=OPERATOR).body


def test_a_session_that_takes_too_long_is_erased_over_several_requests():
    chat = Chat()
    for _ in range(5):
        chat.turn(response(use("look", name=SECRET)), prompt=SECRET)
    slow_down(chat, 1)
    first = chat.api("DELETE", "/v1/sessions/s")
    assert (first.status, first.body["code"]) == (503, "partly_erased")
    assert Message in holders(chat)

    later = chat.turn(prompt="Meanwhile")
    assert (later.status, SECRET in str(chat.requests[-1])) == ("succeeded", False)
    assert [chat.api("DELETE", "/v1/sessions/s").status for _ in range(6)][-1] == 200
    assert holders(chat) == set()


def test_a_users_erasure_goes_on_from_next_until_nothing_is_left():
    chat, total = Chat(), PAGE + 5
    for number in range(total):
        chat.decide_all(chat.turn(response(use("pay", name=f"n{number}", size=int(SECRET)))))
    assert holders(chat) >= {Message, Approval, Entry}
    slow_down(chat, 0.3)
    parts = [erase_user(chat)]
    while parts[-1]["next"]:
        assert len(parts) < total
        parts.append(erase_user(chat, parts[-1]["next"]))
    assert {part["next"].split(":")[0] for part in parts[:-1]} == {"runs", "approvals", "effects"}
    assert holders(chat) == set()
    counts = [sum(part[kind] for part in parts) for kind in ("runs", "approvals", "effects")]
    assert counts == [total] * 3

    erase_user(chat, "approvals:")
    kinds = [event.type for event in chat.store.all(Event)]
    assert (kinds.count("operator.erased_user"), kinds.count("approval.erased")) == (1, total)


def test_a_cursor_that_no_erasure_gave_is_refused():
    for cursor in ("sessions:", "runs:あ"):
        assert erase_user(Chat(), cursor)["code"] == "invalid_cursor"


def test_an_unsettled_effect_keeps_its_arguments_and_is_named_until_it_is_settled():
    chat = Chat()
    chat.afterwards = lambda: 1 / 0
    chat.turn(response(use("note", name="a", size=int(SECRET))))
    assert erase_user(chat)["unsettled_effects"] == ["t:a:note-v1"]
    assert holders(chat) == {Entry}

    [entry] = chat.store.all(Entry)
    found = {"happened": True, "result": {"text": SECRET}, "reason": "It is in the log."}
    resolution = f"/v1/effects/{entry.effect.id}/resolution"
    assert chat.api("POST", resolution, found, by=OPERATOR).status == 200
    assert (erase_user(chat)["unsettled_effects"], holders(chat)) == ([], set())


def test_a_reply_to_an_erased_session_is_not_stored_and_its_live_text_goes():
    chat = Chat()

    def erased_meanwhile(on_text):
        chat.api("DELETE", "/v1/sessions/s")
        on_text(SECRET)
        eventually(lambda: chat.store.all(Piece))
        return response({"text": SECRET})

    assert chat.turn(erased_meanwhile).status == "cancelled"
    assert holders(chat) == set()
