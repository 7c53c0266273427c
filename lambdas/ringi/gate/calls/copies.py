"""An operator's undo of someone else's effect holds a copy of that user's arguments and result.

The copy is in the operator's run, where the user's erasure would not look. So a pointer to it is
stored in the same commit.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

from ringi.core.identity import same_person
from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.values import digest
from ringi.gate.calls.record import CallRef
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.undo_marks import Undoing
from ringi.wire.callers import Caller


class Copy(Record):
    """It holds no text, and lasts as long as the call's approval."""

    table: ClassVar = Table.CALLS
    retention: ClassVar = "audit"

    name: str
    call: CallRef
    original: EffectKey
    # Ringi made the whole run from the original. Otherwise the run is the operator's own, and only
    # the call's `undoing` is a copy.
    whole_run: bool

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.call.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, self.call.id)


def copies_of(user: Caller) -> str:
    return partition(user.tenant, "copies", digest(user.user))


def copies_in(call: CallRef, caller: Caller, undoing: Undoing | None) -> list[Copy]:
    """What to commit with a call of `caller`. Their own effects are erased with their own runs."""
    if not (undoing and (original := undoing.original) and (key := undoing.key.undone_key)):
        return []
    if same_person(original.caller, caller):
        return []
    name = copies_of(original.caller)
    return [Copy(name=name, call=call, original=key, whole_run=not undoing.direct)]
