"""An effect that an approval is about, as a client is shown it."""

from datetime import datetime

from pydantic import BaseModel, Field

from ringi.wire.values import JsonObject


class EarlierEffect(BaseModel):
    key: str
    tool: str
    done_at: datetime
    undone: bool
    user: str | None = Field(description="None if the reader may not see another user's effect.")
    arguments: JsonObject | None = Field(description="None for the same reason, or if erased.")
