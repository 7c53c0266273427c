"""What the ledger stores: an entry for each key, and a head for each entity and operation."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from ringi.core.audit_events import Detail, Event, EventType, actor_of, keyed_digest
from ringi.core.excerpts import clipped
from ringi.core.storage.records import DUE, Key, Listing, Record, Table, partition, position
from ringi.core.values import digest
from ringi.definitions.tools.original import Original
from ringi.definitions.tools.tool import Attributes
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.statements import Contradiction, Statement
from ringi.gate.ledger.undo_marks import EarlierReversals, UndoMark
from ringi.gate.limits.amounts import Reservation
from ringi.wire.callers import Caller
from ringi.wire.values import Json, JsonObject, Value

State = Literal["pending", "done", "failed", "in_doubt", "accepted"]
# In the order that an entry passes through them. Read the states' lists in this order, or you may
# miss an entry that settles between two reads.
EVERY_STATE: list[State] = ["pending", "accepted", "in_doubt", "done", "failed"]
SettledBy = Literal["tool", "lookup", "retry", "operator", "service"]

PATIENCE_SECONDS = 3600


class Acceptance(Value):
    """The downstream has taken the request. From then on, the claim is never sent again."""

    reference: str
    at: float
    # When the effect is in doubt, if nothing has settled it.
    until: float


class Entry(Record):
    table: ClassVar = Table.LEDGER
    newest_format: ClassVar = 2

    effect: EffectKey
    state: State
    # How many times this key has been claimed. A new claim can follow only a certain failure.
    claim: int
    # A fencing token that counts dispatches, retries included. Only the latest dispatch may record
    # an outcome.
    fence: int
    retries: int = 0

    tool: str
    agent: str
    # The agents that delegated the work to `agent`. Pausing any of them also stops a retry.
    above: tuple[str, ...] = ()
    caller: Caller
    run_id: str
    call_id: str
    approval_id: str | None
    arguments: JsonObject
    arguments_digest: str
    digest_key: str
    # Kept until it is settled, so that a lookup or a retry sees what the first attempt saw.
    attributes: Attributes = Attributes()
    # The key that the tool sends downstream. Retries of one claim share it. Any other claim or
    # deployment gets a different one.
    idempotency_key: str
    reservation: Reservation | None
    # For a step whose key has an open version: the version that its check returned at its turn.
    began_from: str | None = None

    claimed_at: float
    # Until this time, the Lambda invocation that dispatched the effect may still be running.
    lease_until: float
    # Until this time, a request that it sent may still take effect downstream.
    quiet_at: float
    # When to try next to settle the entry. None if it is settled, or if only an operator can.
    due_at: float | None

    acceptance: Acceptance | None = None
    # A machine's word that it failed, kept until no request of this claim can still land.
    early_failure: Statement | None = None
    contradiction: Contradiction | None = None
    # The runs that wait for this claim. Settling it moves them to `runs_to_wake`.
    waiting_runs: tuple[str, ...] = ()
    runs_to_wake: tuple[str, ...] = ()

    # For an undo: what it reverses. Only the key and the caller are kept once it is settled.
    original: Original | None = None
    # Only the gate sets this.
    undo: UndoMark | None = None
    earlier_reversals: EarlierReversals = ()

    settled_at: float | None = None
    settled_by: SettledBy | None = None
    # The operator or the machine that settled it, or that last corrected it.
    settled_by_user: str | None = None
    settled_reason: str | None = None
    corrections: int = 0
    corrected_at: float | None = None
    # One operator's word that it had the other outcome, which waits for a second operator.
    proposed_correction: Statement | None = None
    # Another call has gone on from this outcome, so it is too late to change it.
    acted_on: bool = False
    result: Json = None
    error: str | None = None
    message: str | None = None

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), self.effect.partition, entry_key(self.effect).sort)

    def format(self) -> int:
        """Release 0.1.0 would free an accepted effect's key as soon as a lookup found nothing."""
        is_under_way = (self.acceptance or self.early_failure) and not self.settled
        has_an_undo = self.undo or self.original
        return 2 if is_under_way or has_an_undo or self.settled_by == "service" else 1

    def listings(self) -> dict[Listing, str]:
        tiebreak = digest(str(self.effect))[:16]
        place = position(self.claimed_at, tiebreak)
        # An index has one place for an entry, and one that is in doubt is before operators anyway.
        apart = self.is_questioned and self.state != "in_doubt"
        shelf = effects_in(self.effect.tenant, "questioned" if apart else self.state)
        lists = {shelf: place, effects_of(self.owner): place}
        due_at = self.claimed_at if self.runs_to_wake else self.due_at
        if due_at is None and self.undo:
            due_at = self.undo.due_at
        return lists if due_at is None else lists | {DUE: position(due_at, tiebreak)}

    def abridged(self) -> Self | None:
        shown = clipped(self.result)
        return None if shown is self.result else self.but(result=shown)

    @property
    def settled(self) -> bool:
        return self.state in ("done", "failed")

    @property
    def owner(self) -> Caller:
        """Whose arguments it holds, and so whose erasure empties it."""
        return self.original.caller if self.original else self.caller

    @property
    def is_erased(self) -> bool:
        return not self.digest_key

    @property
    def is_undone(self) -> bool:
        return bool(self.undo and self.undo.done_at is not None)

    @property
    def is_being_undone(self) -> bool:
        return bool(self.undo and self.undo.done_at is None)

    @property
    def is_questioned(self) -> bool:
        """Whether a machine or an operator has said that the record is wrong."""
        contradicted = self.contradiction and not self.contradiction.dismissed
        return bool(contradicted or self.proposed_correction)

    @property
    def needs_operator(self) -> bool:
        """Whether it is questioned, or Ringi has given up or tried for too long to settle it."""
        if self.is_questioned:
            return True
        overdue = self.due_at is None or self.due_at >= self.quiet_at + PATIENCE_SECONDS
        return self.state == "in_doubt" and (overdue or self.acceptance is not None)

    def emptied(self) -> Self | None:
        """A copy with its content erased, which still stops the effect from being repeated.

        None while the entry is not settled, because settling it needs its arguments.
        """
        if not self.settled:
            return None
        message = "Its details have been erased."
        if contradiction := self.contradiction:
            said = contradiction.statement.but(result=None, message=None)
            contradiction = contradiction.but(statement=said)
        return self.but(
            arguments={},
            result=None,
            message=message,
            digest_key="",
            acceptance=None,
            contradiction=contradiction,
            proposed_correction=None,
        )

    def event(
        self, kind: EventType, now: float, by: Caller | None = None, **detail: Detail
    ) -> Event:
        return Event(
            tenant=self.effect.tenant,
            trail=self.run_id,
            id=f"{self.call_id}/{self.fence}/{kind}",
            type=kind,
            at=now,
            actor=actor_of(by),
            resource=str(self.effect),
            call_id=self.call_id,
            arguments_digest=keyed_digest(self.digest_key, self.arguments),
            detail={"tool": self.tool, "fence": self.fence, **detail},
        )

    def later_event(
        self, kind: EventType, now: float, by: Caller | None = None, **detail: Detail
    ) -> Event:
        """An event of a kind that one dispatch can have more than once."""
        event = self.event(kind, now, by, **detail)
        return event.but(id=f"{self.call_id}/{self.fence}.{self.revision}/{kind}")


class Head(Record):
    """The latest state of one entity and operation.

    Every claim rewrites it conditionally, so two claims cannot commit at once, even if they are for
    different versions.
    """

    table: ClassVar = Table.LEDGER

    entity: str
    # The version in the key of an effect that is not repeatable. An operator raises it to let the
    # effect happen again, and so does the first claim after an undo.
    open_version: int = 1
    # The highest version that was claimed as a further effect. See `series.py`.
    further: int = 0
    # The version claimed last, and the last one done before it.
    latest: str | None = None
    done_before: str | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), self.entity, "head")


def entry_key(effect: EffectKey) -> Key[Entry]:
    return Key(Entry, effect.partition, f"v{effect.version}")


def idempotency_key(deployment_id: str, effect: EffectKey, claim: int) -> str:
    return digest([deployment_id, str(effect), claim])[:32]


def head_of(effect: EffectKey) -> Head:
    return Head(entity=effect.partition)


def effects_in(tenant: str, state: State | Literal["questioned"]) -> Listing:
    return Listing("by_tenant", partition(tenant, "effects", state))


def effects_of(caller: Caller) -> Listing:
    return Listing("by_user", partition(caller.tenant, "effects", caller.user), shards=2)
