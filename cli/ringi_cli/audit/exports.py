"""An export's lines, from the API."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta

from ringi.client.transport import Api
from ringi.wire.values import JsonObject
from ringi_cli.errors import CommandError

_DAY = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?")
_DAYS_AGO = {"TODAY": 0, "今日": 0, "YESTERDAY": 1, "昨日": 1}
_AGO = re.compile(r"(\d{1,4}) ?(H|HOURS?|時間|D|DAYS?|日|W|WEEKS?|週間?)(?: AGO|前)?")
_HOURS_IN = {"H": 1, "時": 1, "D": 24, "日": 24, "W": 168, "週": 168}


def export_lines(api: Api, **scope: str | None) -> Iterator[JsonObject]:
    cursor = None
    while True:
        page = api.get("/v1/audit", cursor=cursor, **scope)
        yield from page["items"]
        if (cursor := page["next"]) is None:
            return


def boundary(typed: str, *, closing: bool) -> datetime:
    """A day or a time, local unless it has an offset. A day that closes a period is part of it."""
    text = unicodedata.normalize("NFKC", typed).strip().upper()
    if ago := _AGO.fullmatch(text):
        return datetime.now().astimezone() - timedelta(hours=int(ago[1]) * _HOURS_IN[ago[2][0]])
    if text in _DAYS_AGO:
        text = (datetime.now().astimezone() - timedelta(days=_DAYS_AGO[text])).date().isoformat()
    day = _DAY.match(text)
    iso = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}{text[day.end() :]}" if day else text
    try:
        moment = datetime.fromisoformat(iso)
        whole_day = len(iso) <= len("2026-04-01")
        return (moment + timedelta(days=closing and whole_day)).astimezone()
    except (ValueError, OverflowError, OSError):
        raise CommandError(
            f"{typed[:40]!r} is not a day or a time. Put the year first, "
            "as in 2026-04-01 or 2026-04-01T09:00+09:00."
        ) from None
