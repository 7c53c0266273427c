"""The dates and times that a text states, as people write them in English and Japanese. Pure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
# 5/6 and 05/06/2026 are left out, because the two halves of the world read them differently.
_DATES = (
    rf"(?<![\w/-]){_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T|(?![\w/]))",
    rf"(?<!\d)(?:{_YEAR}年の? ?)?(?P<month>\d\d?)月 ?(?P<day>\d\d?)日",
    rf"\b{_MONTH} {_DAY}\b(?![:.,]\d)(?:(?:,| of)? {_YEAR}\b)?",
    rf"(?<![\w:.,-]){_DAY} (?:of )?{_MONTH}(?:(?:,| of)? {_YEAR}\b)?",
)
_TIMES = (
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::00)?(?![\d:])(?: ?(?P<half>[ap])\.?m\b)?"
    r"(?P<offset>(?:(?<=:\d\d:00)-|\+)\d\d:\d\d(?![\d:]))?",
    r"(?<![\w:.])(?P<hour>\d\d?)(?P<minute>) ?(?P<half>[ap])\.?m\b",
    r"(?:午(?P<half>[前後]))?(?<!\d)(?P<hour>\d\d?)時(?!間)(?:(?P<minute>\d\d?|半)分?)?",
)
# What stands just before or after a date or a time, and changes which one it is.
_REACH = 24
_YEARS_AHEAD = {"今": 0, "本": 0, "this": 0, "来": 1, "next": 1, "去": -1, "昨": -1, "last": -1}
_YEAR_BEFORE = r"(?:令和(?P<reiwa>\d\d?)|(?<![再一])(?P<word>[今本来去昨])|)年の? ?\Z"
_YEAR_AFTER = r",? (?:of )?(?P<word>this|next|last) year\b"
_BEFORE_REIWA = 2018
_AFTERNOON = (r"(?:午後|(?<![\w.])(?<!\d )pm)の? ?\Z", r" (?:in the|this) afternoon\b")
_EVENING = (r"(?:夜|晩|夕方)の? ?\Z", r" (?:tonight|at night|(?:in the|this) evening)\b")
_AFTER_AN_AFTERNOON = r"(?:午後|夜|晩|夕方)の? ?\d\d?[時:][\d分半]* ?(?:から|[-~〜]) ?\Z"
_UNTIL_AN_AFTERNOON = r" ?(?:[-~–]|to|until) ?(\d\d?)(?::\d\d)? ?p\.?m\b"
_ZONE = r"Z\b| ?\(?(UTC|GMT|JST|[ECMP][SD]?T|CES?T|BST|IST|KST|SGT)\b([-+]\d\d?\b)?"
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "JST": 9}
_LENGTH = (
    r"(?<![\w.])(\d{1,3}|an|one|two|three)[ -]?(hours?\b|時間(?!半)|minutes?\b|分間?)"
    r"(?:(?<![分e])(?<!es)(?: and)? ?(\d\d?) ?(?:minutes?\b|分))?"
)
_COUNTS = {"an": 1, "one": 1, "two": 2, "three": 3}
_RELATIVE = {r"\btoday\b|今日(?!子)|本日": 0, r"(?<!after )\btomorrow\b|明日(?![香美菜奈])": 1}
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
    # It names a time of day, even if that is not clear enough to be among `times`.
    has_a_clock: bool
    # The text without them, so that the 13 of "June 13" is not taken for an amount or an id.
    rest: str

    def holds(self, moment: Moment) -> bool:
        if moment.day and moment.day not in self.days:
            return False
        spans_the_day = moment.day is not None and not self.has_a_clock and moment.at in _WHOLE_DAY
        return moment.at is None or moment.at in self.times or spans_the_day


def stated_in(text: str, today: date | None, zone: tzinfo) -> Stated:
    """`text` is normalised. A date with no year takes one that the text names, or else the next."""
    dates, rest = _cut(_DATES, text)
    clocks, rest = _cut(_TIMES, rest)
    years = {int(each["year"]) for each in dates if each["year"]}
    years = years if len(years) <= _FEW else set()
    days = {day for each in dates for day in _days(each, years, today)}
    if today:
        named = (ahead for words, ahead in _RELATIVE.items() if re.search(words, text, _FLAGS))
        days |= {today + timedelta(ahead) for ahead in named}
    times = set(filter(None, (_time(each) for each in clocks if _is_local(each, zone))))
    # "At 12:00 for one hour" states its end as well as its start.
    lengths = {_length(*each) for each in re.findall(_LENGTH, rest, _FLAGS)}
    lengths = lengths if len(lengths) <= _FEW else set()
    ends = {(datetime.combine(date.min, at) + long).time() for at in times for long in lengths}
    return Stated(frozenset(days), frozenset(times | ends), bool(clocks), rest)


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
    before, after = _around(found)
    named = re.search(_YEAR_BEFORE, before, _FLAGS) or re.match(_YEAR_AFTER, after, _FLAGS)
    if found["year"]:
        years = {int(found["year"])}
    elif named:
        years = _named_year(named, today)
    elif today and not years:
        years = {today.year + ((number, day) < (today.month, today.day))}
    for year in years:
        with suppress(ValueError):
            yield date(year, number, day)


def _around(found: re.Match[str]) -> tuple[str, str]:
    text, start, end = found.string, found.start(), found.end()
    return text[max(0, start - _REACH) : start], text[end : end + _REACH]


def _named_year(named: re.Match[str], today: date | None) -> set[int]:
    """Empty if it is not clear, as in `28年`."""
    if reiwa := named.groupdict().get("reiwa"):
        return {_BEFORE_REIWA + int(reiwa)}
    return {today.year + _YEARS_AHEAD[named["word"].lower()]} if today and named["word"] else set()


def _is_local(found: re.Match[str], zone: tzinfo) -> bool:
    """Whether the time names no zone, or the deployment's own."""
    if offset := found.groupdict().get("offset"):
        with suppress(ValueError):
            return time.fromisoformat(f"00:00{offset}").utcoffset() == zone.utcoffset(None)
        return False
    if not (named := re.match(_ZONE, _around(found)[1], re.ASCII)):
        return True
    hours = _ZONE_HOURS.get(named[1] or "UTC")
    return hours is not None and timedelta(hours=hours + int(named[2] or 0)) == zone.utcoffset(None)


