"""What usage stores. No tool's role can read or write any of it.

A run's `Tally` says what the totals already hold of that run. Counting a run commits the difference
from its tally together with the new tally, so counting it again changes nothing.
"""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, Self

from ringi.core.storage.records import Key, Record, Table, partition, position
from ringi.core.values import digest
from ringi.gate.ledger.known_operations import ALL_TENANTS
from ringi.wire.values import Value

USAGE_KIND = "usage"
# A total is the sum of this many items, so that writers who collide can move apart.
LANES = 8
# Stands for every erased user, and for every tool that a model made up.
NOBODY = ""

# By the name of what is counted. A count of zero is left out.
Counts = dict[str, int]
# Users are also totalled by month, or a year of 10,000 users would take millions of items to read.
Series = Literal["agent", "tool", "user", "user-month"]


def summed(many: Iterable[Mapping[str, int]]) -> Counts:
    total: Counts = {}
    for counts in many:
        for name, count in counts.items():
            total[name] = total.get(name, 0) + count
    return {name: count for name, count in total.items() if count}


class Line(Value):
    """What one run adds on one day: either by itself, or through one tool."""

    day: str
    tool: str | None = None
    # Its user has been erased.
    anonymous: bool = False
    counts: Counts


class Tally(Record):
    table: ClassVar = Table.RUNS
    retention: ClassVar = "audit"

    tenant: str
    run_id: str
    # It never changes, so that what is taken back comes out of the items that it went into.
    lane: int
    lines: tuple[Line, ...] = ()

    def key(self) -> Key[Self]:
        return Key(type(self), partition(self.tenant, USAGE_KIND, "tally", self.run_id))


class Total(Record):
    table: ClassVar = Table.RUNS

    tenant: str
    series: Series
    lane: int
    # A day such as 2026-04-01, or a month such as 2026-04.
    period: str
    # A digest of the name, so that an emptied total does not keep an erased user's name in its key.
    slot: str
    name: str
    counts: Counts = {}
    kept_until: float

    def key(self) -> Key[Self]:
        place = totals_partition(self.tenant, self.series, self.lane)
        return Key(type(self), place, f"{self.period}#{self.slot}")

    def fixed_expiry(self) -> float | None:
        return self.kept_until


def totals_partition(tenant: str, series: Series, lane: int) -> str:
    return partition(tenant, USAGE_KIND, series, str(lane))


class ErasedUser(Record):
    """The runs that this user began until then count for nobody."""

    table: ClassVar = Table.RUNS
    retention: ClassVar = "audit"

    tenant: str
    user_digest: str
    at: float = 0

    @classmethod
    def named(cls, tenant: str, user: str) -> Self:
        return cls(tenant=tenant, user_digest=digest(user))

    def key(self) -> Key[Self]:
        return Key(type(self), partition(self.tenant, USAGE_KIND, "erased", self.user_digest))


TENANTS = partition(ALL_TENANTS, USAGE_KIND, "tenants")
RECOUNTS = partition(ALL_TENANTS, USAGE_KIND, "recounts")
BACKFILLS = partition(ALL_TENANTS, USAGE_KIND, "backfills")


class CountedTenant(Record):
    """Lists a tenant that has totals, for whoever runs the deployment."""

    table: ClassVar = Table.RUNS

    tenant: str

    def key(self) -> Key[Self]:
        return Key(type(self), TENANTS, self.tenant)


class Recount(Record):
    """Runs that the reconciler is to count."""

    table: ClassVar = Table.RUNS

    id: str
    tenant: str
    run_ids: tuple[str, ...]
    due_at: float

    def key(self) -> Key[Self]:
        return Key(type(self), RECOUNTS, position(self.due_at, self.id))


class Backfill(Record):
    """How far the reconciler has got in counting a tenant's stored runs. It goes once all are."""

    table: ClassVar = Table.RUNS

    tenant: str
    # A position in the list of the tenant's runs, which is read newest first.
    after: str = ""

    def key(self) -> Key[Self]:
        return Key(type(self), BACKFILLS, self.tenant)
