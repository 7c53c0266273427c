"""The record of a message that Ringi has sent. It holds ids, and none of the message's text."""

from typing import ClassVar, Self

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Store
from ringi.wire.text import Language
from ringi.wire.values import Value

SENT_KIND = "slack-messages"


class Place(Value):
    """Where a message is."""

    channel: str
    ts: str


class SentMessage(Record):
    table: ClassVar = Table.APPROVALS
    # As long as its approval, so that a late erasure still finds the message.
    retention: ClassVar = "audit"

    tenant: str
    run_id: str
    approval_id: str
    # An edited call gets a new message, so that no button changes under someone's finger.
    version: int
    member_id: str
    language: Language
    place: Place
    # A digest of what the message says now, so that it is rewritten only when that changes.
    shows: str = ""
    # The expiry of which its reader has been reminded. Each stage of a route has its own.
    reminded_of: float | None = None
    # Slack no longer lets it be changed.
    is_gone: bool = False

    def key(self) -> Key[Self]:
        sort = f"{self.approval_id}/{self.member_id}/{self.version}"
        return Key(type(self), partition(self.tenant, SENT_KIND, self.run_id), sort)


def sent_in_run(store: Store, tenant: str, run_id: str) -> list[SentMessage]:
    return list(store.query(SentMessage, partition(tenant, SENT_KIND, run_id)))
