"""Amount caps. A write reserves its amount with its claim, and frees it only if it fails."""

from pydantic import BaseModel

from ringi.core.storage.records import Key, partition, tool_scope
from ringi.core.storage.store import Add, Counter
from ringi.definitions.limits import AmountCap
from ringi.wire.callers import Caller
from ringi.wire.values import Value


class Reservation(Value):
    amount: int
    day: str
    # Maps the partition key of each daily total to its cap.
    caps: dict[str, int]

    def totals(self) -> list[Key[Counter]]:
        return [Key(Counter, name, self.day) for name in self.caps]

    def take(self, *, direct: bool = False) -> list[Add]:
        return [Add(key, self.amount, self.caps[key.partition], direct) for key in self.totals()]

    def take_regardless(self) -> list[Add]:
        """For an effect that turns out to have happened. It counts even if that passes the cap."""
        return [Add(key, self.amount) for key in self.totals()]

    def release(self) -> list[Add]:
        return [Add(key, -self.amount) for key in self.totals()]


def tenant_total(tenant: str, tool: str) -> str:
    return partition(tenant, tool_scope(tool), "amount", "tenant")


def reservation(cap: AmountCap, tool: str, args: BaseModel, by: Caller, day: str) -> Reservation:
    amount = cap.amount(args)
    if isinstance(amount, bool) or not isinstance(amount, int) or amount < 0:
        raise ValueError("An amount must be a whole number, and not negative")
    caps = {
        partition(by.tenant, tool_scope(tool), "amount", "caller", by.user): cap.per_caller,
        tenant_total(by.tenant, tool): cap.per_tenant,
    }
    return Reservation(
        amount=amount, day=day, caps={name: size for name, size in caps.items() if size}
    )
