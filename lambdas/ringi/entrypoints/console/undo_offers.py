"""What a page says about the undo of each effect that it shows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.services import CallServices
from ringi.operations.undos import may_undo
from ringi.wire.callers import Caller


@dataclass(frozen=True)
class UndoOffer:
    effect_id: str
    state: Literal["undoable", "being_undone", "undone"]


def undo_offers(
    deployment: CallServices, reader: Caller, keys: Iterable[str | None]
) -> dict[str, UndoOffer]:
    """By key, for the effects that the reader may undo or that have an undo."""

    def has_an_undo(key: EffectKey) -> bool:
        tool = deployment.catalog.tool_of(key.operation)
        return bool(tool and tool.undo and not key.undone_key)

    effects = filter(None, (EffectKey.parse(key) for key in set(keys) if key))
    wanted = [entry_key(effect).abridged() for effect in effects if has_an_undo(effect)]
    entries = deployment.store.existing(wanted)
    offers = {str(entry.effect): _offer(entry) for entry in entries if may_undo(reader, entry)}
    return {key: offer for key, offer in offers.items() if offer}


def _offer(entry: Entry) -> UndoOffer | None:
    if entry.undo:
        return UndoOffer(entry.effect.id, "undone" if entry.is_undone else "being_undone")
    is_possible = entry.state == "done" and not entry.is_erased
    return UndoOffer(entry.effect.id, "undoable") if is_possible else None
