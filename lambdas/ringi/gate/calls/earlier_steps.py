"""A procedure's list of steps, for the check of a step that must allow for those before it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from ringi.core.storage.records import Key, Record, Table
from ringi.core.storage.store import Store
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.record import CallRef, StepOf
from ringi.gate.calls.reports import ListedStep


class StepList(Record):
    """Each tool that the procedure uses has a copy, because it can read only its own partition."""

    table: ClassVar = Table.CALLS
    retention: ClassVar = "conversation"

    # The procedure's call, but with the name of the tool that may read this copy.
    ref: CallRef
    steps: tuple[ListedStep, ...] = ()

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.ref.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), self.ref.partition, f"{self.ref.sort}.steps")


def earlier_steps(store: Store, ref: CallRef, place: StepOf) -> Callable[[AnyTool], list[Any]]:
    """The `call.earlier_steps` of a step's first check. The list is read only if the check asks."""

    @functools.cache
    def before() -> Sequence[ListedStep]:
        return store.latest(StepList(ref=ref.but(index=place.index))).steps[: place.number - 1]

    return lambda tool: [
        validate(tool, s.arguments).parsed for s in before() if s.tool == tool.name
    ]
