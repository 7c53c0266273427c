"""The sandbox's Step Functions and Lambda: it runs each task at once, and skips every delay."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from ringi.core.errors import ModelBusy, NotYet
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.tool_requests import (
    CallRequest,
    DraftRequest,
    DraftResponse,
    SettleRequest,
    ToolFunctions,
)
from ringi.gate.runs.executions import Executions
from ringi.gate.runs.record import Run
from ringi.gate.worker.check import check_draft
from ringi.gate.worker.deliveries import serve_call, settle_effect
from ringi.handlers.deployment import Deployment
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import read_turn
from ringi.loop.steps.retries import function_seconds
from ringi.testing.driver import Execution, Flow, Scheduler, T, Task, TaskFailed
from ringi.testing.scripts import ScriptedModel


class Crash(BaseException):
    """The function's process is gone. No `except Exception` sees it."""


class Engine(Scheduler, Executions, ToolFunctions):
    deployment: Deployment

    def __init__(self) -> None:
        self.model = ScriptedModel()
        # Entered around each delivery of a call to its tool's function.
        self.around_delivery: Callable[[CallRequest], AbstractContextManager[None]]
        self.around_delivery = lambda _: nullcontext()
        self._skipped, self._is_running = 0.0, False
        self._flows: dict[str, Execution] = {}

    def now(self) -> float:
        return time.time() + self._skipped

    def skip(self, seconds: float) -> None:
        self._skipped += seconds

    def run_until_quiet(self) -> None:
        # A test's stand-in for a vendor may settle an effect while its tool is still running.
        if self._is_running:
            return
        self._is_running = True
        try:
            while self._take_steps():
                pass
        finally:
            self._is_running = False

    def _take_steps(self) -> bool:
        moved = False
        for run_id, execution in list(self._flows.items()):
            moved |= execution.advance()
            if execution.status != "RUNNING":
                del self._flows[run_id]
                moved = True
        return moved

    def invoke(self, task: Task[T], retried: int) -> Flow[T]:
        """Only a planned failure is retried, so a bug in a script or in Ringi reaches the test."""
        yield from ()
        try:
            return self._deliver(task, retried) if task.item else self._take_step(task, retried)
        except (ModelBusy, NotYet) as error:
            raise TaskFailed(type(error).__name__) from error

    def back_off(self, task: Task[T], error: str, seconds: float) -> Flow[None]:
        yield from ()
        self.skip(seconds)

    def start(self, run: Run) -> None:
        self._flows.setdefault(run.id, Execution(self, AgentRun.of(run)))

    def status(self, run: Run) -> str | None:
        return "RUNNING" if run.id in self._flows else "SUCCEEDED"

    def wake(self, token: str) -> None:
        for execution in self._flows.values():
            execution.wake(token)

    def deliver(self, request: CallRequest, seconds: float) -> bool:
        tool = self._tool(request.call.tool)
        with suppress(Crash, NotYet), self.around_delivery(request):
            serve_call(self.deployment, tool, request, self.now() + function_seconds(tool))
        return True

    def check_draft(self, request: DraftRequest) -> DraftResponse:
        return check_draft(self.deployment, self._tool(request.call.tool), request)

    def settle(self, tool: str, request: SettleRequest) -> None:
        found = self._tool(tool)
        settle_effect(self.deployment, found, request, self.now() + function_seconds(found))

    def _tool(self, name: str) -> AnyTool:
        tool = self.deployment.catalog.tool(name)
        assert tool
        return tool

    def _take_step(self, task: Task[T], retried: int) -> T:
        if task.kind == "converse":
            turn = read_turn(self.deployment.store, task.run)
            replies = sum(bool(step.reply.model_id) for step in turn.steps) if turn else 0
            self.model.asking = task.run, replies
        return task.work(retried)

    def _deliver(self, task: Task[T], retried: int) -> T:
        try:
            with self.around_delivery(task.request(retried)):
                return task.work(retried)
        except Crash as crash:
            raise TaskFailed("Runtime.ExitError") from crash
