"""What the states of the state machine pass to each other: ids, and never transcripts.

A running execution keeps its payloads, and the definition that it started with, across an
upgrade. So a field may be added with a default, but never renamed or removed. The requests to a
tool's function, in `ringi.gate.calls.tool_requests`, follow the same rule.
"""

from datetime import datetime
from typing import Literal

from pydantic import Field

from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Phase
from ringi.wire.values import Json, Value


class ConverseEvent(Value):
    agent: str
    execution: str
    started: datetime
    # Whether `state` is the execution's own input, or else what an earlier step returned.
    first: bool
    state: Json
    # The error that a step ended with, once its retries ran out.
    failure: str | None = None


class Position(Value):
    """A step of a run. Every payload that the run goes on from has these fields."""

    run: str
    step: int
    # Set on calls that the gate hands out for a procedure. The next gate step gets it back.
    receipt: str | None = None


class GateEvent(Position):
    # Whether the execution's definition can take a procedure through its steps.
    procedures: bool = False
    # With a task token, the function only stores it, so that a decision can wake the run.
    token: str | None = Field(None, repr=False)


class ToolItem(Value):
    """A call that the state machine turns into a request to a tool's function."""

    call: CallRef
    phase: Phase


class ChildItem(Value):
    """A call for which the state machine starts the execution of a delegate's run."""

    call: CallRef
    child: str


class AfterCalls(Position):
    """What a later model step reads of its state: the calls that the machine last delivered."""

    calls: list[ChildItem | ToolItem] = []


class ProposedCalls(Position):
    next: Literal["calls"] = "calls"
    calls: list[ChildItem | ToolItem]
    # Whether the gate has to see these calls once they are checked.
    gated: bool


class GrantedCalls(Position):
    # "converse" when the gate granted nothing, and "checks" for the checks of a procedure's steps.
    next: Literal["calls", "checks", "converse"]
    calls: list[ToolItem]
    # Whether the state machine comes back to the gate after these calls.
    gated: bool = False


class Wait(Position):
    next: Literal["wait"] = "wait"
    seconds: int


class RunOutput(Value):
    run_id: str
    status: str
    reason: str | None


class WriteOutcome(Value):
    call_id: str
    tool: str
    outcome: str
    error: str | None


class AnswerOutput(RunOutput):
    """For an execution that was started by hand."""

    session_id: str | None
    answer: str | None
    reference: str | None = None
    # None once the run's text has been erased.
    writes: list[WriteOutcome] | None = None
    more_writes: bool = False


class TypedAnswerOutput(AnswerOutput):
    """For an execution that was started by hand, of an agent that declares its answer's type."""

    output: Json
    notice: str | None


class End(Value):
    next: Literal["end"] = "end"
    output: TypedAnswerOutput | AnswerOutput | RunOutput


class Fail(Value):
    next: Literal["fail"] = "fail"
    error: str | None
    cause: str


ConverseResult = ProposedCalls | End | Fail
GateResult = GrantedCalls | Wait
