"""Name a deputy, and see or end the present ones."""

from datetime import date, datetime, time, timedelta
from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from ringi.core.errors import Refused
from ringi.core.identity import MAX_USER_LENGTH
from ringi.entrypoints.api.deputies import Naming, appoint, deputy_views
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.deputies import end_deputy

router = Router()
PAGE = 50
Day = Annotated[date, Field(gt=date(2000, 1, 1), lt=date(9000, 1, 1))]


class Days(BaseModel):
    """Whole days in the reader's time zone. The last day is part of the period."""

    # Left empty, the period starts now. A default of today could be another zone's today.
    first_day: Day | None = None
    last_day: Day


def _show(visit: Visit, refusal: Refused | None = None) -> Html:
    found = deputy_views(*visit.asking, visit.query.get("cursor"), PAGE)
    return page(visit, "deputies.html", refusal, found=found)


@router.get("/deputies")
@router.get("/deputies/end")
def show() -> Html:
    return _show(visit_of(router))


@router.post("/deputies")
def name() -> Html:
    visit = visit_of(router)
    try:
        days = parsed(Days, visit.form)
        fields: dict[str, object] = {
            **{name: visit.form.get(name, "").strip() for name in ("user", "deputy")},
            "starts_at": days.first_day and datetime.combine(days.first_day, time(), visit.zone),
            "ends_at": datetime.combine(days.last_day + timedelta(days=1), time(), visit.zone),
        }
        appoint(*visit.asking, parsed(Naming, fields))
    except Refused as refusal:
        return _show(visit, refusal)
    return redirect(visit.url("/deputies"))


@router.post("/deputies/end")
def end() -> Html:
    visit = visit_of(router)
    try:
        end_deputy(*visit.asking, visit.form.get("whose", "")[:MAX_USER_LENGTH] or None)
    except Refused as refusal:
        return _show(visit, refusal)
    return redirect(visit.url("/deputies"))
