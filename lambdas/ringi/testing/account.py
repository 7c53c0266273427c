"""An AWS account in memory, with Ringi's bucket."""

import itertools
import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from botocore.httpsession import URLLib3Session
from moto import mock_aws
from moto.core.models import botocore_stubber

from ringi.core.aws import client, forget_clients
from ringi.core.settings import Wiring
from ringi.core.storage.records import Table
from ringi.core.telemetry import error_listeners, logger
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.ledger.secret import create_secret

REGION = "ap-northeast-1"
WIRING = Wiring(
    deployment_id="sandbox",
    agents=(),
    tables={table: f"ringi-sandbox-{table}" for table in Table},
    bucket="ringi-sandbox",
    name_prefix="sandbox",
    states_arn_prefix=f"arn:aws:states:{REGION}:123456789012",
)


class _Shared:
    """Moto has one account for the process. It lasts until its last sandbox closes."""

    def __init__(self) -> None:
        self._opened, self._users, self._numbers = ExitStack(), 0, itertools.count()

    @contextmanager
    def joined(self) -> Iterator[int]:
        if not self._users:
            self._opened.enter_context(_isolated())
            self._opened.enter_context(_developers_output())
            self._numbers = itertools.count()
        self._users += 1
        try:
            yield next(self._numbers)
        finally:
            self._users -= 1
            if not self._users:
                self._opened.close()


_SHARED = _Shared()


@contextmanager
def account() -> Iterator[Wiring]:
    """Each sandbox that is open is a deployment of its own in the one account."""
    with _SHARED.joined() as number:
        suffix = f"-{number}" if number else ""
        wiring = WIRING.but(
            deployment_id=WIRING.deployment_id + suffix,
            tables={table: name + suffix for table, name in WIRING.tables.items()},
            bucket=WIRING.bucket + suffix,
        )
        client("s3").create_bucket(
            Bucket=wiring.bucket, CreateBucketConfiguration={"LocationConstraint": REGION}
        )
        create_secret(wiring.bucket, KnownOperations())
        yield wiring


@contextmanager
def _developers_output() -> Iterator[None]:
    """Print whole exceptions, and no line for each event, which would bury a test's own output."""
    level = logger.log_level
    logger.setLevel(max(level, logging.WARNING))
    error_listeners.append(traceback.print_exception)
    try:
        yield
    finally:
        error_listeners.remove(traceback.print_exception)
        logger.setLevel(level)


@contextmanager
def _isolated() -> Iterator[None]:
    """While it is open, no boto3 client can reach a real account: a tool's own neither."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    dummy = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "testing")
    dummy |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    dummy |= {"AWS_DEFAULT_REGION": REGION, "AWS_EC2_METADATA_DISABLED": "true"}
    with (
        mock.patch.dict(os.environ, kept | dummy, clear=True),
        mock_aws(),
        mock.patch.object(URLLib3Session, "send", _to_moto),
    ):
        forget_clients()
        try:
            yield
        finally:
            forget_clients()


def _to_moto(_: object, request: Any) -> Any:
    """Moto misses a client made before its import, and lets an unknown endpoint through."""
    response = botocore_stubber("before-send", request)
    if response is None:
        raise RuntimeError(
            f"The sandbox stopped a request to {urlsplit(request.url).hostname}, which moto does "
            "not stand in for. Make the client with no endpoint_url or AWS_ENDPOINT_URL."
        )
    return response
