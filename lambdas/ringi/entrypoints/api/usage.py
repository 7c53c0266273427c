"""The route for usage. It is for operators."""

from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query

from ringi.core.identity import require_operator
from ringi.entrypoints.api.common import Cursor, asking
from ringi.operations.periods import Period, period_of
from ringi.operations.usage.totals import MAX_ROWS, Totals
from ringi.wire.usage import Grouping, UsageReport

router = Router()

Month = Annotated[str | None, Query(description="Such as 2026-04. By default, this month.")]
Since = Annotated[str | None, Query(description="The first day, in the deployment's time zone.")]
Until = Annotated[str | None, Query(description="The last day. By default, today.")]


def operators_period(
    routes: Router, month: str | None, since: str | None, until: str | None
) -> Period:
    deployment, caller = asking(routes)
    require_operator(caller)
    return period_of(deployment.options, deployment.now(), month=month, since=since, until=until)


@router.get("/v1/usage", summary="Read the tenant's totals, by day, agent, tool or user")
def usage(
    by: Grouping = "day",
    month: Month = None,
    since: Since = None,
    until: Until = None,
    cursor: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = MAX_ROWS,
) -> UsageReport:
    period = operators_period(router, month, since, until)
    return Totals(*asking(router), period).report(by, cursor, limit)
