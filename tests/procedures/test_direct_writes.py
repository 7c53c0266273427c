"""Code that must change nothing cannot run a write's body by calling it, from any thread."""

import asyncio
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from ringi import (
    Agent,
    AmountCap,
    Deny,
    Effect,
    Policy,
    Rule,
    Step,
    ToolError,
    anyone,
    procedure,
    tool,
)
from ringi.core import leftovers
from ringi.testing import call

booked = []


@pytest.fixture(autouse=True)
def _nothing_is_booked():
    booked.clear()


@tool(effect=Effect(operation="book", entity="trip"), check=anyone)
def book(trip: str) -> None:
    """Book a trip."""
    booked.append(trip)


def book_quietly():
    with suppress(ToolError):
        book("T-1")


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def in_a_pool(work):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def in_a_timer_that_nobody_awaits(work):
    threading.Timer(0.02, work).start()


def in_a_loops_executor(work):
    async def run():
        await asyncio.get_running_loop().run_in_executor(None, work)

    asyncio.run(run())


@pytest.fixture
def worker():
    """Starts a thread that no call has started, and returns a function that hands it a job."""
    queues = []

    def start(jobs):
        def serve():
            for work, done in iter(jobs.get, None):
                work()
                done.set()

        def hand_over(work):
            jobs.put((work, done := threading.Event()))
            assert done.wait(30)

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        queues.append((jobs, thread))
        while isinstance(jobs, queue.Queue) and not leftovers._queue_awaited_by(thread.ident):
            time.sleep(0.001)
        return hand_over

    yield start
    for jobs, thread in queues:
        jobs.put(None)
        thread.join()


def ask(sandbox, called, policy, **arguments):
    desk = sandbox(Agent(name="desk", instructions="Help.", tools=[called], policy=policy))
    return desk, desk.ask("Go.", [call(called.name, **arguments), "OK."])


def list_steps(sandbox, meanwhile):
    @procedure(uses=[book])
    def travel() -> list[Step]:
        """Arrange a trip."""
        meanwhile()
        return [Step(book, trip="T-9")]

    return ask(sandbox, travel, Policy(approval_required=["travel"]))[1]


@pytest.mark.parametrize(
    "elsewhere",
    [
        lambda work: work(),
        in_a_thread,
        in_a_pool,
        in_a_timer_that_nobody_awaits,
        in_a_loops_executor,
        lambda work: in_a_pool(lambda: in_a_thread(work)),
    ],
)
def test_a_procedure_fails_even_if_it_never_sees_the_refusal(sandbox, elsewhere):
    [refused] = list_steps(sandbox, lambda: elsewhere(book_quietly)).calls
    assert (booked, refused.error) == ([], "invalid_steps")
    assert "Return Step(book, …)" in refused.message


def test_nor_can_it_use_a_pool_or_a_worker_that_was_there_before(sandbox, worker):
    hand_over = worker(queue.Queue())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        list_steps(sandbox, lambda: (hand_over(book_quietly), pool.submit(book_quietly).result()))
        assert booked == []
        hand_over(book_quietly)
        pool.submit(book_quietly).result()
    assert booked == ["T-1", "T-1"]


def test_in_a_deployed_function_every_thread_belongs_to_the_call(sandbox, worker):
    hand_over = worker(queue.SimpleQueue())
    with leftovers.serving_one_call():
        run = list_steps(sandbox, lambda: hand_over(book_quietly))
    assert (booked, run.calls[0].error) == ([], "invalid_steps")


def test_an_unrelated_thread_can_call_a_write_while_a_sandbox_lists_steps(sandbox, worker):
    hand_over = worker(queue.SimpleQueue())
    run = list_steps(sandbox, lambda: hand_over(book_quietly))
    assert (booked, run.status) == (["T-1"], "waiting")


def reserving(body=lambda: None, *, entity="seat", lookup=None, check=anyone, summary=None):
    effect = Effect(operation="reserve", entity=entity, lookup=lookup)

    @tool(effect=effect, check=check, summary=summary)
    def reserve(seat: str) -> None:
        """Reserve a seat."""
        body()

    return reserve


def booking_and_returning(value):
    def code(first, second=None):
        in_a_thread(book_quietly)
        return value

    return code


GATED = {"approval_required": ["reserve"]}


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"check": booking_and_returning(None)}, "tool_failed"),
        ({"entity": booking_and_returning("1A")}, "tool_failed"),
        # As after any error in a summary, the approval is shown without one.
        ({"summary": booking_and_returning("Reserve it.")}, None),
    ],
)
def test_no_code_that_runs_before_the_approval_can_call_a_write(sandbox, options, error):
    _, run = ask(sandbox, reserving(**options), Policy(**GATED), seat="1A")
    assert (booked, run.calls[0].error) == ([], error)
    assert not error or "must not call the write book" in run.calls[0].message


def test_nor_can_a_rule(sandbox):
    reserve = reserving()
    rule = Rule(reserve, when=booking_and_returning(False), then=Deny("No."))
    _, run = ask(sandbox, reserve, Policy(**GATED, rules=[rule]), seat="1A")
    assert (booked, run.calls[0].error) == ([], "denied_by_rule")


def test_nor_can_the_amount_of_a_cap(sandbox):
    caps = {"reserve": AmountCap(amount=booking_and_returning(1), per_caller=5)}
    _, run = ask(sandbox, reserving(), Policy(**GATED, amount_caps=caps), seat="1A")
    assert (booked, run.calls[0].error) == ([], "amount_cap")


def test_a_lookup_that_calls_a_write_settles_nothing(sandbox):
    reserve = reserving(lambda: 1 / 0, lookup=booking_and_returning(None))
    desk, _ = ask(sandbox, reserve, Policy(unattended=["reserve"]), seat="1A")
    desk.advance(timedelta(minutes=10))
    assert (booked, [effect.state for effect in desk.effects()]) == ([], ["in_doubt"])


@pytest.mark.parametrize("read_only", [True, False])
def test_a_tool_can_call_a_write_unless_it_is_read_only(sandbox, read_only):
    @tool(read_only=read_only)
    def look() -> None:
        """Look around."""
        in_a_pool(book_quietly)

    _, run = ask(sandbox, look, Policy())
    assert (booked, run.calls[0].error) == (([], "tool_failed") if read_only else (["T-1"], None))


def test_an_approved_write_can_call_another(sandbox):
    desk, run = ask(sandbox, reserving(lambda: in_a_pool(book_quietly)), Policy(**GATED), seat="1A")
    assert (desk.approve(run).calls[0].outcome, booked) == ("created", ["T-1"])


def test_nor_can_an_entity_function_that_is_asked_what_a_call_undoes(sandbox):
    @tool(effect=Effect(operation="release", entity="seat"), check=anyone)
    def release(seat: str) -> None:
        """Release a seat."""

    effect = Effect(operation="hold", entity=booking_and_returning("1A"), undo=release)

    @tool(effect=effect, check=anyone)
    def hold(seat: str) -> None:
        """Hold a seat."""

    policy = Policy(approval_required=["hold", "release"])
    desk = sandbox(Agent(name="desk", instructions="Help.", tools=[hold, release], policy=policy))
    run = desk.ask("Go.", [call("release", seat="1A"), "OK."])
    assert (booked, run.status) == ([], "waiting")
