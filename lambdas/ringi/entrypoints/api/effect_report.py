"""The routes for the report of a period's effects. They are for operators."""

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.entrypoints.api.common import Cursor, Limit, asking
from ringi.entrypoints.api.usage import Month, Since, Until, operators_period
from ringi.operations.effect_report.files import CONTENT_TYPE, report_file
from ringi.wire.effect_report import EffectReport

router = Router()


@router.get("/v1/reports/effects", summary="List a period's effects, checked against their seals")
def report(
    month: Month = None,
    since: Since = None,
    until: Until = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> EffectReport:
    # Imported here, so that no other request pays for loading `cryptography`.
    from ringi.operations.effect_report.pages import report_page

    period = operators_period(router, month, since, until)
    return report_page(*asking(router), period, cursor, limit)


@router.get(
    "/v1/reports/effects.csv",
    summary="Download a period's effects, checked against their seals",
    responses={
        200: {
            "description": "One row each.",
            "content": {"text/csv": {"schema": {"type": "string"}}},
        }
    },
)
def report_as_csv(month: Month = None, since: Since = None, until: Until = None) -> Response[str]:
    period = operators_period(router, month, since, until)
    file = report_file(*asking(router), period, None, None)
    return Response(200, CONTENT_TYPE, file.text, headers=dict(file.headers))
