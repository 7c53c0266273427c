"""An operator's pause of one tool or agent, within their tenant.

No write may claim its key once a pause has been confirmed. If every claim's transaction checked the
pause itself, DynamoDB would cancel those that overlap, and could shut the operator out too. So each
claim checks one of the pause's many fences, and pausing moves all of them.
"""

import zlib
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Found, Store, Unchanged, retry_lost_races, unchanged

Pausable = Literal["agent", "tool"]

FENCES = 32


class Fenced(Record):
    """A record that every claim depends on, and checks through one of its fences."""

    table: ClassVar = Table.PAUSES

    def fences(self) -> list["Fence"]:
        return [self._fence(number) for number in range(FENCES)]

    def fence_for(self, call_id: str) -> "Fence":
        return self._fence(zlib.crc32(call_id.encode()) % FENCES)

    def _fence(self, number: int) -> "Fence":
        return Fence(name=f"{self.key().partition}#fence{number}")

    def with_its_fence(self, store: Store, found: Found, call_id: str) -> tuple[Self, "Fence"]:
        """Both as they were read. The record is never older than the fence."""
        record, fence = found.latest(self), found.latest(self.fence_for(call_id))
        # A batch read is not one snapshot, so it may have the fence from after a change, and the
        # record from before it.
        return store.latest(self) if fence.moved_for > record.revision else record, fence


class Pause(Fenced):
    tenant: str
    kind: Pausable
    name: str
    paused: bool = False
    by: str | None = None
    at: float | None = None
    reason: str | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), partition(self.tenant, "pause", self.kind, self.name))


class Fence(Record):
    table: ClassVar = Table.PAUSES

    name: str
    # The revision of the record that last moved this fence.
    moved_for: int = 0

    def key(self) -> Key[Self]:
        return Key(type(self), self.name)


def pause_keys(pauses: Sequence[Fenced], call_id: str) -> list[Key[Record]]:
    """What to read for `unless_paused`."""
    return [each.key() for pause in pauses for each in (pause, pause.fence_for(call_id))]


def unless_paused(
    store: Store, found: Found, pauses: Sequence[Pause], call_id: str
) -> list[Unchanged] | None:
    """Conditions that fail if one of these is paused before the commit, or None if one is now."""
    conditions = []
    for blank in pauses:
        pause, fence = blank.with_its_fence(store, found, call_id)
        if pause.paused:
            return None
        conditions.append(unchanged(fence))
    return conditions


@retry_lost_races
def move_fences(store: Store, pause: Fenced) -> None:
    """One at a time, because a transaction would need a moment when no claim holds any of them."""
    found = store.read(blank.key() for blank in pause.fences())
    for fence in map(found.latest, pause.fences()):
        if fence.moved_for != pause.revision:
            store.commit([fence.but(moved_for=pause.revision)])


def agent_pause(tenant: str, agent: str) -> Pause:
    return Pause(tenant=tenant, kind="agent", name=agent)


def tool_pause(tenant: str, tool: str) -> Pause:
    return Pause(tenant=tenant, kind="tool", name=tool)
