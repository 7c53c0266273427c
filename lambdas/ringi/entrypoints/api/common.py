"""What the routes share."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar, overload

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Header, Path, Query
from pydantic import BaseModel, ConfigDict

from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.callers import Caller

Item = TypeVar("Item")

Id = Annotated[str, Path(max_length=64)]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
IdempotencyKey = Annotated[str | None, Header(alias="idempotency-key", max_length=255)]
Traceparent = Annotated[str | None, Header(description="A W3C trace to continue.")]
Limit = Annotated[int, Query(ge=1, le=100)]
Wait = Annotated[
    float, Query(ge=0, le=3600, description="Seconds to wait for news. The answer comes within 25.")
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Items(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = None


def asking(router: Router) -> tuple[GateServices, Caller]:
    context: dict[str, Any] = router.context
    return context["deployment"], context["caller"]


@overload
def moment(seconds: float) -> datetime: ...
@overload
def moment(seconds: float | None) -> datetime | None: ...
def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
