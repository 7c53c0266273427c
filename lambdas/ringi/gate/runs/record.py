"""A run: one caller's request, for as long as its calls may start.

It holds no conversation text, so tools may read it.
"""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self, TypeVar

from pydantic import ConfigDict, Field

from ringi.core.audit_events import Detail, Event, EventType, actor_of
from ringi.core.storage.records import DUE, Key, Listing, Record, Table, partition, position
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.runs.procedures import Cursor
from ringi.wire.callers import Caller
from ringi.wire.statuses import RunStatus, WaitsFor
from ringi.wire.values import Value

# Each of these statuses has its own index listing, because filtering all runs would be slow.
RARE_STATUSES: tuple[RunStatus, ...] = ("waiting", "stopped", "failed", "cancelled")


# The root run's item holds a `Share` for each descendant. This many fit, even if all of their
# approvals are pending.
MAX_RUNS_BELOW = 24
# Step Functions cuts an execution off after a year. A run ends by itself a day before that.
LONGEST_RUN_SECONDS = 364 * 86_400


class Ancestor(Value):
    id: str
    agent: str
    created_at: float


class Share(Value):
    """A summary of a delegated run, which each of its ancestors stores."""

    model_config = ConfigDict(extra="allow")

    approvals: tuple[str, ...]
    # Set only for a run that a delegate delegated to.
    parent_id: str | None = Field(default=None, exclude_if=lambda run_id: run_id is None)
    held: bool = False
    halted: bool = Field(default=False, exclude_if=lambda flag: not flag)
    failed_tools: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    ended: bool


class PlannedEnd(Value):
    """How a run will end, once all of its descendants have ended."""

    status: RunStatus
    reason: str
    detail: str | None
    by: Caller | None
    # A procedure that has begun, in this run or below it, first deals with its finished steps.
    winds_down: bool = Field(default=False, exclude_if=lambda flag: not flag)


