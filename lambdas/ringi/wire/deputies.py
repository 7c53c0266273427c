"""A deputy's appointment, as a client is shown it."""

from datetime import datetime

from pydantic import Field

from ringi.wire.tolerance import ResponseBody


class DeputyView(ResponseBody):
    """Who decides in a person's place, and for what period."""

    user: str = Field(description="The person for whom the deputy decides.")
    deputy: str
    starts_at: datetime
    ends_at: datetime
    named_by: str = Field(description="The person, or an operator.")
    active: bool
