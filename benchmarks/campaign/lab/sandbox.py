"""Run a handler in a process that can really die, and is cheap to replace.

A new worker spends about a second importing. A fork of one that has already imported does not.
"""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from benchmarks.campaign.lab.clock import true_time


@dataclass(frozen=True)
class Context:
    function_name: str
    invoked_function_arn: str
    aws_request_id: str
    memory_limit_in_mb: int
    deadline: float

    def get_remaining_time_in_millis(self) -> int:
        return max(0, int((self.deadline - true_time()) * 1000))


def die() -> NoReturn:
    """No `finally` block and no exit hook runs."""
    os._exit(1)


def time_out() -> NoReturn:
    while True:
        signal.pause()


class Sandbox:
    def __init__(self, handler: Callable[[Any, Context], Any], seconds: float) -> None:
        self._handler, self._seconds = handler, seconds
        self._fork()

    def _fork(self) -> None:
        self._pipe, childs_end = multiprocessing.Pipe()
        self._child = os.fork()
        if not self._child:
            try:
                self._pipe.close()
                self._serve(childs_end)
            finally:
                die()
        childs_end.close()

    def _serve(self, pipe: Connection) -> None:
        while True:
            event, context = pipe.recv()
            # The kernel ends the process on SIGALRM, however starved of processor time it is.
            left = context.deadline - true_time()
            signal.setitimer(signal.ITIMER_REAL, max(left, 1e-6))
            try:
                answer = None, self._handler(event, context)
            except Exception as error:
                traceback.print_exc()
                answer = type(error).__name__, str(error)  # type: ignore[assignment]
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send(answer)

    def invoke(self, event: Any, given: Any) -> Any:
        context = Context(
            given.function_name,
            given.invoked_function_arn,
            given.aws_request_id,
            given.memory_limit_in_mb,
            deadline=true_time() + self._seconds,
        )
        try:
            self._pipe.send((event, context))
            error, result = self._pipe.recv()
        except (EOFError, ConnectionError):
            timed_out = os.WIFSIGNALED(os.waitpid(self._child, 0)[1])
            error, result = "Sandbox.Timedout" if timed_out else "Runtime.ExitError", "It died"
            self._pipe.close()
        # Not in the `except` block: there, its EOFError would be the context of the child's every
        # error, and Ringi would read it as a lost connection.
        if self._pipe.closed:
            self._fork()
        if error:
            # The state machine sees an error's name, and these are the names that Lambda gives.
            raise type(error, (Exception,), {})(result)
        return result
