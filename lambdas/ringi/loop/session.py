"""A session: the turns that one user has taken with one agent. It holds no conversation text."""

from typing import ClassVar, Self

from ringi.core.storage.records import Key, Listing, Record, Table, partition, position
from ringi.core.values import digest
from ringi.loop.agent_run import AgentRun, Language, session_partition

# Starts the id of a child's session, which is read and erased only through its root.
CHILD_SESSION = "child/"


class Session(Record):
    """Hands out turn numbers, and knows the run that took the latest."""

    table: ClassVar = Table.RUNS
    retention: ClassVar = "audit"

    tenant: str
    user: str
    agent: str
    id: str
    turns: int = 0
    first_turn: int = 1
    latest_run: str | None = None
    # Turn numbers are not reused after an erasure, so an old run never reads a new run's messages.
    erased_turns: int = 0
    # When a person last asked. None for a child's session.
    asked_at: float | None = None
    # The language of its latest run.
    language: Language = "en"

    def key(self) -> Key[Self]:
        return Key(type(self), self.name)

    def listings(self) -> dict[Listing, str]:
        if not self.turns:
            return {unopened_sessions(self.tenant, self.user): position(0, digest(self.name)[:16])}
        if self.asked_at is None or self.erased_turns == self.turns:
            return {}
        return {
            sessions_of(self.tenant, self.user): position(self.asked_at, digest(self.name)[:16])
        }

    @property
    def is_root(self) -> bool:
        return not self.id.startswith(CHILD_SESSION)

    @property
    def name(self) -> str:
        return session_partition(self.tenant, self.user, self.agent, self.id)


def session_of(run: AgentRun) -> Session:
    """A blank record with the key of the run's session."""
    return Session(tenant=run.tenant, user=run.caller.user, agent=run.agent, id=run.session_id)


def sessions_of(tenant: str, user: str) -> Listing:
    return Listing("by_user", partition(tenant, "sessions", user), shards=1)


def unopened_sessions(tenant: str, user: str) -> Listing:
    """Sessions that were stored ahead of a large first turn, which has not been committed."""
    return Listing("by_user", partition(tenant, "unopened", user), shards=1)
