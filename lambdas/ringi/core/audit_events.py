"""Audit events. Each is put once, in the transaction that makes the change it records."""

import hmac
import secrets
from datetime import UTC, datetime
from typing import ClassVar, Literal, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Store
from ringi.core.values import canonical_json
from ringi.wire.callers import Caller
from ringi.wire.values import Json, Value

Detail = str | int | bool | None

# The prefix of each day's trail for events that belong to no run, such as a pause.
OPERATIONS = "operations-"

EventType = Literal[
    "run.requested",
    "run.ended",
    "policy.decided",
    "policy.rejudged",
    "policy.published",
    "policy.replayed",
    "call.refused",
    "limit.reached",
    "breaker.opened",
    "approval.requested",
    "approval.voted",
    "approval.confirmed_by_requester",
    "approval.edited",
    "approval.approved",
    "approval.rejected",
    "approval.sent_back",
    "approval.stage_opened",
    "approval.escalated",
    "approval.expiring",
    "approval.expired",
    "approval.withdrawn",
    "approval.stale",
    "approval.erased",
    "deputy.named",
    "deputy.ended",
    "effect.claimed",
    "effect.retried",
    "effect.accepted",
    "effect.done",
    "effect.failed",
    "effect.in_doubt",
    "effect.late_result",
    "effect.contradicted",
    "effect.correction_proposed",
    "effect.corrected",
    "effect.upheld",
    "effect.undone",
    "effect.replayed",
    "effect.conflict",
    "procedure.started",
    "procedure.ended",
    "procedure.needs_operator",
    "procedure.resolved",
    "operator.opened_version",
    "operator.paused",
    "operator.resumed",
    "operator.erased_user",
    "session.erased",
    "slack.linked",
    "slack.unlinked",
]


class Actor(Value):
    user: str
    identity: Literal["verified", "vouched", "asserted", "service"]
    via: str | None = Field(None, exclude_if=lambda via: via is None)
    # The outside agent that acted for the user.
    client: str | None = Field(None, exclude_if=lambda client: client is None)


class Event(Record):
    table: ClassVar = Table.AUDIT
    retention: ClassVar = "audit"

    tenant: str
    # A run's id, or the day for events of no run.
    trail: str
    # Derived from what the event is about, so a step that runs twice cannot record it twice.
    id: str
    type: EventType
    at: float
    # None when Ringi itself acted.
    actor: Actor | None = None
    resource: str
    call_id: str | None = None
    arguments_digest: str | None = None
    detail: dict[str, Detail] = {}

    def key(self) -> Key[Self]:
        return Key(type(self), partition(self.tenant, "audit", self.trail), self.id)


def event_key(tenant: str, trail: str, event_id: str) -> Key[Event]:
    return Key(Event, partition(tenant, "audit", trail), event_id)


def actor_of(caller: Caller | None) -> Actor | None:
    if not caller:
        return None
    return Actor(user=caller.user, identity=caller.identity, via=caller.via, client=caller.client)


def operations_trail(moment: float) -> str:
    return f"{OPERATIONS}{datetime.fromtimestamp(moment, UTC).date()}"


def event_of_no_run(
    kind: EventType, by: Caller, now: float, resource: str, subject: str, **detail: Detail
) -> Event:
    return Event(
        tenant=by.tenant,
        trail=operations_trail(now),
        id=f"{subject}/{kind}",
        type=kind,
        at=now,
        actor=actor_of(by),
        resource=resource,
        detail=detail,
    )


def read_trail(store: Store, tenant: str, trail: str) -> list[Event]:
    events = store.query(Event, partition(tenant, "audit", trail))
    return sorted(events, key=lambda event: (event.at, event.id))


def new_digest_key() -> str:
    """A key for digests of a call's arguments.

    It is stored with the arguments and never in the trail, so a reader of the trail cannot find the
    arguments by guessing.
    """
    return secrets.token_hex(16)


def keyed_digest(key: str, value: Json) -> str:
    return hmac.digest(key.encode(), canonical_json(value).encode(), "sha256").hex()
