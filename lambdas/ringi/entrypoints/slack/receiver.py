"""Answer a request from Slack, which waits only three seconds.

This checks the signature, queues the request and does nothing else. It imports neither pydantic nor
any agent, so a cold start takes the same time however large the project is.
"""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Any

from slack_sdk.signature import Clock, SignatureVerifier

from ringi.core.aws import client
from ringi.entrypoints.slack.credentials import Credentials

# A click carries its whole message, percent-encoded. Ringi's longest makes less than half of this.
MAX_BODY_BYTES = 200_000
_SEE_YOUR_MESSAGES = "Ringi will answer in a direct message. / Ringi からの DM をご確認ください。"


class _StoppedClock(Clock):
    def __init__(self, moment: float) -> None:
        self._moment = moment

    def now(self) -> float:
        return self._moment


@dataclass(frozen=True)
class SignedRequest:
    timestamp: str
    signature: str
    body: str

    def is_from_slack(self, credentials: Credentials, arrived_at: float) -> bool:
        """Whether Slack signed it, within five minutes of its arrival."""
        verifier = SignatureVerifier(credentials.signing_secret, _StoppedClock(arrived_at))
        try:
            return verifier.is_valid(self.body, self.timestamp, self.signature)
        except OverflowError:  # The timestamp is too large to be compared with a time.
            return False


def receive(
    credentials: Credentials, queue_url: str, event: dict[str, Any], now: float
) -> dict[str, Any]:
    """`event` is API Gateway's."""
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    body = event.get("body") or ""
    if event.get("isBase64Encoded"):
        body = base64.b64decode(body).decode(errors="replace")
    request = SignedRequest(
        headers.get("x-slack-request-timestamp", ""), headers.get("x-slack-signature", ""), body
    )
    queued = json.dumps(asdict(request))
    if len(queued) > MAX_BODY_BYTES:
        return answer(413, "The request is too large.")
    if not request.is_from_slack(credentials, now):
        return answer(401, "The signature is wrong, or more than five minutes old.")
    # SQS drops a second message with the same id for five minutes, so a replay is served once.
    client("sqs").send_message(
        QueueUrl=queue_url,
        MessageBody=queued,
        MessageGroupId=request.signature,
        MessageDeduplicationId=request.signature,
    )
    # Slack shows the answer to a slash command, and wants none for a button.
    return answer(200, "" if body.startswith("payload=") else _SEE_YOUR_MESSAGES)


def answer(status: int, text: str) -> dict[str, Any]:
    headers = {"Content-Type": "text/plain; charset=utf-8"}
    return {"statusCode": status, "headers": headers, "body": text}
