"""Slack's Web API, within its rate limits."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from ringi.core.errors import TryAgain
from ringi.entrypoints.slack.credentials import Credentials
from ringi.operations.slack.sent_messages import Place
from ringi.wire.values import JsonObject, Value

TIMEOUT_SECONDS = 5
# Slack takes about one message a second for each conversation.
POST_SECONDS = 1.0
# With these, one person or one message is out of reach for good. The others are still served.
_GONE = {
    *("cannot_dm_bot", "cant_update_message", "channel_not_found", "edit_window_closed"),
    *("is_archived", "message_not_found", "user_disabled", "user_not_found", "user_not_in_channel"),
}
# Slack does not document the size at which it refuses a message as a whole.
_UNFIT = {"invalid_blocks", "msg_blocks_too_long", "msg_too_long"}


class Wait(TryAgain):
    """The work must stop for now, and can go on after `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds


class SlackRefused(Exception):
    """`code` is Slack's own, such as `invalid_auth`."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Gone(SlackRefused):
    """The person has left, or the message can no longer be changed."""


class Unfit(SlackRefused):
    """Slack will not show these blocks."""


class Message(Value):
    # What a notification shows. Slack reads markup here, so it holds only Ringi's own words.
    text: str
    blocks: list[JsonObject]


class WebApi:
    """It lasts as long as its process, so that one job's 429 also holds back the next job."""

    def __init__(
        self,
        credentials: Credentials,
        now: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.credentials, self._now, self._sleep = credentials, now, sleep
        # The SDK would repeat a post whose connection broke, and so could send it twice.
        self._client = WebClient(
            credentials.bot_token, credentials.api_url, TIMEOUT_SECONDS, retry_handlers=[]
        )
        self._held_until = 0.0
        self._posted_at: dict[str, float] = {}

    @cached_property
    def workspace(self) -> str:
        return str(self._call("auth.test", {})["team_id"])

    def post(self, member_id: str, message: Message, thread: str | None = None) -> Place:
        """A direct message, or a reply under the one whose `ts` is `thread`."""
        if (early := self._posted_at.get(member_id, 0) + POST_SECONDS - self._now()) > 0:
            self._sleep(early)
        fields = {"channel": member_id, "unfurl_links": False, "unfurl_media": False}
        fields |= {"thread_ts": thread} if thread else {}
        try:
            posted = self._call("chat.postMessage", fields | message.model_dump())
        finally:
            self._posted_at[member_id] = self._now()
        return Place(channel=posted["channel"], ts=posted["ts"])

    def update(self, place: Place, message: Message) -> None:
        self._call("chat.update", place.model_dump() | message.model_dump())

    def whisper(self, channel: str, member_id: str, message: Message) -> None:
        """A message that Slack shows once, and does not keep in the conversation."""
        fields = {"channel": channel, "user": member_id}
        self._call("chat.postEphemeral", fields | message.model_dump())

    def require_not_held(self) -> None:
        if (seconds := self._held_until - self._now()) > 0:
            raise Wait(seconds)

    def _call(self, method: str, fields: JsonObject) -> Any:
        self.require_not_held()
        try:
            return self._client.api_call(method, json=fields)
        except SlackApiError as error:
            response = error.response
        if response.status_code == 429:
            seconds = float(response.headers.get("Retry-After", 60))
            self._held_until = self._now() + seconds
            raise Wait(seconds)
        # A proxy's error page has no code, and the SDK puts the page's text in its place.
        code = response["error"] if response.status_code == 200 else f"http_{response.status_code}"
        raise (Gone if code in _GONE else Unfit if code in _UNFIT else SlackRefused)(code)
