"""What a stored record is: its table, its key, its listings and how long it is kept."""

import functools
import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, Generic, Literal, Self, TypeVar

from pydantic import Field

from ringi.wire.values import Value

Retention = Literal["conversation", "trace", "audit"]
Index = Literal["by_tenant", "by_user", "by_status", "by_due"]


class Table(StrEnum):
    """Tables follow trust, because IAM cannot tell one sort key from another."""

    RUNS = "runs"
    CONVERSATIONS = "conversations"
    EVENTS = "events"
    CALLS = "calls"
    REPORTS = "reports"
    APPROVALS = "approvals"
    LEDGER = "ledger"
    LIMITS = "limits"
    PAUSES = "pauses"
    AUDIT = "audit"
    TRACES = "traces"


INDEXES: dict[Table, tuple[Index, ...]] = {
    Table.RUNS: ("by_tenant", "by_user", "by_status", "by_due"),
    Table.APPROVALS: ("by_tenant", "by_user"),
    Table.LEDGER: ("by_tenant", "by_user", "by_due"),
}

R = TypeVar("R", bound="Record")
R_co = TypeVar("R_co", bound="Record", covariant=True)


@dataclass(frozen=True, init=False)
class Key(Generic[R_co]):
    """Names an item. `kind` says how to read it, and two layers may read one item differently."""

    kind: type[R_co] = field(compare=False)
    partition: str
    sort: str = "-"
    table: Table = field(init=False)
    is_abridged: bool = field(default=False, compare=False)

    def __init__(
        self, kind: type[R_co], partition: str, sort: str = "-", is_abridged: bool = False
    ) -> None:
        # Written out, because a step makes many keys and a frozen dataclass's own is slow.
        fields = self.__dict__
        fields["kind"], fields["partition"], fields["sort"] = kind, partition, sort
        fields["table"], fields["is_abridged"] = kind.table, is_abridged

    def abridged(self) -> Self:
        """Reads the record with only an excerpt of a long result. Such a copy cannot be stored."""
        return type(self)(self.kind, self.partition, self.sort, is_abridged=True)

    @property
    def tenant(self) -> str:
        return self.partition.partition("#")[0]


@dataclass(frozen=True)
class Listing:
    """An ordered list of records in an index, spread over shards so that no partition is hot."""

    index: Index
    name: str
    shards: int = 4

    def partitions(self) -> list[str]:
        return [f"{self.name}#{shard}" for shard in range(self.shards)]

    def partition_for(self, key: Key["Record"]) -> str:
        return self.partitions()[zlib.crc32(key.partition.encode()) % self.shards]


DUE = Listing("by_due", "due", shards=8)


class Record(Value):
    table: ClassVar[Table]
    retention: ClassVar[Retention | None] = None
    # Each kind has its own formats, so that a rollback refuses only the kind that has changed.
    newest_format: ClassVar[int] = 1

    # The revision that was read, or 0 for a new record. A write succeeds only against it.
    revision: int = Field(default=0, exclude=True)
    is_abridged: bool = Field(default=False, exclude=True)

    @abstractmethod
    def key(self) -> Key[Self]: ...

    def format(self) -> int:
        """The format that it is stored in. A release that knows only older ones refuses it."""
        return self.newest_format

    def owning_run(self, commit: Sequence[object]) -> str | None:
        """The run whose erasure must find this record's large body, even if the commit fails."""
        return None

    def fixed_expiry(self) -> float | None:
        """When it expires, if that is not its `retention` from now."""
        return None

    def abridged(self) -> Self | None:
        """A copy with only an excerpt of its long result, or None if it has no such result."""
        return None

    def listings(self) -> dict[Listing, str]:
        """Each list that shows this record, with its position there."""
        return {}

    def stored(self) -> Self:
        """This record as it stands once a commit has written it."""
        return self.model_copy(update={"revision": self.revision + 1})


# Line breaks too: an IAM wildcard is not known to match one, and a key should fit on a line.
_ESCAPES = str.maketrans({"%": "%25", "#": "%23", ":": "%3A", "\n": "%0A", "\r": "%0D"})


def escape(part: str) -> str:
    return part.translate(_ESCAPES)


# A step names the same few partitions again and again.
@functools.lru_cache(maxsize=1024)
def partition(tenant: str, kind: str, *parts: str) -> str:
    """`tenant#kind#part…`. Only `kind` can hold a colon, so no part can pass for one in IAM."""
    return "#".join([escape(tenant), kind, *map(escape, parts)])


def tool_scope(tool: str) -> str:
    """The kind of every partition that belongs to one tool."""
    return f"tool:{tool}"


def position(moment: float, tiebreak: str = "") -> str:
    return f"{round(moment * 1000):014d}{tiebreak}"
