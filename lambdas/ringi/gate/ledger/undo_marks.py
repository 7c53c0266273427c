"""What the gate stores about an undo, on the undo's call and on the original's entry.

A tool's role reaches only its own operation's entries. So the gate tells the reversing tool about
the original, and tells the original's tool about the undo.
"""

from typing import Annotated

from pydantic import Field

from ringi.definitions.tools.original import Original
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.values import Value

# The idempotency keys of the reversing tool's effects that were already done when a call was
# proposed. None of them can have reversed that call's effect, whatever the clocks say.
EarlierReversals = Annotated[tuple[str, ...], Field(exclude_if=lambda keys: not keys)]


class Undoing(Value):
    """On a call of a reversing tool: the effect that it undoes."""

    # The undo's own key, from which the original's follows.
    key: EffectKey
    # None if the call may not count as the undo. It then only must not repeat that undo.
    original: Original | None
    original_claimed_at: float
    original_call_id: str = ""
    earlier_reversals: EarlierReversals = ()
    # A model or an outside agent called the reversing tool, and nobody asked for an undo by name.
    direct: bool = False


class GrantedCall(Value):
    run_id: str
    tool: str
    step: int
    index: int


class UndoMark(Value):
    """On the original's entry, from before an undo is granted until that undo has failed."""

    key: EffectKey
    direct: bool
    # The calls that may still claim `key`.
    calls: tuple[GrantedCall, ...] = ()
    # When the reconciler looks at the undo again. None once it is done.
    due_at: float | None = None
    done_at: float | None = None
