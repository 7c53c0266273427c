"""The one way to change state: read, decide, and commit on condition that nothing moved."""

import functools
import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, ParamSpec, Protocol, Self, TypeVar, cast

from ringi.core.errors import TryAgain
from ringi.core.storage.records import Key, Listing, R, Record, Table

P = ParamSpec("P")
T = TypeVar("T")

MAX_ROUNDS = 30
# A pass of `MAX_ROUNDS` pauses for about 2.5 seconds in all, so these last about a minute.
MAX_PASSES = 20


class Counter(Record):
    """A total that many writers add to at once. It changes only through `Add`.

    `used` can include room that is only borrowed, so read a total with `counters.read_totals`.
    """

    table: ClassVar = Table.LIMITS
    retention: ClassVar = "trace"

    name: str
    period: str
    used: int = 0

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, self.period)


@dataclass(frozen=True)
class Add:
    key: Key[Counter]
    amount: int
    cap: int | None = None
    # Set this if other writers add to the same counter under a higher cap. The addition then never
    # uses room that they have borrowed. See `counters.py`.
    direct: bool = False


@dataclass(frozen=True)
class Unchanged:
    """Commit only if this record is still at the revision that was read (0: still absent)."""

    key: Key[Record]
    revision: int


@dataclass(frozen=True)
class Delete:
    key: Key[Record]


Change = Record | Add | Unchanged | Delete


def unchanged(record: Record) -> Unchanged:
    return Unchanged(record.key(), record.revision)


class LostRace(TryAgain):
    """Something that the commit depended on has changed. Nothing was written."""


class Contended(TryAgain):
    """Other transactions kept holding an item of the commit. Nothing was written."""

    def __init__(self) -> None:
        super().__init__("DynamoDB kept refusing a contended write")


class CapReached(Exception):
    """The commit would have taken a counter past its cap. Nothing was written."""


class Found:
    """The records that a read found, by key."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = {record.key(): record for record in records}

    def get(self, key: Key[R]) -> R | None:
        return cast("R | None", self._records.get(key))

    def latest(self, blank: R) -> R:
        """The stored record with this one's key, or this one if there is none."""
        return self.get(blank.key()) or blank

    def updated(self, newer: "Found") -> "Found":
        return Found([*self._records.values(), *newer._records.values()])


class Store(Protocol):
    def read(self, keys: Iterable[Key[Record]]) -> Found:
        """Strongly consistent, though not one snapshot."""

    def get(self, key: Key[R]) -> R | None:
        return self.read([key]).get(key)

    def latest(self, blank: R) -> R:
        return self.read([blank.key()]).latest(blank)

    def existing(self, keys: Collection[Key[R]]) -> list[R]:
        """The records that are stored under these keys, in the keys' order."""
        return list(filter(None, map(self.read(keys).get, keys))) if keys else []

    def query(
        self, kind: type[R], partition: str, *, start: str = "", end: str = "", back: bool = False
    ) -> Iterator[R]:
        """A partition's records with `start <= sort key <= end`, lazily and consistently."""

    def listed(
        self,
        kind: type[R],
        listings: Sequence[Listing],
        *,
        after: str,
        limit: int,
        back: bool,
        until: str = "",
    ) -> list[tuple[str, Key[R]]]:
        """Positions and keys from an index, which may lag: read a record before deciding on it.

        They begin past `after`, in the direction of reading, and go no further than `until`.
        """

    def commit(self, changes: Sequence[Change]) -> None:
        """Apply all of the changes or none."""

    def renew(
        self,
        kind: type[Record],
        partition: str,
        until: float,
        *,
        start: str = "",
        end: str = "",
        shorten: bool = False,
    ) -> None:
        """Keep what `query` would read until then, the last record first. No revision changes.

        A record that already lasts longer stays as it is, unless `shorten` is set.
        """

    def erase(self, kind: type[Record], partition: str, *, start: str = "", end: str = "") -> None:
        """Delete what `query` would read, expired or not, with every body that it ever had."""

    def erase_bodies(self, key: Key[Record]) -> None:
        """Delete the large bodies of a record that has just been rewritten small."""

    def erase_bodies_between(
        self, kind: type[Record], partition: str, start: str, end: str
    ) -> None:
        """Delete the large bodies of a range of records that are gone or blank."""

    def erase_uploads(self, tenant: str, run_id: str, *, final: bool) -> None:
        """Delete the large bodies of an ended run, whether or not their commits went through.

        The bodies that approvals and ledger entries name stay. `final` says that no function
        which saw the run live can still be running, so that the list of them can go too.
        """


def pause_before_round(number: int, longest: float = 0.2) -> None:
    time.sleep(random.uniform(0, min(longest, 0.005 * 2**number)))


def retry_lost_races(decide: Callable[P, T]) -> Callable[P, T]:
    """Run `decide` again, from its reads, whenever its commit loses a race."""

    @functools.wraps(decide)
    def rounds(*args: P.args, **kwargs: P.kwargs) -> T:
        for number in range(MAX_ROUNDS - 1):
            try:
                return decide(*args, **kwargs)
            except LostRace:
                pause_before_round(number)
        return decide(*args, **kwargs)

    return rounds


def outlast_contention(store: Callable[P, T]) -> Callable[P, T]:
    """Like `retry_lost_races`, but for far longer. Use it to store what would be lost otherwise."""
    one_pass = retry_lost_races(store)

    @functools.wraps(store)
    def passes(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(MAX_PASSES - 1):
            with suppress(LostRace, Contended):
                return one_pass(*args, **kwargs)
        return one_pass(*args, **kwargs)

    return passes
