"""How a tool reaches the payment provider, and a careful client that sends each request once."""

import http.client
import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from benchmarks.campaign.lab.clock import true_time
from benchmarks.campaign.lab.terms import LOOPBACK, PROVIDER_TIMEOUT, PROVIDER_VARIABLE
from ringi import Unavailable

Json = dict[str, Any]


def port() -> int:
    return int(os.environ[PROVIDER_VARIABLE])


def url(operation: str = "") -> str:
    return f"http://{LOOPBACK}:{port()}/{operation}"


@contextmanager
def sending(operation: str, body: Json) -> Iterator[Json]:
    """Surrounds each request and gives the body to send. The wrapper injects faults here."""
    yield body | {"operation": operation, "sent_at": true_time()}


def version(tenant: str) -> int:
    """How many payments have landed. It only reads, so it is no point for a fault."""
    connection = http.client.HTTPConnection(LOOPBACK, port(), timeout=PROVIDER_TIMEOUT)
    with closing(connection):
        connection.request("GET", f"/{tenant}")
        return int(connection.getresponse().read())


def request(operation: str, body: Json) -> Any:
    connection = http.client.HTTPConnection(LOOPBACK, port(), timeout=PROVIDER_TIMEOUT)
    with sending(operation, body) as sent, closing(connection):
        connection.request("POST", f"/{operation}", json.dumps(sent))
        response = connection.getresponse()
        if response.status == http.client.TOO_MANY_REQUESTS:
            raise Unavailable("provider_busy", "The provider turned the request away.")
        if response.status != http.client.OK:
            raise http.client.HTTPException(f"The provider answered {response.status}")
        return json.load(response)
