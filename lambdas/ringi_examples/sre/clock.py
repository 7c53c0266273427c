"""The time in a zone, which a model cannot know."""

import functools
import unicodedata
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field

from ringi import Call, ToolError, tool


class Zone(BaseModel):
    timezone: str = Field(max_length=100, description="An IANA zone, such as Asia/Tokyo or UTC.")


class CurrentTime(BaseModel):
    timezone: str
    datetime: str
    is_dst: bool


@functools.cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@tool(read_only=True, trusted=True)
def get_current_time(args: Zone, call: Call) -> CurrentTime:
    """Get the present date and time in a time zone."""
    typed = unicodedata.normalize("NFKC", args.timezone).strip().replace(" ", "_").lower()
    if not (name := _zones().get(typed)):
        raise ToolError("unknown_timezone", "Give an IANA zone, such as Asia/Tokyo or UTC.")
    now = datetime.now(ZoneInfo(name))
    return CurrentTime(
        timezone=name, datetime=now.isoformat(timespec="seconds"), is_dst=bool(now.dst())
    )
