"""Dates as people type them."""

from datetime import datetime

import pytest

from ringi.core.errors import Invalid
from ringi.core.settings import Options
from ringi.operations.periods import period_of

# It is still May in UTC.
NOW = datetime.fromisoformat("2026-06-01T00:30+09:00").timestamp()


def days(**typed):
    period = period_of(Options(), NOW, **typed)
    return f"{period.first} {period.last}"


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-04-01", "2026/4/1", "2026.4.1", "20260401", " 2026-4-1 ", "２０２６ー０４ー０１"),
        *("2026年4月1日", "2026 年 4 月 1 日", "令和8年4月1日", "R8.4.1"),
        *("1 April 2026", "Apr 1st, 2026", "1-Apr-2026"),
    ],
)
def test_a_day(typed):
    assert days(since=typed, until=typed) == "2026-04-01 2026-04-01"


@pytest.mark.parametrize("typed", ["2026-04", "2026/4", "202604", "2026年4月", "april 2026"])
def test_a_month(typed):
    assert days(month=typed) == days(since=typed, until=typed) == "2026-04-01 2026-04-30"


def test_the_defaults_are_in_the_deployments_zone():
    assert days() == days(month="今月") == days(until="2026-06-30") == "2026-06-01 2026-06-01"
    assert days(month="last") == days(until="yesterday") == "2026-05-01 2026-05-31"
    assert days(since="2026-05-30") == "2026-05-30 2026-06-01"
    period = period_of(Options(), NOW)
    assert (period.begins_at, period.ends_at) == (NOW - 1800, NOW - 1800 + 86_400)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *(({"since": each}, "not a day") for each in ("4/1/2026", "2026-02-30", "", "0001-01")),
        ({"month": "9" * 5000}, "not a day"),
        ({"month": "9999-12"}, "today is 2026-06-01"),
        ({"since": "2026-05-02", "until": "2026-05-01"}, "before it begins"),
        ({"since": "2025-05-31"}, "at most 366"),
        ({"month": "last", "since": "today"}, "either"),
    ],
)
def test_a_wrong_period_names_its_cause(typed, cause):
    with pytest.raises(Invalid) as refusal:
        days(**typed)
    assert cause in refusal.value.detail and len(refusal.value.detail) < 200
