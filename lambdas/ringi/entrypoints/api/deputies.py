"""Routes for deputies."""

from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import AwareDatetime, Field

from ringi.core.identity import MAX_USER_LENGTH
from ringi.entrypoints.api.common import Body, Cursor, Items, Limit, asking, moment
from ringi.gate import deputies
from ringi.gate.deputies import Appointment
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller
from ringi.wire.deputies import DeputyView

router = Router()

_FOR_OPERATORS = "Whose deputy. Only an operator may name anyone but themselves."
Whose = Annotated[
    str | None, Query(min_length=1, max_length=MAX_USER_LENGTH, description=_FOR_OPERATORS)
]


class Naming(Body):
    deputy: str = Field(min_length=1, max_length=MAX_USER_LENGTH)
    ends_at: AwareDatetime
    starts_at: AwareDatetime | None = Field(None, description="By default, now.")
    user: str | None = Field(
        None, min_length=1, max_length=MAX_USER_LENGTH, description=_FOR_OPERATORS
    )


def deputy_view(deployment: CallServices, appointment: Appointment) -> DeputyView:
    return DeputyView(
        user=appointment.user,
        deputy=appointment.deputy,
        starts_at=moment(appointment.starts_at),
        ends_at=moment(appointment.ends_at),
        named_by=appointment.named_by,
        active=appointment.is_active(deployment),
    )


def deputy_views(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Items[DeputyView]:
    page = deputies.list_appointments(deployment, caller, cursor, limit)
    views = [deputy_view(deployment, each) for each in page.records]
    return Items(items=views, next=page.cursor)


def appoint(deployment: CallServices, caller: Caller, naming: Naming) -> DeputyView:
    named = deputies.name_deputy(
        deployment,
        caller,
        user=naming.user,
        deputy=naming.deputy,
        starts_at=naming.starts_at.timestamp() if naming.starts_at else None,
        ends_at=naming.ends_at.timestamp(),
    )
    return deputy_view(deployment, named)


@router.get("/v1/deputies", summary="List your deputy and whom you stand in for; operators see all")
def index(cursor: Cursor = None, limit: Limit = 25) -> Items[DeputyView]:
    return deputy_views(*asking(router), cursor, limit)


@router.post("/v1/deputies", summary="Name a deputy for a period, in place of any earlier one")
def name(body: Naming) -> DeputyView:
    return appoint(*asking(router), body)


@router.delete("/v1/deputies", summary="End a deputy's period now")
def end(user: Whose = None) -> DeputyView:
    deployment, caller = asking(router)
    return deputy_view(deployment, deputies.end_deputy(deployment, caller, user))
