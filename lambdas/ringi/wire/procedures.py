"""The steps of a procedure, as a client is shown them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from ringi.wire.callers import Caller
from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject, Value

StepOutcome = Literal[
    "pending",
    "not_run",
    "created",
    "replayed",
    "undone",
    "accepted",
    "in_doubt",
    "conflict",
    "denied",
    "expired",
    "error",
]
ProcedureStatus = Literal["running", "finished", "needs_operator", "resolved"]
StepState = Literal["left", "undone", "unsettled", "not_done", "done_earlier"]


class PlannedStep(Value):
    """A step, as an approver sees it."""

    number: int
    tool: str
    arguments: JsonObject
    key: str | None
    entity: str | None = Field(default=None, description="What it acts on, as the call names it.")
    preview: JsonObject
    summary: Text | None = None
    labels: dict[str, Text] = {}
    units: dict[str, Text] = {}
    undo: str | None = Field(description="The tool that reverses it if a later step fails.")
    undo_arguments: JsonObject | None = None
    skipped: str | None = Field(description="If it will not run: `replayed`, or an error's code.")


class UndoView(Value):
    tool: str
    outcome: Extensible[StepOutcome]
    error: str | None = None
    message: str | None = None
    key: str | None = None


class StepView(Value):
    """What became of a step."""

    number: int
    tool: str
    entity: str | None = None
    key: str | None = None
    outcome: Extensible[StepOutcome]
    error: str | None = None
    message: str | None = None
    undo: UndoView | None = Field(default=None, description="Set once its undo has been tried.")
    left: bool = Field(default=False, description="It is done, and should have been undone.")

    @property
    def has_acted(self) -> bool:
        """Whether this step changed something, or may have."""
        return self.outcome in ("created", "undone", "accepted", "in_doubt")


class StepStateView(Value):
    """A step as the ledger has it now."""

    number: int
    tool: str
    key: str | None
    effect_id: str | None
    state: Extensible[StepState]
    why: str | None = Field(description="For a step that is left: `no_undo`, or its undo's error.")


class ProcedureView(ResponseBody):
    id: str
    run_id: str
    root_run_id: str
    agent: str
    tool: str
    requester: Caller
    status: Extensible[ProcedureStatus]
    reason: str | None = Field(description="Why it needed an operator.")
    steps: list[StepStateView]
    started_at: datetime
    ended_at: datetime | None
    resolved_by: str | None
