"""Bedrock's quotas: a throttled minute is waited out, and a used-up day is reported at once."""

import pytest

from ringi.core.telemetry import logger
from ringi.loop.model.failures import UNAVAILABLE, classify
from ringi.loop.steps.retries import CONVERSE_RETRIERS
from tests.conversation.chat import Chat, response, use
from tests.conversation.test_bedrock_errors import error

MINUTE = "Too many tokens, please wait before trying again."
DAY = "Too many tokens per day, please wait before trying again."
SPARE, DONE = "amazon.nova-lite-v1:0", response({"text": "Done."})


def throttled(said=MINUTE):
    return classify(error("ThrottlingException", said), "model m")


@pytest.fixture
def chat(monkeypatch):
    """Every wait that has jitter takes no time, which is the worst that jitter can do."""
    chat = Chat()

    def back_off(task, name, seconds):
        yield from ()
        chat.now += 0 if next(r for r in CONVERSE_RETRIERS if r.matches(name)).jitter else seconds

    monkeypatch.setattr(chat._scheduler, "back_off", back_off)
    return chat


def test_a_throttled_minute_is_waited_out(chat):
    until = chat.now + 1 + 65
    run = chat.turn(*[lambda _: throttled() if chat.now < until else DONE] * 20)
    assert (run.status, run.working_ms) == ("succeeded", 0)


def test_a_model_that_stays_throttled_ends_the_run_at_no_cost(chat):
    run = chat.turn(*[throttled()] * 20)
    assert (run.reason, len(chat.requests), run.charged.tokens) == ("model_throttled", 8, 0)
    assert "model m" in run.detail and MINUTE in run.detail


@pytest.mark.parametrize("order", [1, -1])
def test_throttling_uses_up_neither_the_other_attempts_nor_the_next_steps(chat, order):
    failures = ([throttled()] * 7 + [UNAVAILABLE] * 3)[::order]
    run = chat.turn(*failures, response(use("look", name="a")), *failures, DONE)
    assert (run.status, chat.replies) == ("succeeded", [])


def test_a_daily_quota_is_final_and_the_operator_reads_bedrocks_words(chat):
    run = chat.turn(throttled(DAY))
    assert (run.reason, len(chat.requests)) == ("model_throttled", 1)
    operator = run.caller.but(user="operator-1", groups=("operators",))
    assert DAY in chat.api("GET", f"/v1/runs/{run.id}", by=operator).body["detail"]


def test_a_daily_quota_moves_the_run_to_the_fallback_model_and_is_logged(monkeypatch):
    logged = []
    monkeypatch.setattr(logger, "error", lambda message, **fields: logged.append(fields["said"]))
    chat = Chat(fallback_model_id=SPARE)
    assert chat.turn(throttled(DAY)).status == "succeeded"
    assert (chat.requests[-1]["modelId"], logged) == (SPARE, [DAY])
