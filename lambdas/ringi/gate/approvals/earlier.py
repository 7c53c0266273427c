"""The earlier requests on an entity, so that a new request can show what people said of them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from ringi.core.services import Services
from ringi.core.storage.records import Key, Record, Table, partition, position
from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.ledger.entities import folded
from ringi.gate.ledger.keys import EffectKey

MOST_SHOWN = 10


class Request(Record):
    """Points from an entity to one approval. It holds no text."""

    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"

    name: str
    approval_id: str
    at: float

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, position(self.at, self.approval_id))


def _requests_on(effect: EffectKey) -> str:
    """Folded, so that another spelling of the entity cannot hide a rejection."""
    return partition(effect.tenant, "requests", effect.operation, folded(effect.entity))


def note_requests(deployment: Services, approvals: Iterable[Approval]) -> None:
    """Call it before the approvals are stored, since their own commit has no room to spare.

    If they are then not stored, the pointers lead nowhere, and readers pass them over.
    """
    pointers = [
        Request(name=_requests_on(each.effect), approval_id=each.id, at=each.created_at)
        for each in approvals
        if each.effect
    ]
    if pointers:
        stored = deployment.store.read(each.key() for each in pointers)
        if new := [each for each in pointers if not stored.get(each.key())]:
            deployment.commit(new)


def latest_on(deployment: Services, effect: EffectKey | None, but_not: str) -> tuple[str, ...]:
    """The ids of the latest approvals of this operation and entity, newest first."""
    if not effect:
        return ()
    pointers = deployment.store.query(Request, _requests_on(effect), back=True)
    ids = dict.fromkeys(each.approval_id for each in itertools.islice(pointers, 2 * MOST_SHOWN))
    return tuple(each for each in ids if each != but_not)[:MOST_SHOWN]


def read_earlier(store: Store, approvals: Sequence[Approval]) -> dict[str, list[Approval]]:
    """Each approval's earlier requests as they stand now, by its id. Erased ones are left out."""
    keys = {a.id: [approval_key(a.call.tenant, each) for each in a.earlier] for a in approvals}
    found = store.read({key for some in keys.values() for key in some})
    return {
        approval_id: [each for each in map(found.get, some) if each and not each.erased]
        for approval_id, some in keys.items()
    }
