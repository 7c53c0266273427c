"""The earlier requests on an entity, so that a new request can show what people said of them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from ringi.core.storage.records import Key, Record, Table, partition, position
from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.approvals.taken_keys import calls_of, replayed_by
from ringi.gate.ledger.entities import folded
from ringi.gate.ledger.keys import EffectKey

MOST_SHOWN = 10
# How many of an entity's requests an undo looks at.
MOST_SEARCHED = 100
# DynamoDB's limit for a transaction. The procedures of one reply can have more steps than this.
_PER_COMMIT = 100


class Request(Record):
    """Points from an entity to one approval. It holds no text."""

    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"

    name: str
    approval_id: str
    at: float
    # A step of the approval only replays the entity's effect, and asks for nothing.
    replays: bool = False
    # Set for an approval that was stored earlier than its pointer, so that they expire together.
    until: float | None = None

    def fixed_expiry(self) -> float | None:
        return self.until

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, position(self.at, self.approval_id))


def _lists_of(approval: Approval) -> set[str]:
    """One for its entity or, for a procedure, for each step's."""
    return {_list_of(effect) for _, effect in calls_of(approval) if effect}


def _list_of(effect: EffectKey) -> str:
    """The entity is folded, so that another spelling of it cannot hide a rejection."""
    return partition(effect.tenant, "requests", effect.operation, folded(effect.entity))


def latest_about(store: Store, effect: EffectKey) -> list[Approval]:
    """The latest approvals that ask for this operation on this entity, or that count on it."""
    pointers = itertools.islice(store.query(Request, _list_of(effect), back=True), MOST_SEARCHED)
    keys = list(dict.fromkeys(approval_key(effect.tenant, each.approval_id) for each in pointers))
    return store.existing(keys)


def note_requests(store: Store, approvals: Iterable[Approval], until: float | None = None) -> None:
    """Call it before the approvals are stored, since their own commit has no room to spare.

    If they are then not stored, the pointers lead nowhere, and readers pass them over.
    """
    pointers = [
        Request(
            name=name,
            approval_id=each.id,
            at=each.created_at,
            replays=name not in asked,
            until=until,
        )
        for each in approvals
        for asked in [_lists_of(each)]
        for name in sorted({*asked, *map(_list_of, replayed_by(each))})
    ]
    stored = store.read(each.key() for each in pointers)
    new = [each for each in pointers if not stored.get(each.key())]
    for first in range(0, len(new), _PER_COMMIT):
        store.commit(new[first : first + _PER_COMMIT])


def with_earlier(store: Store, approval: Approval) -> Approval:
    """A new approval, with the ids of the latest ones of the same operation and entity."""
    pointers = [
        pointer
        for name in _lists_of(approval)
        for pointer in itertools.islice(store.query(Request, name, back=True), 2 * MOST_SHOWN)
        if pointer.approval_id != approval.id and not pointer.replays
    ]
    pointers.sort(key=lambda pointer: pointer.key().sort, reverse=True)
    ids = dict.fromkeys(pointer.approval_id for pointer in pointers)
    return approval.but(earlier=tuple(ids)[:MOST_SHOWN])


def read_earlier(store: Store, approvals: Sequence[Approval]) -> dict[str, list[Approval]]:
    """Each approval's earlier requests as they stand now, by its id. Erased ones are left out."""
    keys = {a.id: [approval_key(a.call.tenant, each) for each in a.earlier] for a in approvals}
    found = store.read({key for some in keys.values() for key in some})
    return {
        approval_id: [each for each in map(found.get, some) if each and not each.erased]
        for approval_id, some in keys.items()
    }