def _time(found: re.Match[str]) -> time | None:
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    minute = 30 if found["minute"] == "半" else int(found["minute"] or 0)
    before, after = _around(found)

    def is_in(part_of_day: tuple[str, str]) -> bool:
        leading, trailing = part_of_day
        return bool(re.search(leading, before, _FLAGS) or re.match(trailing, after, _FLAGS))

    # 3時10分前 is ten to three, or else a little before ten past.
    if found[0].endswith("分") and re.match("前(?!後)", after):
        return None
    if half or is_in(_AFTERNOON):
        hour = hour % 12 + (0 if half in ("a", "前") else 12)
    elif is_in(_EVENING) and 0 < hour <= 12:
        # 夜1時 and 夜12時 are after midnight, and so perhaps on the next day.
        if not 4 < hour < 12:
            return None
        hour += 12
    elif 0 < hour < 12:
        # The other end of a period may lend it its half of the day, as in 3:00-5:00pm.
        until = re.match(_UNTIL_AN_AFTERNOON, after, _FLAGS)
        if re.search(_AFTER_AN_AFTERNOON, before) or (until and hour <= int(until[1]) < 12):
            return None
    return time(hour, minute) if hour < 24 and minute < 60 else None


def _length(count: str, unit: str, further_minutes: str) -> timedelta:
    number = _COUNTS.get(count.lower()) or int(count)
    minutes = number if unit[0] in "mM分" else number * 60
    return timedelta(minutes=minutes + int(further_minutes or 0))
