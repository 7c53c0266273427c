"""What a run knows of its procedure, and what operators are told of it. Neither holds any text."""

from typing import ClassVar, Self

from ringi.core.audit_events import Detail, Event, EventType, actor_of
from ringi.core.storage.records import Key, Listing, Record, Table, partition, position
from ringi.core.storage.store import Add, Change
from ringi.definitions.procedures import OnFailure
from ringi.gate.limits.amounts import Reservation
from ringi.wire.callers import Caller
from ringi.wire.procedures import ProcedureStatus
from ringi.wire.values import Value


class Cursor(Value):
    """Where a run stands in the procedure that it has begun. Its size does not grow with the steps.

    It is a part of the run, so the condition that lets a call claim its key covers it too.
    """

    # The procedure's own call.
    call_id: str
    tool: str
    index: int
    steps: int
    on_failure: OnFailure

    # The step that is being done, or undone.
    number: int = 1
    undoing: bool = False
    # The id of the only call that may claim a key now.
    open_call: str | None = None
    # The key of the unsettled effect that the procedure is halted on.
    awaits: str | None = None
    # When a breaker first held the open call.
    held_since: float | None = None
    # Why it ended early, if no step's failure says so: an error's code.
    cut_short: str | None = None

    approval_id: str | None = None
    approval_expires_at: float | None = None
    # From this time on, a further step needs a new approval.
    approved_until: float | None = None
    renewals: int = 0
    renewing: bool = False
    # For each tool, the amount that is reserved for the steps which have not begun.
    reserved: dict[str, Reservation] = {}

    def release(self) -> list[Add]:
        return [add for each in self.reserved.values() if each.amount for add in each.release()]


class StepKey(Value):
    tool: str
    call_id: str
    key: str | None
    # An earlier effect had done it, so it is not this procedure's to undo.
    replayed: bool = False
    why_left: str | None = None


class ProcedureRecord(Record):
    """Names the keys of a procedure's steps, so the ledger can say what is left of it.

    It outlives the run's conversation, and any function that ends a run may write it.
    """

    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"

    id: str
    run_id: str
    root_id: str
    agent: str
    tool: str
    requester: Caller
    steps: tuple[StepKey, ...]
    started_at: float

    status: ProcedureStatus = "running"
    reason: str | None = None
    ended_at: float | None = None
    resolved_by: str | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), procedure_key(self.requester.tenant, self.id).partition)

    def listings(self) -> dict[Listing, str]:
        if self.status != "needs_operator":
            return {}
        return {needing_an_operator(self.requester.tenant): position(self.started_at, self.id)}

    def event(
        self, kind: EventType, now: float, by: Caller | None = None, **detail: Detail
    ) -> Event:
        return Event(
            tenant=self.requester.tenant,
            trail=self.run_id,
            id=f"{self.id}/{kind}",
            type=kind,
            at=now,
            actor=actor_of(by),
            resource=f"tool:{self.tool}",
            call_id=self.id,
            detail={"tool": self.tool, **detail},
        )

    def handed_over(self, reason: str, now: float) -> list[Change]:
        """The changes that put it before the operators."""
        record = self.but(status="needs_operator", reason=reason, ended_at=now)
        return [record, self.event("procedure.needs_operator", now, reason=reason)]


def procedure_key(tenant: str, call_id: str) -> Key[ProcedureRecord]:
    return Key(ProcedureRecord, partition(tenant, "procedure", call_id))


def needing_an_operator(tenant: str) -> Listing:
    return Listing("by_tenant", partition(tenant, "procedures", "needs_operator"), shards=1)
