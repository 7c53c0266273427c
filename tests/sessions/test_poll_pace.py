"""A request that waits for a run reads it seldom, and still answers soon after it ends."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from ringi.loop.events import reader
from ringi.loop.requests.poll_pace import LONGEST_PAUSE, pause_before_reading

SECONDS = st.floats(0, 10)


def reads_and_delay(first, tool, second):
    """For a run in which the model asks for a tool, and then answers."""
    now, reads, end = 0.0, 0, first + tool + second
    while now < end:
        worked = first * (now >= first) + tool * (now >= first + tool)
        run = SimpleNamespace(
            has_model=True, created_at=0, steps=int(now >= first), working_ms=worked * 1000
        )
        now += pause_before_reading(run, now, waited=now)
        reads += 1
    return reads, now - end


def test_a_question_with_one_tool_is_read_a_few_times():
    reads, delay = reads_and_delay(0.8, 0.15, 1.0)
    assert reads <= 8 and delay < 0.1


@settings(derandomize=True, deadline=None)
@given(SECONDS, SECONDS, SECONDS)
def test_whatever_its_steps_take_the_reads_and_the_delay_are_bounded(first, tool, second):
    reads, delay = reads_and_delay(first, tool, second)
    assert delay <= LONGEST_PAUSE and reads <= 6 + 4 * (first + tool + second)


def test_a_run_that_goes_on_after_an_approval_is_read_soon():
    run = SimpleNamespace(has_model=True, created_at=0, steps=1, working_ms=1000)
    assert pause_before_reading(run, now=3600, waited=0) < 0.1


def test_a_reader_of_events_hears_at_once_that_a_run_has_begun_to_wait(monkeypatch):
    running, waiting = (SimpleNamespace(id="r", status=each) for each in ("running", "waiting"))
    slept = []
    monkeypatch.setattr(reader, "time", SimpleNamespace(sleep=slept.append))
    monkeypatch.setattr(reader, "_look", lambda store, run, cursor, modes: ([], cursor))
    store = SimpleNamespace(latest=lambda run: waiting)
    deployment = SimpleNamespace(store=store, now=lambda: sum(slept))

    assert reader.follow(deployment, running, None, ["updates"], 20).run is waiting
    assert len(slept) == 1
    # A program that asks again with no pause of its own must not flood the API.
    reader.follow(deployment, waiting, None, ["updates"], 20)
    assert sum(slept) >= 20
