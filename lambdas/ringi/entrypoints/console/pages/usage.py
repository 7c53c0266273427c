"""What a tenant has used, and the report of its effects."""

from datetime import date
from typing import get_args

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from ringi.core.errors import Invalid
from ringi.core.identity import require_operator
from ringi.entrypoints.console.charts import bars_of
from ringi.entrypoints.console.responses import Html, page
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.operations.effect_report.files import CONTENT_TYPE, EFFECTS_IN_A_FILE, report_file
from ringi.operations.effect_report.pages import places_in
from ringi.operations.periods import Period, period_of
from ringi.operations.usage.records import Counts
from ringi.operations.usage.rows import row_of
from ringi.operations.usage.totals import Totals
from ringi.wire.usage import Grouping

router = Router()
# The table has the largest of them, and a chart has a bar for the first few.
MAX_ROWS, MAX_BARS = 400, 8
MAX_PARTS = 20

_OF_ALL = ("effects", "mean_approval_seconds", "rejection_rate")
_CHARTS = {"tool": ("runs", "calls", "denied_calls", *_OF_ALL)}
_USUAL_CHARTS = ("runs", "total_tokens", "cost_usd", *_OF_ALL)


class Wanted(BaseModel):
    by: Grouping = "day"
    month: str | None = None
    since: str | None = None
    until: str | None = None
    cursor: str | None = None
    part: int | None = Field(None, ge=1, le=MAX_PARTS)


def _period(visit: Visit, wanted: Wanted) -> Period:
    deployment, typed = visit.deployment, wanted.model_dump(include={"month", "since", "until"})
    return period_of(deployment.options, deployment.now(), **typed)


def _largest_first(row: tuple[str, Counts]) -> list[int]:
    return [-row[1].get(name, 0) for name in ("nanodollars", "charged_tokens", "runs", "calls")]


@router.get("/usage")
def usage() -> Html:
    visit = visit_of(router)
    require_operator(visit.asking[1])
    try:
        wanted = parsed(Wanted, visit.query)
        totals = Totals(*visit.asking, _period(visit, wanted))
        counts = list(totals.counts(wanted.by).items())
    except Invalid as refusal:
        return page(visit, "usage.html", refusal, totals=None, by="day")
    if wanted.by != "day":
        counts.sort(key=_largest_first)
    return page(
        visit,
        "usage.html",
        totals=totals,
        by=wanted.by,
        groupings=get_args(Grouping),
        rows=[row_of(*row) for row in counts[:MAX_ROWS]],
        left_out=max(0, len(counts) - MAX_ROWS),
        measures=_CHARTS.get(wanted.by, _USUAL_CHARTS),
        max_bars=MAX_BARS,
        bars_of=bars_of,
        date_of=date.fromisoformat,
    )


@router.get("/usage/effects")
def effects_report() -> Html:
    """The file itself, or links to its parts if one request could not check so many effects."""
    visit = visit_of(router)
    require_operator(visit.asking[1])
    wanted = parsed(Wanted, visit.query)
    period = _period(visit, wanted)
    if not wanted.part:
        places = places_in(*visit.asking, period, None, EFFECTS_IN_A_FILE * MAX_PARTS + 1)
        if len(places) > EFFECTS_IN_A_FILE:
            ends = places[EFFECTS_IN_A_FILE - 1 : -1 : EFFECTS_IN_A_FILE]
            return page(
                visit,
                "effect_report.html",
                period=period,
                cursors=[None, *(place for place, _ in ends)] if len(ends) < MAX_PARTS else [],
                size=EFFECTS_IN_A_FILE,
                most=EFFECTS_IN_A_FILE * MAX_PARTS,
            )
    file = report_file(*visit.asking, period, wanted.cursor if wanted.part else None, wanted.part)
    return Response(200, CONTENT_TYPE, file.text, headers=dict(file.headers))
