"""Read a tenant's totals for a period. No run is read, so the cost does not grow with runs."""

import base64
import itertools
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime

from ringi.core.errors import Invalid
from ringi.core.identity import require_operator
from ringi.core.services import Services
from ringi.core.storage.store import Store
from ringi.operations.periods import ONE_DAY, Period, month_around
from ringi.operations.usage.records import (
    LANES,
    Backfill,
    Counts,
    Series,
    Total,
    summed,
    totals_partition,
)
from ringi.operations.usage.rows import row_of, totals_of
from ringi.wire.callers import Caller
from ringi.wire.usage import Grouping, UsageReport

# A page of this many rows stays far below Lambda's 6 MB.
MAX_ROWS = 2000
# The most stored totals that one request reads.
MAX_TOTALS = 100_000


class Totals:
    """One tenant's totals for one period."""

    def __init__(self, deployment: Services, caller: Caller, period: Period) -> None:
        require_operator(caller)
        self._store, self._tenant, self.period = deployment.store, caller.tenant, period
        self._today = datetime.fromtimestamp(deployment.now(), period.zone).date()
        self._of_agents = self._read("agent")
        self.complete = not self._store.get(Backfill(tenant=caller.tenant).key())
        self.total = totals_of(summed(each.counts for each in self._of_agents))

    def counts(self, by: Grouping) -> dict[str, Counts]:
        """By name, in order. Every day has an entry, even if nothing happened on it."""
        groups: dict[str, list[Counts]] = defaultdict(list)
        if by == "day":
            groups |= {day.isoformat(): [] for day in self.period.days()}
        for each in self._of_agents if by in ("day", "agent") else self._read(by):
            if each.counts:
                groups[each.period if by == "day" else each.name].append(each.counts)
        return {name: summed(groups[name]) for name in sorted(groups)}

    def report(self, by: Grouping, cursor: str | None = None, limit: int = MAX_ROWS) -> UsageReport:
        start = _name_in(cursor) if cursor else ""
        rows = [(name, counts) for name, counts in self.counts(by).items() if name >= start]
        return UsageReport(
            by=by,
            since=self.period.first,
            until=self.period.last,
            time_zone=str(self.period.zone),
            complete=self.complete,
            total=self.total,
            items=[row_of(*row) for row in rows[:limit]],
            next=_cursor_at(rows[limit][0]) if len(rows) > limit else None,
        )

    def _read(self, series: Series) -> list[Total]:
        whole = [(series, self.period.first.isoformat(), self.period.last.isoformat())]
        ranges = _in_months_and_days(self.period, self._today) if series == "user" else whole
        found = (each for one in ranges for each in _query(self._store, self._tenant, *one))
        if len(totals := list(itertools.islice(found, MAX_TOTALS + 1))) > MAX_TOTALS:
            raise Invalid(
                "invalid_request",
                f"That is over {MAX_TOTALS:,} totals. Ask for a shorter period, or whole months.",
                detail_ja="集計の件数が多すぎます。期間を短くするか、月単位で指定してください。",
            )
        return totals


def _query(store: Store, tenant: str, series: Series, first: str, last: str) -> Iterator[Total]:
    for lane in range(LANES):
        place = totals_partition(tenant, series, lane)
        yield from store.query(Total, place, start=first, end=f"{last}~")


def _in_months_and_days(period: Period, today: date) -> Iterator[tuple[Series, str, str]]:
    """The period as the fewest ranges: some days, then whole months, then some days."""
    months, day = list[str](), period.first
    while day <= period.last:
        first, last = month_around(day)
        if day == first and min(last, today) <= period.last:
            months.append(f"{day:%Y-%m}")
        else:
            yield "user", day.isoformat(), min(last, period.last).isoformat()
        day = last + ONE_DAY
    if months:
        yield "user-month", months[0], months[-1]


def _cursor_at(name: str) -> str:
    return base64.b16encode(name.encode()).decode()


def _name_in(cursor: str) -> str:
    try:
        return base64.b16decode(cursor).decode()
    except ValueError:
        detail = "The cursor is not one that a list returned as `next`."
        raise Invalid("invalid_cursor", detail) from None
