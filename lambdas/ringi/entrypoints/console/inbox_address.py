"""Which page of which list the reader is on. An approval's pages carry it, to lead back there."""

from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlencode

from pydantic import Field

from ringi.core.errors import Invalid
from ringi.entrypoints.console.visits import INBOX_PAGE, Visit, parsed
from ringi.gate.inbox.listing import View, Wanted
from ringi.wire.inbox import MAX_SEARCH_LENGTH
from ringi.wire.statuses import ApprovalStatus
from ringi.wire.values import Value

Text = Annotated[str, Field(max_length=MAX_SEARCH_LENGTH)]


class InboxAddress(Value):
    status: ApprovalStatus = "pending"
    # Without one, pending approvals are those that wait for the reader, and closed ones are all.
    view: View | None = None
    q: Text = ""
    tool: Text = ""
    requester: Text = ""
    size: Literal["25", "100"] = "25"
    cursor: str | None = None
    # The position of the row that the reader opened, as a cursor.
    at: str | None = None

    @classmethod
    def carried_by(cls, visit: Visit) -> Self:
        """A damaged address only leads to the first page, and never stops a decision."""
        try:
            return parsed(cls, dict(parse_qsl(visit.query.get(INBOX_PAGE, ""))))
        except Invalid:
            return cls()

    @property
    def wanted(self) -> Wanted:
        view = self.view or ("to_decide" if self.status == "pending" else "all")
        return Wanted(self.status, view, self.q, self.tool, self.requester)

    @property
    def is_filtered(self) -> bool:
        return bool(self.wanted.start or self.wanted.names)

    def query(self, **changes: str | None) -> str:
        return urlencode(self.but(**changes).model_dump(exclude_defaults=True))

    def path(self, start: str = "/", /, **changes: str | None) -> str:
        query = self.query(at=None, **changes)
        return f"{start}?{query}" if query else start
