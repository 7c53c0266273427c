"""How much of a run a reader has been told.

Parallel calls finish in any order and share no counter, so a cursor keeps a place for each.
"""

import zlib
from typing import Self

from pydantic import ConfigDict, Field

from ringi.core.errors import Invalid
from ringi.wire import base64url
from ringi.wire.values import Value

MAX_CURSOR_LENGTH = 8000


class Cursor(Value):
    model_config = ConfigDict(extra="forbid")

    # Empty in the cursor of a child, which its place names.
    run: str = ""
    step: int = Field(1, ge=1, le=999)
    # The step's text that the reader holds: its length, its checksum and the attempt that wrote it.
    length: int = Field(0, ge=0, lt=10**8)
    checksum: int = 0
    attempt: int = 0
    replied: bool = False
    # The step's calls, by their place in the reply.
    asked: frozenset[int] = frozenset()
    finished: frozenset[int] = frozenset()
    notes: dict[int, int] = {}
    below: dict[int, "Cursor"] = {}

    def holds_the_start_of(self, text: str) -> bool:
        start = text[: self.length]
        return len(start) == self.length and zlib.crc32(start.encode()) == self.checksum

    def after_text(self, text: str) -> Self:
        checksum = zlib.crc32(text.encode(), self.checksum)
        return self.but(length=self.length + len(text), checksum=checksum)

    def without_text(self) -> Self:
        return self.but(length=0, checksum=0)

    def __str__(self) -> str:
        document = self.model_dump_json(exclude_defaults=True)
        return base64url.encode(document)


def parse_cursor(run_id: str, text: str | None) -> Cursor:
    if not text:
        return Cursor(run=run_id)
    try:
        cursor = Cursor.model_validate_json(base64url.decode(text))
    except ValueError:
        cursor = None
    if not cursor or cursor.run != run_id:
        raise Invalid("invalid_cursor", "The cursor is not a `next` of this run's events.")
    return cursor
