"""The store, in memory. `tests/effects/test_store_contract.py` holds it to the real one."""

import functools
from collections import defaultdict
from contextlib import suppress

from ringi.core.storage.records import INDEXES, Record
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
from tests.simulation.scheduler import SENDERS

LAG_SECONDS = (1, 30, 900)
# For a pydantic model, `isinstance` is slow.
_is_a = functools.cache(issubclass)


class MemoryStore(Store):
    # Only a control turns one of these off.
    checks_late_commits = catches_up = True

    def __init__(self, scheduler, on_write=lambda before, after: None):
        self._scheduler, self._on_write = scheduler, on_write
        self.records = defaultdict(dict)  # by table, since the gate and the loop share a run's item
        # The chance that an index misses a write for a while. For each key that it is behind on:
        # the record that it still shows, and until when.
        self.lag, self._behind = 0.0, {}
        # The chance that a commit whose sender fails is still on its way, and those that are.
        self.lateness, self.in_flight = 0.0, []

    def peek(self, key):
        return self.records[key.table].get(key)

    def all(self, kind):
        return [record for record in self.records[kind.table].values() if _is_a(type(record), kind)]

    def _of(self, kind):
        stored = self.records[kind.table].items()
        return {key: record for key, record in stored if _is_a(type(record), kind)}

    def read(self, keys):
        keys, found, dice = list(keys), [], self._scheduler.dice
        if not keys:
            return Found([])
        self._let_one_land()
        # A batch is not a snapshot, so a fault may come in the middle of one.
        if self._scheduler.fault_is_next():
            dice.shuffle(keys)
            found = [self.peek(keys.pop()) for _ in range(dice.randrange(len(keys) + 1))]
        self._scheduler.point()
        return Found(filter(None, [*found, *map(self.peek, keys)]))

    def query(self, kind, partition, *, start="", end="", back=False):
        self._scheduler.point()
        rows = [
            (key.sort, record)
            for key, record in self._of(kind).items()
            if key.partition == partition and start <= key.sort and (not end or key.sort <= end)
        ]
        return (record for _, record in sorted(rows, key=lambda row: row[0], reverse=back))

    def listed(self, kind, listings, *, after, limit, back, until=""):
        self._scheduler.point()
        rows = [
            (place, key)
            for key, record in self._indexed(kind).items()
            for listing, place in record.listings().items()
            if listing in listings and (not after or (place < after if back else place > after))
            if not until or (place >= until if back else place <= until)
        ]
        return sorted(rows, key=lambda row: row[0], reverse=back)[:limit]

    def _indexed(self, kind):
        records = self._of(kind)
        for key, (shown, until) in self._behind.items():
            if key in records and (self._scheduler.now < until or not self.catches_up):
                if records[key].listings() != (shown.listings() if shown else {}):
                    what = "showed an old state" if shown else "missed a record"
                    self._scheduler.reached[f"index: {what}"] += 1
                records[key] = shown
        return {key: record for key, record in records.items() if record}

    def _fall_behind(self, key, shown):
        now, dice = self._scheduler.now, self._scheduler.dice
        is_behind = key in self._behind and now < self._behind[key][1]
        if key.table in INDEXES and not is_behind and dice.random() < self.lag:
            self._behind[key] = (shown, now + dice.choice(LAG_SECONDS))

    def catch_up(self):
        self.lag = 0.0
        if self.catches_up:
            self._behind = {}

    def renew(self, kind, partition, until, **_):
        """Nothing expires in memory."""

    def erase(self, kind, partition, *, start="", end=""):
        self.commit([Delete(r.key()) for r in self.query(kind, partition, start=start, end=end)])

    def commit(self, changes):
        scheduler = self._scheduler
        self._let_one_land()
        if self.lateness and scheduler.fault_is_next():
            sender = scheduler.current
            if sender.fault != "suspend" and scheduler.dice.random() < self.lateness:
                self.in_flight.append((sender, sender.fault == "crash", list(changes)))
        scheduler.foreign(lambda: self._apply(changes))

    def _let_one_land(self):
        """Between any two requests, such as the read and the commit of its sender's retry."""
        if self.in_flight and self._scheduler.dice.random() < self.lateness / 4:
            self.land(self._scheduler.dice.choice(self.in_flight))

    def land(self, late):
        """A commit arrives after its sender has given up on it. Nobody hears how it went."""
        self.in_flight.remove(late)
        scheduler, (sender, died, changes) = self._scheduler, late
        running, scheduler.current, outcome = scheduler.current, sender, "refused by its conditions"
        with suppress(LostRace, CapReached):
            self._apply(changes, checked=self.checks_late_commits)
            outcome = f"applied, and {SENDERS[died]}"
        scheduler.current = running
        scheduler.reached[f"late commit: {outcome}"] += 1

    def _apply(self, changes, *, checked=True):
        keyed = {c.key() if isinstance(c, Record) else c.key: c for c in changes}
        assert len(keyed) == len(changes) <= 100, "DynamoDB would refuse this transaction"
        rows = [(key, self.peek(key), change) for key, change in keyed.items()]
        for _, stored, change in rows if checked else ():
            revision = stored.revision if stored else 0
            if not isinstance(change, (Add, Delete)) and change.revision != revision:
                self._scheduler.reached["a commit lost a race"] += 1
                raise LostRace
        totals = {
            key: (stored.used if stored else 0) + change.amount
            for key, stored, change in rows
            if isinstance(change, Add)
        }
        if any(
            keyed[key].cap is not None and used > keyed[key].cap for key, used in totals.items()
        ):
            raise CapReached
        for key, stored, change in rows:
            table = self.records[key.table]
            if isinstance(change, Add):
                table[key] = Counter(name=key.partition, period=key.sort, used=totals[key])
            elif isinstance(change, Delete):
                table.pop(key, None)
            elif not isinstance(change, Unchanged):
                written = table[key] = change.stored()
                if self.lag:
                    self._fall_behind(key, stored)
                self._on_write(stored, written)
