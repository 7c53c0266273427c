"""Find a claim by a name that its downstream knows: its idempotency key or its reference."""

from typing import ClassVar, Literal, Self

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.values import digest
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.keys import EffectKey, effect_scope
from ringi.gate.ledger.statements import Statement
from ringi.wire.values import Value

NameKind = Literal["idempotency_key", "reference"]


class Claim(Value):
    effect: EffectKey
    number: int
    tool: str


class ClaimName(Record):
    """It never expires, so that a settlement which comes late cannot reach another claim."""

    table: ClassVar = Table.LEDGER

    name: str
    claim: Claim | None = None
    # The downstream gave this reference to a second claim too, so it no longer tells them apart.
    shared: bool = False

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, "claim")

    def naming(self, entry: Entry) -> Self:
        claim = Claim(effect=entry.effect, number=entry.claim, tool=entry.tool)
        return self.but(claim=claim) if self.claim in (None, claim) else self.but(shared=True)


class EarlySettlement(Record):
    """A settlement whose reference no tool has returned yet.

    The settlement and the acceptance both write this item, so whichever is second sees the first.
    """

    table: ClassVar = Table.LEDGER
    retention: ClassVar = "conversation"

    name: str
    tool: str = ""
    statement: Statement | None = None
    contradicting: Statement | None = None
    # The reference now has its claim.
    closed: bool = False

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, "early")


def claim_name(tenant: str, operation: str, kind: NameKind, value: str) -> ClaimName:
    """The name is digested, because it stays when the effect's user is erased."""
    return ClaimName(name=partition(tenant, effect_scope(operation), kind, digest(value)))


def name_by_idempotency_key(entry: Entry) -> ClaimName:
    effect = entry.effect
    return claim_name(effect.tenant, effect.operation, "idempotency_key", entry.idempotency_key)
