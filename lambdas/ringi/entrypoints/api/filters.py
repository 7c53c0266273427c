"""Refuse a query parameter that a listing does not know."""

from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware

from ringi.core.errors import Invalid

MAX_NAME_SHOWN = 64
# A client may page through every listing alike, even one that always fits on a page.
_PAGING = ("cursor", "limit")


def known_filters_only(app: APIGatewayRestResolver, following: NextMiddleware) -> Response[Any]:
    """A misspelt filter would otherwise list everything, as if it had all matched."""
    route = app.context.get("_route")
    if route and route.method == "GET":
        known = sorted(each.alias for each in route.dependant.query_params)
        is_listing = "cursor" in known or not route.dependant.path_params
        unknown = sorted(set(app.current_event.query_string_parameters) - {*known, *_PAGING})
        if is_listing and unknown:
            takes = ", ".join(known) or "none"
            detail = f"There is no parameter {unknown[0][:MAX_NAME_SHOWN]!r}. This takes: {takes}."
            raise Invalid("invalid_request", detail)
    return following(app)
