"""Ask the director before each call that leaves the function, and inject what it answers.

AWS faults are injected beneath the SDK's retries, so the SDK meets them as it would on AWS.
"""

import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from botocore.awsrequest import AWSResponse
from botocore.client import BaseClient
from botocore.exceptions import ConnectionClosedError

from benchmarks.campaign.lab import provider, terms
from benchmarks.campaign.lab.clock import true_time
from benchmarks.campaign.lab.sandbox import Context, die, time_out
from benchmarks.campaign.lab.terms import Kind
from ringi.core.settings import WIRING_VARIABLE

# As many as Ringi's clients make, so that the error reaches Ringi's own code.
FAILED_ATTEMPTS = 3
TOO_LATE_SECONDS = 5 * terms.LANDS_WITHIN

TABLES = {name: role for role, name in json.loads(os.environ[WIRING_VARIABLE])["tables"].items()}


class Injector:
    def __init__(self, context: Context) -> None:
        self._context = context
        address = terms.LOOPBACK, int(os.environ[terms.DIRECTOR_VARIABLE])
        self._socket = socket.create_connection(address)
        self._answers = self._socket.makefile()
        self._lock = threading.Lock()

    def close(self) -> None:
        self._answers.close()
        self._socket.close()

    def ask(self, about: str, **fields: Any) -> dict[str, Any]:
        with self._lock:
            self._socket.sendall(json.dumps({"about": about, **fields}).encode() + b"\n")
            return dict(json.loads(self._answers.readline()))

    @contextmanager
    def intercepting(self) -> Iterator[None]:
        call_aws, call_provider = BaseClient._make_api_call, provider.sending
        with (
            patch.object(BaseClient, "_make_api_call", lambda *a: self._aws(call_aws, *a)),
            patch.object(provider, "sending", partial(self._provider, call_provider)),
        ):
            yield

    def _aws(self, original: Any, client: Any, operation: str, request: dict[str, Any]) -> Any:
        proceed = partial(original, client, operation, request)
        # A tool that pays through boto3 has already asked, as any client of the provider does.
        if client.meta.endpoint_url == provider.url():
            return proceed()
        tenant = terms.TENANT.search(repr(request))
        name = _name(operation, request, of_a_tenant=bool(tenant))
        kind = self.ask("call", call=name, tenant=tenant and tenant[0]).get("kind")
        if kind in terms.LATE_WRITES:
            with patch.object(client._endpoint.http_session, "send", self._die_while_sending):
                return proceed()
        if kind not in terms.AWS_FAULTS:
            with self._crashing(kind):
                return proceed()
        session = client._endpoint.http_session
        send, attempts = session.send, iter(range(FAILED_ATTEMPTS))

        def faulty(sent: Any) -> Any:
            attempt = next(attempts, None)
            if attempt is None or (attempt and kind in (Kind.RESPONSE_LOST, Kind.CONFLICT)):
                return send(sent)
            if kind in (Kind.THROTTLED, Kind.CONFLICT):
                self.ask("fired")
                return _refusal(sent.url, kind, request)
            send(sent)
            self.ask("fired")
            raise ConnectionClosedError(endpoint_url=sent.url)

        with patch.object(session, "send", faulty):
            return proceed()

    def _die_while_sending(self, sent: Any) -> None:
        """The director keeps the signed request, and delivers it later."""
        headers = {name: os.fsdecode(value) for name, value in sent.headers.items()}
        self.ask("late_write", url=sent.url, headers=headers, body=sent.body.decode())
        die()

    @contextmanager
    def _provider(self, original: Any, operation: str, body: dict[str, Any]) -> Iterator[Any]:
        orders = self.ask("call", call=operation, tenant=body["tenant"])
        kind = orders.get("kind")
        if not kind or kind in terms.CRASHES:
            with self._crashing(kind), original(operation, body) as sent:
                yield sent
            return
        now, late = true_time(), orders["late_seconds"]
        lands_at = {
            Kind.PAYS_AFTER_ERROR: now + late,
            Kind.PAYS_AFTER_DEATH: now + late,
            Kind.PAYS_AFTER_TIMEOUT: self._context.deadline + late,
            Kind.PAYS_TOO_LATE: now + TOO_LATE_SECONDS,
        }
        try:
            with original(operation, body | orders | {"lands_at": lands_at.get(kind, 0)}) as sent:
                yield sent
        finally:
            if kind == Kind.PAYS_AFTER_DEATH:
                die()
            if kind == Kind.PAYS_AFTER_TIMEOUT:
                time_out()

    @contextmanager
    def _crashing(self, kind: str | None) -> Iterator[None]:
        if not kind:
            yield
            return
        try:
            if kind in (Kind.DIE_AFTER, Kind.TIME_OUT_AFTER):
                yield
        finally:
            self.ask("fired")
            (die if kind in (Kind.DIE_BEFORE, Kind.DIE_AFTER) else time_out)()


def _name(operation: str, request: dict[str, Any], *, of_a_tenant: bool) -> str:
    """The operation and the tables that it reads or writes, such as `PutItem:reports`."""
    writes = [
        write
        for action in request.get("TransactItems", [{"": request}])
        for verb, write in action.items()
        if verb != "ConditionCheck" and "TableName" in write
    ]
    names = {write["TableName"] for write in writes} | set(request.get("RequestItems", ()))
    if not names:
        return operation
    name = f"{operation}:{','.join(sorted(TABLES.get(table, 'powertools') for table in names))}"
    shared = names <= TABLES.keys() and not of_a_tenant
    in_the_background = threading.current_thread() is not threading.main_thread()
    return name + terms.BY_CHANCE if shared or in_the_background else name


def _refusal(url: str, kind: str, request: dict[str, Any]) -> Any:
    body: dict[str, Any] = {"message": "Injected by the campaign"}
    if kind == Kind.THROTTLED:
        error = "ThrottlingException"
    elif actions := request.get("TransactItems"):
        error = "TransactionCanceledException"
        codes = ["TransactionConflict", *["None"] * (len(actions) - 1)]
        body["CancellationReasons"] = [{"Code": code} for code in codes]
    else:
        error = "TransactionConflictException"
    content = json.dumps(body | {"__type": error}).encode()
    raw = SimpleNamespace(stream=lambda: [content])
    return AWSResponse(url, 400, {"x-amzn-ErrorType": error}, raw)
