"""Where the value of an argument came from."""

from typing import Literal

from pydantic import Field

from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible
from ringi.wire.values import Value

Place = Literal[
    "user", "trusted", "default", "untrusted", "free_text", "other", "nowhere", "untraced"
]
Part = Literal["amount", "date", "address"]


class Origin(Value):
    argument: str
    place: Extensible[Place]
    source: str | None = Field(default=None, description="A tool's name, or a kind of text.")
    part: Extensible[Part] | None = Field(
        default=None, description="Set if this is about one such value inside the argument."
    )


class OriginView(Origin):
    sentence: Text
    suspect: bool = Field(description="It came from text that an outsider may have written.")
