"""The entries that put an approval into people's lists. Pure.

An item can be in each index of its table only once, and an approval belongs in many lists. So it
has small entries beside it, in its own partition, and each entry puts it into up to two lists.
"""

from typing import ClassVar, Literal, Self

from ringi.core.storage.records import (
    Index,
    Key,
    Listing,
    Record,
    Table,
    partition,
    position,
)
from ringi.core.values import digest
from ringi.definitions.tools.keyless import keyless
from ringi.gate.approvals.record import Approval, approvals_in, approvals_of
from ringi.gate.inbox.audiences import Audience, audiences_of
from ringi.gate.ledger.entities import folded
from ringi.wire.callers import Caller
from ringi.wire.statuses import ApprovalStatus

Term = Literal["entity", "requester", "tool"]
# What a list is sorted by. A list that is sorted by a term is sorted by deadline next.
Order = Literal["deadline", Term]

# The two orders that share an entry must be in different indexes.
_INDEX_OF: dict[Order, Index] = {
    "deadline": "by_tenant",
    "entity": "by_user",
    "requester": "by_tenant",
    "tool": "by_user",
}
_SHARING_AN_ENTRY: tuple[tuple[Order, ...], ...] = (("deadline", "entity"), ("requester", "tool"))

# A sort key holds 1,024 bytes, and a character takes up to four.
INDEXED_CHARACTERS = 200
# Each entity of a procedure costs an entry for each audience, at each change of its approval.
INDEXED_ENTITIES = 20
FIRST_ENTRY, LAST_ENTRY = "inbox-", "inbox-~"


class InboxEntry(Record):
    """An entry never changes, since its key is a digest of its content. It is added or deleted."""

    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"

    # The approval's partition.
    name: str
    # For each list: its index, its name, and the approval's position in it.
    places: tuple[tuple[Index, str, str], ...]
    # Set for an approval that was stored earlier than its entries, so that they expire together.
    until: float | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, FIRST_ENTRY + digest(list(map(list, self.places)))[:32])

    def fixed_expiry(self) -> float | None:
        return self.until

    def listings(self) -> dict[Listing, str]:
        return {Listing(index, name, shards=1): place for index, name, place in self.places}


def list_of(tenant: str, status: ApprovalStatus, audience: Audience, order: Order) -> Listing:
    role, user, groups = audience
    # An approval's own item is already in these two.
    if (order, role) == ("deadline", "operator"):
        return approvals_in(tenant, status)
    if (order, role) == ("deadline", "requester"):
        return approvals_of(Caller(tenant=tenant, user=user), status)
    name = partition(tenant, "inbox", status, order, role, user, *groups)
    return Listing(_INDEX_OF[order], name, shards=1)


def reserve_list_of(tenant: str, audience: Audience) -> Listing:
    """It is sorted by when each approval escalates, so a reader can stop at the present."""
    return Listing("by_tenant", partition(tenant, "escalating", *audience.groups), shards=1)


def terms_of(approval: Approval) -> list[tuple[Term, str]]:
    """What a search can find the approval by. Once it is erased, that is nothing."""
    if approval.erased:
        return []
    named = [_entity_of(approval), *(step.get("entity") or "" for step in approval.planned_steps)]
    entities = list(dict.fromkeys(filter(None, map(folded, named))))
    terms: list[tuple[Term, str]] = [("entity", each) for each in entities[:INDEXED_ENTITIES]]
    terms += [("requester", folded(approval.requester.user)), ("tool", folded(approval.call.tool))]
    return [(name, term) for name, term in terms if term]


def _entity_of(approval: Approval) -> str:
    """Release 0.1.0 did not store `entity`, but its keys hold the entity as it was written."""
    effect, implicit = (
        approval.effect,
        (keyless(approval.call.tool).operation, approval.call.run_id),
    )
    if not effect or (effect.operation, effect.version) == implicit:
        return ""
    return approval.entity or effect.entity


def place_by_deadline(approval: Approval) -> str:
    return position(approval.expires_at, approval.id)


def place_by_term(term: str, by_deadline: str) -> str:
    """A folded term has no space, and nothing that sorts before one."""
    return f"{term[:INDEXED_CHARACTERS]} {by_deadline}"


def _places_by_entry(approval: Approval) -> list[list[tuple[Order, str]]]:
    """The places that share each of one audience's entries. A further entity has one to itself."""
    deadline = place_by_deadline(approval)
    first: dict[Order, str] = {"deadline": deadline}
    further: dict[str, Order] = {}
    for order, term in terms_of(approval):
        if first.setdefault(order, place := place_by_term(term, deadline)) != place:
            further[place] = order
    shared = [[(each, first[each]) for each in pair if each in first] for pair in _SHARING_AN_ENTRY]
    return shared + [[(order, place)] for place, order in further.items()]


def entries_of(approval: Approval) -> list[InboxEntry]:
    shares = _places_by_entry(approval)
    name, tenant, entries = approval.key().partition, approval.call.tenant, []
    already_in = approval.listings()
    for audience in sorted(audiences_of(approval)):
        # An erased user's name would otherwise stay in the name of a list.
        if approval.erased and audience.user == approval.requester.user:
            continue
        if audience.role == "reserve":
            reserve, place = (
                reserve_list_of(tenant, audience),
                position(approval.escalates_at or 0, approval.id),
            )
            entries.append(InboxEntry(name=name, places=((reserve.index, reserve.name, place),)))
            continue
        for places in shares:
            rows = tuple(
                (listing.index, listing.name, place)
                for order, place in places
                if (listing := list_of(tenant, approval.status, audience, order)) not in already_in
            )
            entries += [InboxEntry(name=name, places=rows)] if rows else []
    return entries
