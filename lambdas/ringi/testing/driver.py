"""The state machine of `ringi_cdk.definition` in Python: the real steps, in their deployed order.

The driver decides which task comes next and how often it is retried. A scheduler decides how a
task runs and how time passes, so the sandbox and a simulation with faults use the same driver.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Generic, Literal, Protocol, TypeVar

from ringi.definitions.agents import has_procedures
from ringi.gate.calls.tool_requests import CallRequest
from ringi.gate.procedures.waits import park_run
from ringi.gate.worker.deliveries import serve_call
from ringi.handlers.deployment import Deployment
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.steps.gate_step import gate
from ringi.loop.steps.payloads import (
    ChildItem,
    ConverseEvent,
    ConverseResult,
    End,
    GateEvent,
    GateResult,
    Position,
    ProposedCalls,
    ToolItem,
    Wait,
)
from ringi.loop.steps.retries import (
    CONVERSE_RETRIERS,
    GATE_RETRIERS,
    PARALLEL_CALLS,
    Retrier,
    function_seconds,
    tool_retriers,
)
from ringi.loop.steps.states import converse
from ringi.wire.values import JsonObject

T = TypeVar("T")
# Work that yields whenever it has to wait, and then returns a T.
Flow = Generator[None, None, T]


class TaskFailed(Exception):
    """One invocation failed, and Step Functions knows the error by this name."""

    def __init__(self, error: str) -> None:
        super().__init__(error)
        self.error = error


@dataclass(frozen=True, eq=False)
class Task(Generic[T]):
    """A Task state that the execution has entered."""

    kind: Literal["converse", "gate", "park", "check", "run"]
    run: AgentRun
    # One invocation of the function. It takes the number of invocations that have failed.
    work: Callable[[int], T]
    # Set when the function is a tool's.
    item: ToolItem | None = None

    def request(self, retried: int) -> CallRequest:
        assert self.item
        return _request(self.run, self.item, retried)


class Scheduler(Protocol):
    deployment: Deployment

    def invoke(self, task: Task[T], retried: int) -> Flow[T]:
        """Raises TaskFailed for the driver to retry. Any other error reaches the test."""

    def back_off(self, task: Task[T], error: str, seconds: float) -> Flow[None]:
        """Lets the time before a retry pass."""

    def arrange(self, items: Sequence[T]) -> Sequence[T]:
        """The order in which parallel calls start."""
        return items


class Execution:
    def __init__(self, scheduler: Scheduler, run: AgentRun) -> None:
        self._scheduler, self.run = scheduler, run
        self.status = "RUNNING"
        # The task token, while the execution waits for approvers.
        self.token: str | None = None
        self._tokens = (f"token-{run.id}-{number}" for number in count())
        self._moved = False
        self._flow = self._states()

    def advance(self) -> bool:
        """Goes on until the execution ends or has to wait. Returns whether it did anything."""
        if self.status != "RUNNING":
            return False
        self._moved = False
        try:
            next(self._flow)
        except StopIteration as end:
            self.status = end.value
        except BaseException:
            self.status = "ABORTED"
            raise
        return self._moved or self.status != "RUNNING"

    def wake(self, token: str) -> None:
        if token == self.token:
            self.token = None

    @property
    def _deployment(self) -> Deployment:
        return self._scheduler.deployment

    def _states(self) -> Flow[str]:
        # An execution keeps the definition that it started with.
        agent = self._deployment.catalog.agents.get(self.run.agent)
        self._has_procedures = bool(agent and has_procedures(agent))
        # None stands for the execution's input.
        state: Position | None = None
        while True:
            try:
                result = yield from self._converse(state)
                if isinstance(result, ProposedCalls):
                    state = result
                    calls = self._scheduler.arrange(result.calls)
                    yield from self._for_each(calls, PARALLEL_CALLS)
                    if result.gated:
                        state = yield from self._gate(result)
                    continue
            except TaskFailed as failed:
                try:
                    result = yield from self._converse(state, failed.error)
                except TaskFailed:
                    return "FAILED"
            return "SUCCEEDED" if isinstance(result, End) else "FAILED"

    def _converse(self, state: Position | None, failure: str | None = None) -> Flow[ConverseResult]:
        given: JsonObject = state.model_dump() if state else {"run": self.run.reference}
        event = ConverseEvent(
            agent=self.run.agent,
            execution=self.run.execution,
            started=datetime.fromtimestamp(self.run.created_at, UTC),
            first=state is None,
            state=given,
            failure=failure,
        )
        task = Task("converse", self.run, lambda _: converse(self._deployment, event))
        return self._with_retries(task, CONVERSE_RETRIERS)

    def _gate(self, position: Position) -> Flow[Position]:
        while True:
            result = position = yield from self._ask_the_gate(position)
            if isinstance(result, Wait):
                yield from self._wait_for_approvers(result)
            elif result.next == "checks":
                yield from self._for_each(self._scheduler.arrange(result.calls), PARALLEL_CALLS)
            else:
                yield from self._for_each(result.calls, 1)
                if not result.gated:
                    return result

    def _ask_the_gate(self, position: Position) -> Flow[GateResult]:
        event = GateEvent(
            run=position.run,
            step=position.step,
            receipt=position.receipt,
            procedures=self._has_procedures,
        )
        task = Task("gate", self.run, lambda _: gate(self._deployment, event))
        return self._with_retries(task, GATE_RETRIERS)

    def _wait_for_approvers(self, wait: Wait) -> Flow[None]:
        self.token = token = next(self._tokens)
        until = self._deployment.now() + wait.seconds
        task = Task("park", self.run, lambda _: park_run(self._deployment, wait.run, token))
        try:
            yield from self._with_retries(task, GATE_RETRIERS)
            while self.token and self._deployment.now() < until:
                yield
        finally:
            self.token = None

    def _for_each(self, items: Sequence[ChildItem | ToolItem], at_once: int) -> Flow[None]:
        """A Map state, or the state of a lone call. While one item waits, the others go on."""
        queued = deque(
            self._run_child(item) if isinstance(item, ChildItem) else self._call_tool(item)
            for item in items
        )
        waiting: list[Flow[None]] = []
        while True:
            waiting = [branch for branch in waiting if _has_to_wait(branch)]
            while queued and len(waiting) < at_once:
                if _has_to_wait(branch := queued.popleft()):
                    waiting.append(branch)
            if not waiting:
                return
            yield

    def _run_child(self, item: ChildItem) -> Flow[None]:
        if child := self._deployment.store.get(agent_run_key(item.call.tenant, item.child)):
            self._moved = True
            self._deployment.executions.start(child)
            while self._deployment.executions.status(child) == "RUNNING":
                yield

    def _call_tool(self, item: ToolItem) -> Flow[None]:
        """A call that gets no answer is skipped here. The model step says what is true of it."""

        def serve(retried: int) -> None:
            # The tool is looked up each time, since a deployment may come between two retries.
            deployment = self._deployment
            if current := deployment.catalog.tool(item.call.tool):
                deadline = deployment.now() + function_seconds(current)
                serve_call(deployment, current, _request(self.run, item, retried), deadline)

        if tool := self._deployment.catalog.tool(item.call.tool):
            retriers = tool_retriers(tool, self._deployment.options.lease_margin_seconds)
            with suppress(TaskFailed):
                yield from self._with_retries(Task(item.phase, self.run, serve, item), retriers)

    def _with_retries(self, task: Task[T], retriers: Sequence[Retrier]) -> Flow[T]:
        """As in Step Functions, each retrier counts its own retries."""
        delays = {retrier: deque(retrier.delays()) for retrier in retriers}
        retried = 0
        while True:
            self._moved = True
            try:
                return (yield from self._scheduler.invoke(task, retried))
            except TaskFailed as failed:
                error = failed.error
                left = next(delays[retrier] for retrier in retriers if retrier.matches(error))
                if not left:
                    raise
            yield from self._scheduler.back_off(task, error, left.popleft())
            retried += 1


def _request(run: AgentRun, item: ToolItem, retried: int) -> CallRequest:
    return CallRequest(agent=run.agent, call=item.call, phase=item.phase, retried=retried)


def _has_to_wait(branch: Flow[None]) -> bool:
    """Takes the branch as far as it can go."""
    try:
        next(branch)
    except StopIteration:
        return False
    return True
