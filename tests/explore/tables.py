"""The store as immutable tables. A commit makes new ones, and states share those that are equal."""

from ringi.core.storage.records import Record, Table
from ringi.core.storage.store import (
    Add,
    CapReached,
    Counter,
    Delete,
    Found,
    LostRace,
    Store,
    Unchanged,
)

PLACE = {table: place for place, table in enumerate(Table)}
# No actor reads these, and `Rows.readable` makes sure of it. So a state holds only their keys and
# revisions, which decide whether a commit succeeds.
WRITE_ONLY = (Table.AUDIT, Table.TRACES)


def key_of(change):
    return change.key() if isinstance(change, Record) else change.key


class Rows:
    """One table's contents. Equal contents are one object."""

    __slots__ = ("by_key", "table")

    def __init__(self, table, by_key):
        self.table, self.by_key = table, by_key

    @property
    def readable(self):
        assert self.table not in WRITE_ONLY, f"The table {self.table} is no longer write-only"
        return self.by_key

    def revision(self, key):
        stored = self.by_key.get(key, 0)
        return stored if isinstance(stored, int) else stored.revision

    def read(self, keys):
        return [record for key in keys if (record := self.readable.get(key))]

    def of(self, kind):
        return {key: each for key, each in self.readable.items() if isinstance(each, kind)}

    def query(self, kind, partition, start, end, back):
        rows = {
            key.sort: record
            for key, record in self.of(kind).items()
            if key.partition == partition and start <= key.sort and (not end or key.sort <= end)
        }
        return [rows[sort] for sort in sorted(rows, reverse=back)]

    def listed(self, kind, listings, after, limit, back, until):
        rows = [
            (place, key)
            for key, record in self.of(kind).items()
            for listing, place in record.listings().items()
            if listing in listings and (not after or (place < after if back else place > after))
            if not until or (place >= until if back else place <= until)
        ]
        return sorted(rows, key=lambda row: (row[0], row[1].partition), reverse=back)[:limit]


class Tables:
    def __init__(self, values):
        self._values, self._known = values, {}
        self.empty = tuple(self._rows(table, {}) for table in Table)

    def _rows(self, table, by_key):
        if table in WRITE_ONLY:
            contents = frozenset((key.partition, key.sort, each) for key, each in by_key.items())
        else:
            contents = frozenset(map(id, by_key.values()))
        return self._known.setdefault((table, contents), Rows(table, by_key))

    def as_indexed(self, rows, behind):
        """The table as an index shows it. `behind` is as in a `State`."""
        shown = {key: self._values[old] for key, old in behind if key in rows.by_key}
        by_key = {key: record for key, record in (rows.by_key | shown).items() if record}
        return self._rows(rows.table, by_key) if shown else rows

    def apply(self, rows, changes, *, checked=True):
        """The table afterwards, with each record before and after. Or else the error's class."""
        for key, change in changes.items() if checked else ():
            if isinstance(change, Record | Unchanged) and change.revision != rows.revision(key):
                return LostRace
        by_key, written = dict(rows.by_key), []
        for key, change in changes.items():
            before = by_key.get(key)
            if isinstance(change, Record) and rows.table in WRITE_ONLY:
                by_key[key] = change.revision + 1
            elif isinstance(change, Record):
                by_key[key] = self._one_of(change.stored())
                written.append((before, by_key[key]))
            elif isinstance(change, Add):
                used = (before.used if before else 0) + change.amount
                if change.cap is not None and used > change.cap:
                    return CapReached
                by_key[key] = self._one_of(Counter(name=key.partition, period=key.sort, used=used))
            elif isinstance(change, Delete):
                by_key.pop(key, None)
        return self._rows(rows.table, by_key), tuple(written)

    def _one_of(self, record):
        return self._values[self._values.number(record)]


class Snapshot(Store):
    """What the oracle reads of one state."""

    def __init__(self, tables):
        self._tables = tables

    def _rows(self, kind_or_key):
        return self._tables[PLACE[kind_or_key.table]]

    def peek(self, key):
        return self._rows(key).readable.get(key)

    def all(self, kind):
        return [each for each in self._rows(kind).readable.values() if isinstance(each, kind)]

    def read(self, keys):
        return Found(filter(None, map(self.peek, keys)))

    def query(self, kind, partition, *, start="", end="", back=False):
        return iter(self._rows(kind).query(kind, partition, start, end, back))

    def listed(self, kind, listings, *, after, limit, back, until=""):
        return self._rows(kind).listed(kind, listings, after, limit, back, until)
