"""The two loopback servers that the deployed functions call: the director and the provider."""

import json
import math
import re
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Kind
from benchmarks.campaign.late_writes import LateWrite
from benchmarks.campaign.payments import Expired, Payment
from benchmarks.campaign.schedules import Fault
from benchmarks.campaign.trials import Delivery, Trial

_RUN = re.compile(rf"{terms.TENANT.pattern}/([0-9a-f]{{32}})")


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512
    trials: dict[str, Trial]


@contextmanager
def serving(
    handler: type[socketserver.BaseRequestHandler], trials: dict[str, Trial]
) -> Iterator[int]:
    with _Server((terms.LOOPBACK, 0), handler) as server:
        server.trials = trials
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Director(socketserver.StreamRequestHandler):
    """Tells one invocation which fault to inject. Its connection closes when it ends or dies."""

    server: _Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._owner: Trial | None = None
        self._concerned: Trial | None = None
        self._cleanly = False
        self._news_of: str | None = None
        try:
            with suppress(ConnectionError):
                for line in self.rfile:
                    message = json.loads(line)
                    answer = getattr(self, f"_on_{message.pop('about')}")(**message)
                    self.wfile.write(json.dumps(answer or {}).encode() + b"\n")
        finally:
            if self._owner:
                self._owner.ended(cleanly=self._cleanly, news_of=self._news_of)

    def _on_begin(self, step: str, function: str, event: dict[str, Any]) -> dict[str, Any] | None:
        self._delivery = Delivery(step, function, event)
        tenant = terms.TENANT.search(json.dumps(event))
        self._owner = self._concerned = trial = tenant and self.server.trials.get(tenant[0])
        if not trial:
            return None
        trial.began(self._delivery)
        down = step.startswith("tool") and time.time() < trial.down_until
        self._skew = trial.next_skew()
        without = trial.schedule.without
        return {"down": down, "without": without, "skew": self._skew, "release": trial.release}

    def _on_clock(self, wrong_by: float) -> None:
        """The wrapper has compared the clock that Ringi's code reads with the true time."""
        if self._owner and math.isclose(wrong_by, self._skew, rel_tol=0.1):
            self._owner.fire(Kind.CLOCK_FAR_BEHIND, *terms.SKEWS)

    def _on_release(self) -> None:
        """A redeploy has fired once an invocation runs its release."""
        if self._owner:
            self._owner.fire(*terms.REDEPLOYS)

    def _on_call(self, call: str, tenant: str | None) -> dict[str, Any] | None:
        # The reconciler serves every tenant, and a task token names none.
        if tenant:
            self._concerned = self.server.trials.get(tenant)
        if not (trial := self._concerned):
            return None
        step, late = self._delivery.step, trial.late_write
        # The next try has read what it needs by now, so the late write makes those reads stale.
        if late and (late.fault.kind, late.step, late.call) == (Kind.WRITE_LANDS_LATE, step, call):
            trial.land_late_write()
        if not (fault := trial.reach(step, call)):
            return None
        if fault.kind in terms.REDEPLOYS:
            trial.release = fault.kind
        elif fault.kind not in terms.MEANWHILE:
            self._handed_out = trial, fault, call
            skewed = trial.schedule.has(*terms.SKEWS)
            seconds = terms.LATE_SECONDS_WITH_SKEW if skewed else terms.LATE_SECONDS
            return {"kind": fault.kind, "fault": str(fault), "late_seconds": seconds}
        elif trial.meanwhile(fault, self._delivery):
            trial.fired.add(fault)
        return None

    def _on_fired(self) -> None:
        trial, fault, _ = self._handed_out
        trial.fired.add(fault)

    def _on_late_write(self, url: str, headers: dict[str, str], body: str) -> None:
        trial, fault, call = self._handed_out
        trial.late_write = LateWrite(fault, self._delivery.step, call, url, headers, body)

    def _on_end(self, result: Any) -> None:
        self._cleanly = True
        finished = isinstance(result, dict) and result.get("next") in ("end", "fail")
        run = _RUN.search(json.dumps(self._delivery.event))
        if run and (finished or self._delivery.step == "gate:park"):
            self._news_of = run[1]


class Provider(BaseHTTPRequestHandler):
    """The payment mock. A request says how it is to misbehave."""

    server: _Server

    def do_GET(self) -> None:
        with suppress(ConnectionError):
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(b"%d" % self.server.trials[self.path[1:]].account.version())

    def do_POST(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # the sender died while sending
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            try:
                status, payment = self._serve(request)
            except Expired:
                status, payment = HTTPStatus.REQUEST_TIMEOUT, None
            if status is None:
                return
            self.send_response(status)
            self.end_headers()
            answer = payment and {"payment_id": payment.payment_id, "amount": payment.amount}
            body = answer if status == HTTPStatus.OK else {"message": status.phrase}
            self.wfile.write(json.dumps(body).encode())

    def _serve(self, request: dict[str, Any]) -> tuple[HTTPStatus | None, Payment | None]:
        """With no status, the connection closes unanswered."""
        trial, kind = self.server.trials[request["tenant"]], request.get("kind")
        # A client that retries by itself sends the same orders again, and a fault fires once.
        if kind and Fault.parse(request["fault"]) in trial.fired:
            kind = None
        if kind in (Kind.REFUSES, Kind.ERRORS, Kind.HANGS) or request["operation"] == terms.NOTIFY:
            payment = None
        elif request["operation"] == terms.LOOKUP:
            payment = trial.account.find(request["key"])
        else:
            fields = {n: request[n] for n in ("key", "run_id", "order_id", "amount", "sent_at")}
            payment = trial.account.pay(**fields, lands_at=request.get("lands_at", 0))
        if not kind:
            return HTTPStatus.OK, payment
        trial.fired.add(Fault.parse(request["fault"]))
        if kind == Kind.FORGETS_KEY:
            trial.down_until = time.time() + terms.KEY_MEMORY
        if kind in (Kind.HANGS, Kind.PAYS_THEN_HANGS):
            self.rfile.read()  # until the sender hangs up
        if kind == Kind.PAYS_THEN_RESETS:
            return None, None
        refused = kind == Kind.REFUSES
        return HTTPStatus.TOO_MANY_REQUESTS if refused else HTTPStatus.INTERNAL_SERVER_ERROR, None

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing."""
