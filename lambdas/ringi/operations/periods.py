"""A period of whole days in the deployment's time zone, from dates as people type them."""

import calendar
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone

from ringi.core.days import zone_of
from ringi.core.errors import Invalid
from ringi.core.settings import Options

MAX_DAYS = 366
MAX_TYPED = 40
ONE_DAY = timedelta(days=1)

_YEAR_BEFORE_REIWA = 2018
_REIWA = re.compile(r"^(?:令和|r)(\d{1,2}|元)(?=[-/.年])")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})(?:月|[-/.月](\d{1,2})日?)?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)?")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b")


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: timezone

    @property
    def begins_at(self) -> float:
        return datetime.combine(self.first, time(), self.zone).timestamp()

    @property
    def ends_at(self) -> float:
        """The first moment after it."""
        return datetime.combine(self.last + ONE_DAY, time(), self.zone).timestamp()

    def days(self) -> list[date]:
        return [self.first + ONE_DAY * n for n in range((self.last - self.first).days + 1)]


def period_of(
    options: Options,
    now: float,
    *,
    month: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Period:
    """By default, this month so far. `until` is part of the period."""
    zone = zone_of(options)
    today = datetime.fromtimestamp(now, zone).date()
    if month is not None:
        if since is not None or until is not None:
            raise _refusal(
                "Give either a month, or a first and a last day.",
                "月か、開始日と終了日のどちらかを指定してください。",
            )
        first, last = month_around(_days_named(month, today)[0])
    else:
        last = today if until is None else _days_named(until, today)[1]
        first = last.replace(day=1) if since is None else _days_named(since, today)[0]
    if first > today:
        raise _refusal(
            f"The period begins on {first}, and today is {today} in {zone}.",
            f"開始日 {first} が今日（{zone} で {today}）より後です。",
        )
    if first > last:
        raise _refusal(
            f"The period ends on {last}, before it begins on {first}.",
            f"終了日 {last} が開始日 {first} より前です。",
        )
    last = min(last, today)
    if (last - first).days >= MAX_DAYS:
        raise _refusal(
            f"A period has at most {MAX_DAYS} days.", f"期間は {MAX_DAYS} 日以内にしてください。"
        )
    return Period(first, last, zone)


def month_around(day: date) -> tuple[date, date]:
    return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _days_named(typed: str, today: date) -> tuple[date, date]:
    """The first and the last day of the day or the month that was typed."""
    text = unicodedata.normalize("NFKC", typed[: MAX_TYPED + 1]).strip().lower()
    # A Japanese input method turns a hyphen into one of these.
    text = re.sub("[ー−‐–]", "-", text)
    with suppress(ValueError):
        days = _in_words(text, today) or _in_figures(text) or _with_a_months_name(text)
        if days and days[0].year >= 1971 and len(typed) <= MAX_TYPED:
            return days
    raise _refusal(
        f"{typed[:MAX_TYPED]!r} is not a day or a month. "
        "Put the year first, as in 2026-04-01 or 2026-04.",
        f"「{typed[:MAX_TYPED]}」は日付として読めません。"
        "2026-04-01 や 2026年4月 のように、年から入力してください。",
    )


def _in_words(text: str, today: date) -> tuple[date, date] | None:
    match re.sub(r"[-_\s]+", " ", text):
        case "today" | "今日" | "本日":
            return today, today
        case "yesterday" | "昨日":
            return today - ONE_DAY, today - ONE_DAY
        case "this" | "this month" | "今月":
            return month_around(today)
        case "last" | "last month" | "先月" | "前月":
            return month_around(today.replace(day=1) - ONE_DAY)
    return None


def _in_figures(text: str) -> tuple[date, date] | None:
    """4/1/2026 is refused, because it is April to some readers and January to others."""
    text = _REIWA.sub(
        lambda era: str(_YEAR_BEFORE_REIWA + int(era[1].replace("元", "1"))),
        re.sub(r"\s*([年月日]|令和)\s*", r"\1", text),
    )
    if not (match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text)):
        return None
    day = date(int(match[1]), int(match[2]), int(match[3] or 1))
    return (day, day) if match[3] else month_around(day)


def _with_a_months_name(text: str) -> tuple[date, date] | None:
    words = " ".join(re.split(r"[-,.\s]+", _ORDINAL.sub("", text)))
    for name in ("%B", "%b"):
        for form in (f"%d {name} %Y", f"{name} %d %Y", f"{name} %Y"):
            with suppress(ValueError):
                day = datetime.strptime(words, form).date()
                return (day, day) if "%d" in form else month_around(day)
    return None


def _refusal(english: str, japanese: str) -> Invalid:
    return Invalid("invalid_request", english, detail_ja=japanese)