class Run(Record):
    """What the gate needs of a run. A client of the gate adds its own state in a subclass.

    Both are stored in one item, so that one condition guards both. When the gate rewrites the
    item, it keeps the fields that it does not know.
    """

    model_config = ConfigDict(extra="allow")
    table: ClassVar = Table.RUNS
    retention: ClassVar = "audit"
    newest_format: ClassVar = 2

    id: str
    root_id: str
    # The agent whose policy applies.
    agent: str
    caller: Caller
    execution: str
    created_at: float
    # A call that may change or send something gets a grant only through an approval.
    withholds_writes: bool = Field(default=False, exclude_if=lambda flag: not flag)
    # The caller's place in a distributed trace, if it gave one.
    traceparent: str | None = Field(default=None, exclude_if=lambda given: given is None)

    status: RunStatus = "running"
    reason: str | None = None
    # What an operator should fix, after a failure.
    detail: str | None = None
    ended_at: float | None = None
    # Who cancelled it, unless its requester did.
    cancelled_by: str | None = Field(default=None, exclude_if=lambda user: user is None)
    # The tools that broke down in it. The run may succeed all the same.
    failed_tools: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    # When the reconciler should check the run, if it has made no progress by then.
    due_at: float
    # It has ended, and its execution may still be waiting. It stays due until that has been woken.
    owes_a_wake: bool = Field(default=False, exclude_if=lambda flag: not flag)

    # The step whose calls may still start. Once it is closed, a late delivery does nothing.
    open_step: int | None = None
    working_ms: int = 0
    approvals: tuple[str, ...] = ()
    # While a call waits for its breaker, or a procedure is halted: when the gate looks again.
    held_until: float | None = None
    # For a toolbox's slow read: its request began the first attempt, and left it running. Until
    # this time, the state machine's retries do not mean that the attempt has died.
    first_attempt_until: float | None = None
    # Set from a procedure's first step until it has its result.
    procedure: Cursor | None = Field(default=None, exclude_if=lambda cursor: cursor is None)
    # How many steps its procedures have listed in all.
    procedure_steps: int = Field(default=0, exclude_if=lambda count: not count)

    # A run waits while any descendant waits, and ends only after all of them have ended.
    # `ancestors` has the root first. `below` has every descendant, by id.
    ancestors: tuple[Ancestor, ...] = ()
    below: Mapping[str, Share] = {}
    leaving: PlannedEnd | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), run_key(self.tenant, self.id).partition)

    def format(self) -> int:
        """Release 0.1.0 would carry on with the run, and let its writes through."""
        return 2 if self.withholds_writes and not self.ended else 1

    def withholds(self, tool: AnyTool | None) -> bool:
        """Whether a call of this tool must be refused unless a person has approved it."""
        return self.withholds_writes and (tool is None or tool.may_act)

    def listings(self) -> dict[Listing, str]:
        place = position(self.created_at, self.id)
        lists = {runs_of_tenant(self.tenant): place, runs_of_user(self.caller): place}
        if self.status in RARE_STATUSES and not self.ancestors:
            lists[runs_in(self.tenant, self.status)] = place
        elif self.all_failed_tools and not self.ancestors:
            # An index has one place for a run, so a search for failed tools reads both kinds.
            lists[runs_in(self.tenant, "failed_tool")] = place
        is_due = not self.ended or self.owes_a_wake
        return lists | {DUE: position(self.due_at, self.id)} if is_due else lists

    @property
    def tenant(self) -> str:
        return self.caller.tenant

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    @property
    def open_below(self) -> list[str]:
        return [run_id for run_id, share in self.below.items() if not share.ended]

    @property
    def all_approvals(self) -> list[str]:
        return [*self.approvals, *(each for s in self.below.values() for each in s.approvals)]

    @property
    def all_failed_tools(self) -> list[str]:
        below = (name for share in self.below.values() for name in share.failed_tools)
        return sorted({*self.failed_tools, *below})

    @property
    def waits_for(self) -> WaitsFor | None:
        if self.status != "waiting":
            return None
        return "approval" if self.all_approvals else "step" if self.halted else "service"

    @property
    def halted(self) -> bool:
        """Whether a procedure, its own or one below it, waits for an effect to be settled."""
        own = bool(self.procedure and self.procedure.awaits)
        return own or any(share.halted for share in self.below.values())

    @property
    def requested_at(self) -> float:
        """When a person asked for the work that this run is a part of."""
        return self.ancestors[0].created_at if self.ancestors else self.created_at

    @property
    def must_end_at(self) -> float:
        return self.requested_at + LONGEST_RUN_SECONDS

    @property
    def line_of_agents(self) -> list[str]:
        """Its ancestors' agents and its own.

        A pause or a cap on any of them applies to this run.
        """
        return [*(ancestor.agent for ancestor in self.ancestors), self.agent]

    @property
    def reference(self) -> str:
        """The id that the state machine carries. It includes the tenant, which every key needs."""
        return f"{self.tenant}/{self.id}"

    def share(self, before: Share | None) -> Share:
        """The up-to-date summary of this run, for its ancestors to store."""
        known = before or Share(approvals=(), ended=False)
        return known.but(
            approvals=self.approvals,
            parent_id=self.ancestors[-1].id if self.ancestors[1:] else None,
            held=self.held_until is not None,
            halted=bool(self.procedure and self.procedure.awaits),
            failed_tools=self.failed_tools,
            ended=self.ended,
        )

    def event(
        self,
        kind: EventType,
        now: float,
        by: Caller | None = None,
        subject: str = "run",
        **detail: Detail,
    ) -> Event:
        return Event(
            tenant=self.tenant,
            trail=self.id,
            id=f"{subject}/{kind}",
            type=kind,
            at=now,
            actor=actor_of(by),
            resource=f"agent:{self.agent}",
            detail=detail,
        )


AnyRun = TypeVar("AnyRun", bound=Run)


def run_key(tenant: str, run_id: str) -> Key[Run]:
    return Key(Run, partition(tenant, "run", run_id))


def referenced_run(reference: str) -> Key[Run]:
    tenant, _, run_id = reference.partition("/")
    return run_key(tenant, run_id)


def runs_of_tenant(tenant: str) -> Listing:
    return Listing("by_tenant", partition(tenant, "runs"))


def runs_in(tenant: str, status: RunStatus | Literal["failed_tool"]) -> Listing:
    return Listing("by_status", partition(tenant, "runs", status), shards=2)


def runs_of_user(caller: Caller) -> Listing:
    return Listing("by_user", partition(caller.tenant, "runs", caller.user), shards=2)
