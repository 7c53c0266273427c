"""The function that Slack calls. It may touch no table, and imports as little as it can."""

import functools
import logging
import os
import time
from typing import Any

from ringi.entrypoints.slack.credentials import (
    REQUESTS_VARIABLE,
    SECRET_VARIABLE,
    KeptCredentials,
    UnusableSecret,
)
from ringi.entrypoints.slack.receiver import answer, receive
from ringi.handlers import cold_start


@functools.cache
def _credentials() -> KeptCredentials:
    return KeptCredentials(os.environ[SECRET_VARIABLE])


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    try:
        return receive(_credentials().current(), os.environ[REQUESTS_VARIABLE], event, time.time())
    except UnusableSecret as error:
        logging.getLogger(__name__).error("%s", error)
        return answer(503, "Slack is not set up yet. The receiver's log has the cause.")
    finally:
        cold_start.end()
