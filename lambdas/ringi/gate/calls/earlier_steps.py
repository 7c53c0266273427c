"""A procedure's list of steps, for the check of a step that must allow for those before it."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from ringi.core.errors import ToolError
from ringi.core.storage.records import Key, Record, Table
from ringi.core.storage.store import Store
from ringi.core.values import digest
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.record import CallRef, StepOf
from ringi.gate.calls.reports import ListedStep


class _ForOneTool(Record):
    """Each tool that the procedure uses has a copy, because it can read only its own partition."""

    table: ClassVar = Table.CALLS
    retention: ClassVar = "conversation"

    # The procedure's call, but with the name of the tool that may read this copy.
    ref: CallRef

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.ref.run_id


class StepList(_ForOneTool):
    steps: tuple[ListedStep, ...] = ()

    def key(self) -> Key[Self]:
        return Key(type(self), self.ref.partition, f"{self.ref.sort}.steps")


class SkippedSteps(_ForOneTool):
    """The numbers of the steps that will not run, among those whose first check is over."""

    known_up_to: int = 0
    numbers: tuple[int, ...] = ()

    def key(self) -> Key[Self]:
        return Key(type(self), self.ref.partition, f"{self.ref.sort}.skipped")


class EarlierSteps:
    """The `call.earlier_steps` of a step's first check. Nothing is read unless the check asks."""

    def __init__(self, store: Store, ref: CallRef, place: StepOf) -> None:
        self._store, self._ref, self._place = store, ref, place
        self._has_given_a_step = False
        # The check asked for a step that may yet turn out to be skipped, so its answer is void.
        self.came_too_soon = False

    def __call__(self, tool: AnyTool) -> list[Any]:
        listed, skipped = self._stored
        steps = {
            number: step
            for number, step in enumerate(listed.steps[: self._place.number - 1], 1)
            if step.tool == tool.name and number not in skipped.numbers
        }
        if max(steps, default=0) > skipped.known_up_to:
            self.came_too_soon = True
            raise ToolError("too_soon", "The earlier steps have not been checked yet.")
        self._has_given_a_step |= bool(steps)
        return [validate(tool, step.arguments).parsed for step in steps.values()]

    def stand_in_version(self) -> str | None:
        """A check that has seen an earlier step may leave its version open."""
        return open_version(self._ref) if self._has_given_a_step else None

    @functools.cached_property
    def _stored(self) -> tuple[StepList, SkippedSteps]:
        procedure = self._ref.but(index=self._place.index)
        listed, skipped = StepList(ref=procedure), SkippedSteps(ref=procedure)
        found = self._store.read([listed.key(), skipped.key()])
        return found.latest(listed), found.latest(skipped)


def open_version(step: CallRef) -> str:
    """The version in the key of a step whose real one is not known until earlier steps have run.

    The approver and the operators need the key before then.
    """
    return f"step.{digest(step.id)[:12]}"
