"""A proposed call and its grant. A tool can read its own calls, and write none."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field

from ringi.core.audit_events import Detail, Event, EventType, actor_of, keyed_digest
from ringi.core.storage.records import Key, Record, Table, partition, tool_scope
from ringi.core.trace_context import TraceContext
from ringi.core.values import digest
from ringi.definitions.tools.tool import Attributes, Call, Progress, unheard
from ringi.gate.calls.results import Result
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.undo_marks import EarlierReversals, Undoing
from ringi.gate.limits.amounts import Reservation
from ringi.gate.rulings import Ruling
from ringi.wire.callers import Caller
from ringi.wire.text import Text
from ringi.wire.values import JsonObject, Value

# How long a grant outlives its approval's expiry. An approved call may have to queue behind the
# other writes of its step.
GRANT_SECONDS = 3600


class CallRef(Value):
    """Identifies a call. The state machine and a tool's Lambda event carry only this."""

    tenant: str
    run_id: str
    tool: str
    step: int
    index: int

    @property
    def id(self) -> str:
        return f"{self.run_id}-{self.step}-{self.index}"

    @property
    def partition(self) -> str:
        return partition(self.tenant, tool_scope(self.tool), self.run_id)

    @property
    def sort(self) -> str:
        return f"{self.step:03d}-{self.index:03d}"


class Grant(Value):
    """Permission to run a call once."""

    use_by: float | None = None
    # For a write: the version of its key, pinned when the call was checked.
    version: str | None = None
    approval_id: str | None = None
    approved_digest: str | None = None
    edited: bool = False
    # What its approvers wrote, which the requester hears with the call's result.
    comment: str | None = None
    # The tool's own sentence about the call, with which the requester is told that it ran.
    summary: Text | None = Field(default=None, exclude_if=lambda words: words is None)
    # For a procedure's step: its part of the amount that the procedure has already reserved.
    reserved: Reservation | None = None
    # The facts that the policy read. The call runs only if its check still gives the same.
    facts: JsonObject = Field(default={}, exclude_if=lambda facts: not facts)
    # The tenant's version under which the gate judged it. Under any other, it is judged again.
    policy_version: int = Field(default=0, exclude_if=lambda version: not version)

    def rests_on(self, facts: JsonObject) -> bool:
        """Whether each fact that the policy read still has the same value."""
        return all(facts.get(name) == fact for name, fact in self.facts.items())


class StepOf(Value):
    """Where a call stands in a procedure. `index` is that of the procedure's own call."""

    index: int
    number: int
    is_undo: bool = False


class StepTools(Value):
    tool: str
    undo: str | None


class CallRecord(Record):
    table: ClassVar = Table.CALLS
    retention: ClassVar = "conversation"
    newest_format: ClassVar = 2

    ref: CallRef
    # Set on a copy of the call that holds an approver's edit. A draft is checked, but never run.
    draft: str = ""
    agent: str
    caller: Caller
    arguments: JsonObject
    digest_key: str
    attributes: Attributes = Attributes()
    trace: TraceContext | None = Field(default=None, exclude_if=lambda trace: trace is None)
    undoing: Undoing | None = None
    earlier_reversals: EarlierReversals = ()
    # The effects that earlier calls of the same step are to undo.
    undone_first: tuple[EffectKey, ...] = ()
    # The latest decision that the audit trail has for it.
    ruling: Ruling | None = None
    grant: Grant | None = None
    # Set once the gate has refused the call for good.
    refusal: Result | None = None
    # The call is approved, but the gate holds it until its tool's circuit breaker closes.
    held: bool = False
    # The report's `held_at` when the gate last released the call. A later `held_at` means that the
    # tool has handed the call back again.
    released_at: float = 0

    step_of: StepOf | None = None
    # These three are for a procedure's own call. The gate, and no tool, works out its result.
    step_tools: tuple[StepTools, ...] = ()
    begun: bool = False
    result: Result | None = None

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.ref.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), self.ref.partition, call_key(self.ref, self.draft).sort)

    def format(self) -> int:
        """Release 0.1.0 would run an undo as an ordinary call, and never mark its original."""
        return 2 if self.undoing else 1

    @property
    def traceparent(self) -> str:
        return self.trace.traceparent_for(self.ref.id) if self.trace else ""

    @property
    def undone_by_now(self) -> tuple[EffectKey, ...]:
        """The `undone_first` of the call that follows this one."""
        own = self.undoing.key.undone_key if self.undoing and self.undoing.original else None
        return (*self.undone_first, own) if own else self.undone_first

    def context(self, progress: Progress = unheard) -> Call:
        return Call(
            caller=self.caller,
            run_id=self.ref.run_id,
            progress=progress,
            traceparent=self.traceparent,
            original=self.undoing.original if self.undoing else None,
            **self.attributes.model_dump(),
        )

    def event(
        self, kind: EventType, now: float, resource: str | None = None, **detail: Detail
    ) -> Event:
        return Event(
            tenant=self.ref.tenant,
            trail=self.ref.run_id,
            id=f"{self.ref.id}/{kind}",
            type=kind,
            at=now,
            actor=actor_of(self.caller),
            resource=resource or f"tool:{self.ref.tool}",
            call_id=self.ref.id,
            arguments_digest=keyed_digest(self.digest_key, self.arguments),
            detail={"tool": self.ref.tool, **detail},
        )

    def rejudged(
        self, ruling: Ruling | None, moment: Literal["checked", "final"], now: float
    ) -> list[Event]:
        """The event for a later decision, unless the trail already says the same."""
        if not (ruling and self.ruling) or ruling == self.ruling:
            return []
        event = self.event("policy.rejudged", now, None, **ruling.detail)
        under = f"-{ruling.policy_version}" if ruling.policy_version else ""
        return [event.but(id=f"{event.id}/{moment}{under}")]


def call_key(ref: CallRef, draft: str = "") -> Key[CallRecord]:
    return Key(CallRecord, ref.partition, f"{ref.sort}{draft}")


def call_digest(tool: str, arguments: JsonObject, key: str | None, preview: JsonObject) -> str:
    """The digest of an exact call. An approval is valid only for the call with this digest."""
    return digest({"tool": tool, "arguments": arguments, "key": key, "preview": preview})
