"""The dates and times that a text states, as people write them in English and Japanese. Pure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
# 5/6 and 05/06/2026 are left out, because the two halves of the world read them differently.
_DATES = (
    rf"(?<![\w/-]){_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T|(?![\w/]))",
    rf"(?<!\d)(?:{_YEAR}年 ?)?(?P<month>\d\d?)月 ?(?P<day>\d\d?)日",
    rf"\b{_MONTH} {_DAY}\b(?![:.,]\d)(?:,? {_YEAR}\b)?",
    rf"(?<![\w:.,-]){_DAY} (?:of )?{_MONTH}(?:,? {_YEAR}\b)?",
)
_TIMES = (
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::00)?(?![\d:])(?: ?(?P<half>[ap])\.?m\b)?",
    r"(?<![\w:.])(?P<hour>\d\d?)(?P<minute>) ?(?P<half>[ap])\.?m\b",
    r"(?:午(?P<half>[前後]))?(?<!\d)(?P<hour>\d\d?)時(?!間)(?:(?P<minute>\d\d?|半)分?)?",
)
_LENGTH = r"(?<![\w.])(\d{1,3}|an|one|two|three)[ -]?(hours?\b|時間(?!半)|minutes?\b|分間?)"
_COUNTS = {"an": 1, "one": 1, "two": 2, "three": 3}
_RELATIVE = {r"\btoday\b|今日|本日": 0, r"(?<!after )\btomorrow\b|明日": 1}
# What a date or a period can have around its numbers.
_FILLERS = (
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|at|on|from|to|until"
    r"|utc|gmt|jst)\b|[+-]\d\d:?\d\d|[月火水木金土日](?:曜日?)?|から|まで|の"
)
_FLAGS = re.ASCII | re.IGNORECASE
# With more years or lengths than this in one text, nothing says which goes with which date.
_FEW = 3
_WHOLE_DAY = (time(0), time(23, 59), time(23, 59, 59))


@dataclass(frozen=True)
class Moment:
    day: date | None
    at: time | None


@dataclass(frozen=True)
class Stated:
    days: frozenset[date]
    times: frozenset[time]
    # The text without them, so that the 13 of "June 13" is not taken for an amount or an id.
    rest: str

    def holds(self, moment: Moment) -> bool:
        if moment.day and moment.day not in self.days:
            return False
        spans_the_day = moment.day is not None and not self.times and moment.at in _WHOLE_DAY
        return moment.at is None or moment.at in self.times or spans_the_day


def stated_in(text: str, today: date | None) -> Stated:
    """`text` is normalised. A date with no year takes one that the text names, or else the next."""
    dates, rest = _cut(_DATES, text)
    clocks, rest = _cut(_TIMES, rest)
    years = {int(each["year"]) for each in dates if each["year"]}
    years = years if len(years) <= _FEW else set()
    days = {day for each in dates for day in _days(each, years, today)}
    if today:
        named = (ahead for words, ahead in _RELATIVE.items() if re.search(words, text, _FLAGS))
        days |= {today + timedelta(ahead) for ahead in named}
    times = set(filter(None, map(_time, clocks)))
    # "At 12:00 for one hour" states its end as well as its start.
    lengths = {_length(*each) for each in re.findall(_LENGTH, rest, _FLAGS)}
    lengths = lengths if len(lengths) <= _FEW else set()
    ends = {(datetime.combine(date.min, at) + long).time() for at in times for long in lengths}
    return Stated(frozenset(days), frozenset(times | ends), rest)


def as_moment(text: str) -> datetime | date | time | None:
    """The date or time, if the whole text is one in ISO 8601's usual form."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d", text):
            return datetime.fromisoformat(text)
        if re.match(r"\d\d:\d\d", text):
            return time.fromisoformat(text)
    return None


def is_only_dates(text: str) -> bool:
    """Whether the text is a date, a time or a period in any spelling, and nothing else."""
    rest = _cut((*_DATES, *_TIMES, r"\d\d?/\d\d?(?:/\d{2,4})?", r"^-?PT?\d[\dYMWDTHS.]*$"), text)[1]
    return rest != text and not re.search(r"\w", _cut((_FILLERS,), rest)[1])


def _cut(patterns: tuple[str, ...], text: str) -> tuple[list[re.Match[str]], str]:
    found: list[re.Match[str]] = []
    for pattern in patterns:
        found += re.finditer(pattern, text, _FLAGS)
        text = re.sub(pattern, "\n", text, flags=_FLAGS)
    return found, text


def _days(found: re.Match[str], years: set[int], today: date | None) -> Iterator[date]:
    month, day = found["month"].lower(), int(found["day"])
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    if found["year"]:
        years = {int(found["year"])}
    elif today and not years:
        years = {today.year + ((number, day) < (today.month, today.day))}
    for year in years:
        with suppress(ValueError):
            yield date(year, number, day)


def _time(found: re.Match[str]) -> time | None:
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    minute = 30 if found["minute"] == "半" else int(found["minute"] or 0)
    if half:
        hour = hour % 12 + (12 if half in ("p", "後") else 0)
    return time(hour, minute) if hour < 24 and minute < 60 else None


def _length(count: str, unit: str) -> timedelta:
    number = _COUNTS.get(count.lower()) or int(count)
    return timedelta(minutes=number if unit[0] in "mM分" else number * 60)
