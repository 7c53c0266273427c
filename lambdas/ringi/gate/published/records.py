"""A tenant's published versions, and the small record that says which of them is in force.

No write may claim its key under an older version once a newer one has been confirmed. As with a
pause, each claim checks one of many fences, and publishing moves all of them.
"""

from typing import ClassVar, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Found, Store, Unchanged, unchanged
from ringi.gate.calls.record import CallRef
from ringi.gate.limits.pauses import Fenced

# The kind of every partition here. Of the tools, only the one that publishes can write it.
POLICY_KIND = "policy"


class InForce(Fenced):
    """It holds no text, so that any step can add it to a read that it makes anyway."""

    tenant: str
    # 0 until the tenant first publishes.
    version: int = 0
    # None if that version has no rules.
    digest: str | None = None
    # The digest of that version's `footing`. Two versions of one text can differ in it.
    footing_digest: str | None = None
    # Those that its rules name.
    groups: tuple[str, ...] = ()

    def key(self) -> Key[Self]:
        return Key(type(self), partition(self.tenant, POLICY_KIND, "current"))


class PublishedVersion(Record):
    """It is stored once, and never changes or expires. A rollback stores a copy as a new one."""

    table: ClassVar = Table.APPROVALS

    tenant: str
    number: int
    text: str = ""
    digest: str | None = None
    # What its rules could read of each tool when it was published, as `Footing` describes.
    footing: dict[str, dict[str, list[str]]] = Field(default_factory=dict)
    # For a rollback: the version whose text this is.
    restores: int | None = None
    published_at: float = 0
    # The run that has its approval, and the idempotency key of that run's write.
    run_id: str = ""
    claim: str = ""

    def key(self) -> Key[Self]:
        name = partition(self.tenant, POLICY_KIND, "versions")
        return Key(type(self), name, f"{self.number:08d}")

    @property
    def approval_id(self) -> str | None:
        """A toolbox's run has one call, in its first step."""
        call = CallRef(tenant=self.tenant, run_id=self.run_id, tool="", step=1, index=0)
        return call.id if self.run_id else None

    @property
    def is_lost(self) -> bool:
        """Whether only its digest is known, as after one table was restored without the other."""
        return bool(self.digest and not self.text)


def read_version(store: Store, tenant: str, number: int) -> PublishedVersion | None:
    """Version 0 is the empty set with which every tenant begins."""
    blank = PublishedVersion(tenant=tenant, number=number)
    return store.get(blank.key()) if number else blank


def unless_replaced(
    store: Store, found: Found, tenant: str, version: int, call_id: str
) -> Unchanged | None:
    """A condition that fails if `version` is replaced before the commit, or None if it has been."""
    in_force, fence = InForce(tenant=tenant).with_its_fence(store, found, call_id)
    return unchanged(fence) if in_force.version == version else None
