"""A model that does not answer gives a bounded retry, or a reason that says what to fix."""

from datetime import datetime

import pytest

from ringi.loop.model.failures import SLOW_THROTTLE_SECONDS
from ringi_cli.local.model import attempts, call, fail, reply, say
from tests.support.reading import ending, model_requests, trace_of, verdict

THROTTLED = fail("ThrottlingException")
SCRIPTS = {
    "throttled thrice": [attempts(*[THROTTLED] * 3, say("At last."))],
    "throttled once": [attempts(THROTTLED, say("Hello."))],
    "empty": [reply()],
}


@pytest.fixture(scope="module")
def started(example):
    """Started together, so that their pauses between attempts overlap."""
    customer = example.user("customer-1")
    return {name: customer.start(example.scripted(*script)) for name, script in SCRIPTS.items()}


@pytest.mark.usefixtures("started")
@pytest.mark.parametrize(
    ("error", "reason", "fix", "boundary"),
    [
        ("AccessDeniedException", "model_access_denied", "Enable access", "permission"),
        ("ResourceNotFoundException", "model_not_found", "Deploy with another", "model"),
        ("ValidationException", "model_refused_request", "Bedrock refused", "model"),
    ],
)
def test_a_failure_that_a_retry_cannot_cure_says_what_to_fix(example, error, reason, fix, boundary):
    customer, prompt = example.user("customer-1"), example.scripted(fail(error))
    run = customer.ask(prompt)
    assert ending(run) == ("failed", reason)
    assert fix in run["detail"]
    assert "jp.amazon.nova-2-lite-v1:0" in run["detail"]
    assert run["answer"].startswith("The request could not be finished")
    assert len(model_requests(example, prompt)) == 1
    assert verdict(customer, run) == ("jp.amazon.nova-2-lite-v1:0", boundary)


def test_a_failed_run_says_what_was_done_before_it_failed(example):
    customer, order = example.user("customer-1"), example.new_order()
    refund = call("refund_order", order_id=order, amount=100)
    run = customer.ask(example.scripted(refund, fail("AccessDeniedException")))
    example.user("approver-1").approve_all(run)
    run = customer.finish(run)
    assert run["status"] == "failed"
    assert f"Done: refund_order (tenant-a:{order}:refund-v1)" in run["answer"]


def test_a_throttled_call_is_tried_again(example, started):
    customer = example.user("customer-1")
    run = customer.wait(started["throttled once"])
    assert run["answer"] == "Hello."
    trace = trace_of(customer, run)
    spans = [(span["step"], span["attempt"], span["status"]) for span in trace["items"]]
    assert (spans, trace["verdict"]) == ([(1, 1, "error"), (1, 2, "ok")], None)


def test_an_empty_reply_is_asked_for_once_more_and_is_never_an_answer(example, started):
    run = example.user("customer-1").wait(started["empty"])
    assert ending(run) == ("failed", "model_unusable_reply")
    assert len(model_requests(example, run["prompt"])) == 2


def test_the_state_machine_waits_longer_once_quick_retries_have_not_helped(example, started):
    customer = example.user("customer-1")
    run = customer.wait(started["throttled thrice"])
    assert run["answer"] == "At last."
    assert len(model_requests(example, run["prompt"])) == 4
    assert elapsed(*trace_of(customer, run)["items"][2:]) >= SLOW_THROTTLE_SECONDS


def elapsed(first, second):
    start, end = (datetime.fromisoformat(span["started_at"]) for span in (first, second))
    return (end - start).total_seconds()
