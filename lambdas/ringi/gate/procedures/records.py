"""What the gate stores of a procedure, which no tool can read, and where its calls are."""

from collections.abc import Sequence
from typing import ClassVar, Self

from ringi.core.storage.records import Key, Record, Table
from ringi.core.storage.store import Store
from ringi.definitions.procedures import OnFailure
from ringi.gate.calls.procedure_indexes import step_ref
from ringi.gate.calls.proposal import proposals_of
from ringi.gate.calls.record import CallRecord, CallRef, call_key
from ringi.gate.calls.reports import Findings
from ringi.gate.calls.results import Result
from ringi.gate.requirements import Requirement
from ringi.gate.rulings import Ruling
from ringi.wire.values import JsonObject

# The calls that a procedure makes belong to the same step of the run as its own call. They take
# their indexes from a block of their own, so that each has its own id.
_UNDOS, _RENEWALS = 500, 800


def undo_ref(procedure: CallRef, number: int, tool: str) -> CallRef:
    return step_ref(procedure, _UNDOS + number, tool)


def renewal_ref(procedure: CallRef, count: int) -> CallRef:
    """The call that asks for a new approval of the steps that remain."""
    return step_ref(procedure, _RENEWALS + count, procedure.tool)


class _OfProcedure(Record):
    """It shares the partition of the run's proposals, and so is renewed and erased with them."""

    table: ClassVar = Table.CALLS
    retention: ClassVar = "conversation"

    procedure: CallRef

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.procedure.run_id


class Plan(_OfProcedure):
    """What a procedure's steps add to its approval, once all of them have been checked."""

    on_failure: OnFailure
    # Its preview lists the steps, so the approval's digest covers them.
    findings: Findings
    required: Requirement | None
    # What they add if the procedure has a route of its own, which stands in for `approvers`.
    beside_a_route: Requirement | None = None
    # The version of the tenant's published policy under which the steps were judged.
    policy_version: int = 0

    def key(self) -> Key[Self]:
        key = plan_key(self.procedure)
        return Key(type(self), key.partition, key.sort)


class StepRecord(_OfProcedure):
    """One step. Each has its own item, so that taking a step reads none of the others."""

    number: int
    tool: str
    entity: str
    findings: Findings
    # What the policy asked for when the step was planned, for itself and for its undo. Their
    # stages have no people yet.
    required: Requirement | None = None
    # The policy's decision once the step had been checked.
    ruling: Ruling | None = None
    undo: str | None = None
    undo_arguments: JsonObject | None = None
    undo_required: Requirement | None = None

    granted: bool = False
    # Set once its outcome is certain. A step that its first check decided has one from the start.
    result: Result | None = None
    undo_begun: bool = False
    undo_result: Result | None = None

    def key(self) -> Key[Self]:
        key = step_key(self.procedure, self.number)
        return Key(type(self), key.partition, key.sort)

    @property
    def ref(self) -> CallRef:
        return step_ref(self.procedure, self.number, self.tool)

    @property
    def undo_ref(self) -> CallRef:
        assert self.undo
        return undo_ref(self.procedure, self.number, self.undo)

    @property
    def effect_key(self) -> str | None:
        return self.findings.key or (self.result.key if self.result else None)


def plan_key(procedure: CallRef) -> Key[Plan]:
    return Key(Plan, proposals_of(procedure.tenant, procedure.run_id), f"{procedure.sort}.plan")


def step_key(procedure: CallRef, number: int) -> Key[StepRecord]:
    name = proposals_of(procedure.tenant, procedure.run_id)
    return Key(StepRecord, name, f"{procedure.sort}.{number:03d}")


def read_steps(store: Store, procedure: CallRef, count: int) -> list[StepRecord]:
    keys = [step_key(procedure, number) for number in range(1, count + 1)]
    return store.existing(keys)


def step_refs(call: CallRecord) -> list[CallRef]:
    return [step_ref(call.ref, n, each.tool) for n, each in enumerate(call.step_tools, 1)]


def calls_made_by(store: Store, procedures: Sequence[CallRef]) -> list[CallRef]:
    """Every call that these procedures may have made: their steps, and the undos of those."""
    found = store.read(map(call_key, procedures)) if procedures else None
    calls = [call for ref in procedures if found and (call := found.get(call_key(ref)))]
    undos = [
        undo_ref(call.ref, number, each.undo)
        for call in calls
        for number, each in enumerate(call.step_tools, 1)
        if each.undo
    ]
    return [*(ref for call in calls for ref in step_refs(call)), *undos]
