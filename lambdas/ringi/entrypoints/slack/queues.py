"""Serve one SQS message. If that fails, leave it in its queue until it is worth trying again."""

import math
from collections.abc import Callable

from ringi.core import telemetry
from ringi.core.aws import client
from ringi.entrypoints.slack.credentials import UnusableSecret
from ringi.entrypoints.slack.web_api import SlackRefused, Wait
from ringi.wire.values import JsonObject

FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS = 2, 900


def serve_records(
    queue_url: str, records: list[JsonObject], serve: Callable[[JsonObject], None]
) -> JsonObject:
    """Tells Lambda which messages to leave in the queue."""
    left = []
    for record in records:
        if (seconds := _delay_after(serve, record)) is not None:
            client("sqs").change_message_visibility(
                QueueUrl=queue_url,
                ReceiptHandle=record["receiptHandle"],
                VisibilityTimeout=math.ceil(seconds),
            )
            left.append({"itemIdentifier": record["messageId"]})
    return {"batchItemFailures": left}


def _delay_after(serve: Callable[[JsonObject], None], record: JsonObject) -> float | None:
    try:
        serve(record)
    except Wait as wait:
        return wait.seconds
    except Exception as error:
        cause = str(error) if isinstance(error, SlackRefused | UnusableSecret) else ""
        telemetry.log_error("Work for Slack failed, and will be tried again", error, cause=cause)
        telemetry.measure("Slack was not told", {"NotificationFailures": 1})
        tries = min(int(record["attributes"]["ApproximateReceiveCount"]), 10)
        return min(FIRST_DELAY_SECONDS << (tries - 1), LONGEST_DELAY_SECONDS)
    return None
