"""Watches a write's function at work, and makes it fail at one point."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal
from unittest import mock

from botocore.client import BaseClient

from ringi.core.event_loop import resolved
from ringi.definitions.tools.tool import AnyTool, Tool
from ringi.gate.calls.tool_requests import CallRequest
from ringi.gate.tool_code.traffic import Request, watchers
from ringi.testing.engine import Crash
from ringi.testing.memory_store import MemoryStore
from ringi.testing.meter import Meter
from ringi.testing.network_errors import LOST, TIMEOUT, errors_for
from ringi.testing.proxy import Connection, Exchange, Fate, observed_by

CRASH = "crash after"
_PROXIED = "proxied"
# A server may send its response's head before it acts, as MCP servers do. This is how long to
# wait for the effect of a request that is known to make it.
LANDING_SECONDS = 2.0

Phase = Literal["before", "makes", "after"]


@dataclass(eq=False)
class Step:
    """One request of the write."""

    name: str
    # Which request of that name it is, from 1.
    number: int
    left_before_the_effect: bool
    # A new connection begins with a handshake, so its requests are not those of a pooled one.
    on_a_new_connection: bool = False
    # Whether it comes before the effect, makes it, or comes after. Known once it is answered.
    phase: Phase | None = None

    def __str__(self) -> str:
        if self.name == _PROXIED and self.phase == "makes":
            return "the proxied request that makes the effect"
        return f"its {self.name} request" + (f" no. {self.number}" if self.number > 1 else "")


@dataclass
class Saboteur:
    """Injects one fault into the first delivery that may run `tool`, at a point not in `tried`.

    The points are not listed beforehand, because a write's requests vary from one run to the next:
    a token is cached, a pool reconnects, a statement is prepared. The request that makes the effect
    is recognised because the user's `count` changes, and not by its position, so no such variation
    can make the trials skip it.
    """

    tool: AnyTool
    meter: Meter
    # None for a trial with no fault.
    tried: set[Hashable] | None
    # How long to wait for the effect after the head of each HTTP response.
    patience: float = 0
    # The name and number of the request that made the effect in an earlier trial.
    expected: tuple[str, int] | None = None
    struck: str | None = None
    _steps: dict[Request | Exchange, Step] = field(default_factory=dict)
    _connections: set[Connection] = field(default_factory=set)
    # The connections that `count` opened, and the request that came on each after it had returned.
    _last_of_a_count: dict[Connection, Exchange | None] = field(default_factory=dict)
    _places: Counter[Hashable] = field(default_factory=Counter)
    _lock: threading.RLock = field(default_factory=threading.RLock)
    _used: bool = False
    _dead: bool = False

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    @property
    def effects_request(self) -> Step | None:
        return next((step for step in self.steps if step.phase == "makes"), None)

    @contextmanager
    def around(self, request: CallRequest) -> Iterator[None]:
        if self._used or (request.call.tool, request.phase) != (self.tool.name, "run"):
            yield
            return
        self._used = True
        with (
            _wrapped(Request, "sent", self._sent),
            _wrapped(Request, "answered", self._answered),
            _wrapped(Tool, "start", self._called),
            # Ringi's own requests are not reported, and a dead process makes none of those either.
            _wrapped(BaseClient, "_make_api_call", self._if_alive),
            _wrapped(MemoryStore, "rows", self._if_alive),
            mock.patch("botocore.endpoint.time", mock.Mock(wraps=time, sleep=lambda _: None)),
            observed_by(self),
        ):
            self._may_crash("crash before Ringi claims the key")
            yield
            self._may_crash("crash after Ringi has stored the outcome")

    def _called(self, call: Callable[..., Any], tool: AnyTool, *arguments: Any) -> Any:
        if tool is not self.tool:
            return call(tool, *arguments)
        self._may_crash("crash after the claim, before the tool starts")
        try:
            result = resolved(call(tool, *arguments))
        finally:
            # The tool may have caught the crash, or have seen only its connection close.
            self._stop_if_dead()
        self._may_crash("crash after the tool's last line")
        if self._strikes(f"{TIMEOUT} the tool's last line", self.meter.has_moved):
            raise TimeoutError
        return result

    def _if_alive(self, method: Callable[..., Any], *arguments: Any) -> Any:
        self._stop_if_dead()
        return method(*arguments)

    def _sent(self, sent: Callable[..., None], request: Request) -> None:
        with self._lock:
            self._stop_if_dead()
            self._begin(request, request.name, not self.meter.shows_the_effect())
        sent(request)

    def _answered(self, answered: Callable[..., None], request: Request, status: int) -> None:
        with self._lock:
            self._stop_if_dead()
            if step := self._steps.get(request):
                errors = errors_for(request)
                step.phase = self._phase(step, within=self._patience_for(request, step))
                if fault := self._fault_after(step, [*errors, CRASH]):
                    self._stop_if_dead()
                    raise errors[fault]
        answered(request, status)

    def _patience_for(self, request: Request, step: Step) -> float:
        if (step.name, step.number) == self.expected and request.library != "botocore":
            return LANDING_SECONDS
        return self.patience if request.changes and request.library != "botocore" else 0

    def may_leave(self, exchange: Exchange) -> bool:
        if self._ends_a_count(exchange) or self._dead or exchange in self._steps or not watchers():
            return not self._dead
        name, connection = exchange.statement or _PROXIED, exchange.connection
        if self.meter.is_counting:
            # `count` may use the proxy too, and must not wait for itself. But on a connection of
            # the write's, this may be a driver that sends on without waiting for its replies.
            if connection in self._connections:
                self._begin(exchange, name, not self.meter.has_moved)
            return True
        with self._lock:
            self._connections.add(connection)
            self._begin(exchange, name, not self.meter.shows_the_effect())
            return not self._dead

    def _ends_a_count(self, exchange: Exchange) -> bool:
        """A driver waits for no reply as it closes, so `count` may return before that passes."""
        connection = exchange.connection
        if connection.opened_under is not self or connection in self._connections:
            return False
        if self.meter.is_counting:
            self._last_of_a_count[connection] = None
        elif connection in self._last_of_a_count:
            last = self._last_of_a_count[connection] = self._last_of_a_count[connection] or exchange
            return last is exchange
        return False

    def fate_of_reply(self, exchange: Exchange) -> Fate:
        if self._dead:
            return "lost"
        step = self._steps.get(exchange)
        if not step or not watchers() or self.meter.is_counting:
            return "delivered"
        with self._lock:
            earlier, step.phase = step.phase, self._phase(step)
            # A later chunk of a reply is a new fault point only if the effect appeared with it.
            if earlier == step.phase:
                return "delivered"
            delay = f"delay of {exchange.connection.delay.total_seconds():g} s in the response to"
            # A delay takes real time, so it is kept for the reply that matters.
            faults = [LOST, delay, CRASH] if step.phase == "makes" else [LOST, CRASH]
            fault = self._fault_after(step, faults)
        return "delayed" if fault == delay else "lost" if fault else "delivered"

    def _begin(self, request: Request | Exchange, name: str, before_the_effect: bool) -> None:
        number = 1 + sum(step.name == name for step in self.steps)
        is_new = isinstance(request, Exchange) and request.connection.opened_under is self
        self._steps[request] = Step(name, number, before_the_effect, is_new)

    def _phase(self, step: Step, within: float = 0) -> Phase:
        if not step.left_before_the_effect:
            return "after"
        return "makes" if self.meter.shows_the_effect(within) else "before"

    def _fault_after(self, step: Step, faults: list[str]) -> str | None:
        kind = (step.name, step.phase, step.on_a_new_connection)
        self._places[kind] += 1
        place = (kind, self._places[kind])
        for fault in faults:
            if self._strikes(f"{fault} {step}", place, fault=fault):
                if fault == CRASH:
                    self._dead = True
                    # The system closes a dead process's sockets, and the server then rolls back.
                    for connection in list(self._connections):
                        connection.cut()
                return fault
        return None

    def _may_crash(self, point: str) -> None:
        with self._lock:
            # A trial that fails before its effect, as on a stale connection, does not count as
            # having tried this point after the effect.
            self._dead = self._dead or self._strikes(point, self.meter.shows_the_effect())
        self._stop_if_dead()

    def _strikes(self, point: str, place: Hashable, fault: str | None = None) -> bool:
        key = (fault or point, place)
        if self.struck or self.tried is None or key in self.tried:
            return False
        self.tried.add(key)
        self.struck = point
        return True

    def _stop_if_dead(self) -> None:
        if self._dead:
            raise Crash


@contextmanager
def _wrapped(kind: type, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    method = getattr(kind, name)
    with mock.patch.object(kind, name, lambda *arguments: wrapper(method, *arguments)):
        yield
