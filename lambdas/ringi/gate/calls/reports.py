"""What a tool's Lambda function reports about one call.

A tool may write its reports, but never the call, its grant or its approval.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field

from ringi.core.excerpts import clipped
from ringi.core.storage.records import Key, Record, Table
from ringi.gate.calls.record import CallRecord, CallRef
from ringi.gate.calls.results import Result, Watch
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.values import JsonObject, Value

Phase = Literal["check", "run"]
# Why the ledger asks for a person: an earlier effect stands, or a model has undone the last one.
Repetition = Literal["again", "redo"]


class ListedStep(Value):
    """A step, as a procedure's function listed it."""

    tool: str
    arguments: JsonObject


class Findings(Value):
    """What a call that passed its check would act on, and what an approver should see."""

    effect: EffectKey | None = None
    preview: JsonObject = {}
    # Those whom the check named, by stage. The gate decides which of them count.
    people: Mapping[str, Sequence[str]] = Field(default={}, exclude_if=lambda people: not people)
    # What the check told Cedar rules.
    facts: JsonObject = Field(default={}, exclude_if=lambda facts: not facts)
    repetition: Repetition | None = None
    # For a procedure: its steps, and whether it has passed its second check, just before it starts.
    steps: tuple[ListedStep, ...] | None = None
    confirmed: bool = False

    @property
    def key(self) -> str | None:
        return str(self.effect) if self.effect else None


class Attempt(Value):
    number: int
    phase: Phase
    started_at: float
    # When Lambda will time out the invocation that makes this attempt.
    deadline: float
    probe: bool


class Report(Record):
    table: ClassVar = Table.REPORTS
    retention: ClassVar = "conversation"
    newest_format: ClassVar = 2

    ref: CallRef
    attempts: int = 0
    # Stored before any of the tool's code runs, so the next attempt knows of one that died.
    attempt: Attempt | None = None
    working_ms: int = 0
    findings: Findings | None = None
    # When the tool last declined to start this approved call, because its breaker was open, or
    # any call, because the tenant had published a newer policy.
    held_at: float = 0
    watch: Watch | None = None
    result: Result | None = None

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.ref.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), self.ref.partition, self.ref.sort)

    def format(self) -> int:
        """Release 0.1.0 would grant a repetition without asking anyone."""
        return 2 if self.findings and self.findings.repetition and not self.result else 1

    def abridged(self) -> Self | None:
        if not self.result or (shown := clipped(self.result.value)) is self.result.value:
            return None
        return self.but(result=self.result.but(value=shown))

    def is_held(self, call: CallRecord) -> bool:
        """Whether its approved call waits for the breaker, with its approval not yet used."""
        waits = call.held or self.held_at > call.released_at
        return waits and not (self.result or self.watch or self.attempt or call.refusal)

    def is_outdated(self, call: CallRecord, policy_version: int) -> bool:
        """Whether its call has not begun to use a grant from another version of the policy."""
        is_unused = not (self.result or self.watch or self.attempt or call.refusal)
        return bool(call.grant and call.grant.policy_version != policy_version) and is_unused

    @property
    def own_claim(self) -> Watch | None:
        """The call's own claim in the ledger. It exists once the call has used its grant."""
        return self.watch if self.watch and self.watch.own else None
