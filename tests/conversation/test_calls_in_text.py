"""A call that a model writes out as text is neither run nor given to the user as an answer."""

import pytest

from tests.conversation.chat import Chat, response, use

NOTE = '{"name": "note", "arguments": {"name": "a"}}'
WRITTEN_OUT = [
    f"<tool_call>[{NOTE}]</tool_call>",
    f"<tool_call>\n{NOTE[:20]}",
    "<tool_call>[]</tool_call>",
    NOTE,
    f"[{NOTE}, {NOTE}]",
    '{"type": "function", "name": "note", "parameters": {"name": "a"}}',
]


def answer(chat, run):
    return chat.api("GET", f"/v1/runs/{run.id}").body["answer"]


@pytest.mark.parametrize("text", WRITTEN_OUT)
def test_the_model_is_asked_again(text):
    chat = Chat()
    run = chat.turn(response({"text": text}), response({"text": "Hello."}))
    assert (answer(chat, run), chat.effects) == ("Hello.", [])


def test_if_it_does_so_again_the_user_is_told_what_was_done():
    chat, written_out = Chat(), response({"text": WRITTEN_OUT[0]})
    run = chat.turn(response(use("note", name="a")), written_out, written_out)
    assert (run.status, run.reason) == ("failed", "model_unusable_reply")
    assert answer(chat, run).endswith("a usable answer.\nDone: note (t:a:note-v1).")
    assert len(chat.effects) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"The log says <tool_call>{NOTE}</tool_call>.",
        "<tool_call> is the tag that opens a call.",
        f"```json\n{NOTE}\n```",
        '{"name": "a_function_of_yours", "parameters": {}}',
        '{"name": "note", "size": 1}',
    ],
)
def test_an_answer_may_quote_a_call_or_be_json(text):
    chat = Chat()
    assert answer(chat, chat.turn(response({"text": text}))) == text


def test_a_real_call_is_made_though_the_model_also_wrote_it_out():
    chat = Chat()
    chat.turn(response({"text": NOTE}, use("note", name="a")))
    assert len(chat.effects) == 1
