"""The effects that an approval would follow or undo.

They are read from the ledger each time, so an approval holds no copy that an erasure would miss.
"""

from ringi.core.identity import is_operator, same_person
from ringi.entrypoints.api.common import moment
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.series import MAX_SERIES
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller
from ringi.wire.effects import EarlierEffect

MOST_SHOWN = 200


def earlier_effects(
    deployment: CallServices, reader: Caller, approval: Approval
) -> list[EarlierEffect]:
    """Oldest first. For an undo, the one effect that it reverses."""
    keys = [entry_key(each).abridged() for each in _earlier_keys(deployment, approval)]
    found = map(deployment.store.read(keys).get, keys) if keys else ()
    return [_view(reader, approval, entry) for entry in found if entry and entry.state == "done"]


def _earlier_keys(deployment: CallServices, approval: Approval) -> list[EffectKey]:
    if approval.effect and approval.effect.undone_key:
        return [approval.effect.undone_key]
    if not approval.repetition:
        return []
    steps = approval.current.preview.get("steps", []) if approval.is_procedure else []
    own = [approval.effect, *(EffectKey.parse(s["key"]) for s in steps if s["key"])]
    further = [key for key in own if key and _is_further(deployment, key)]
    # A procedure's steps share the room, and each shows its latest effects.
    each = min(MAX_SERIES, MOST_SHOWN // max(1, len(further)))
    return [
        key.but(version=str(number))
        for key in further
        for number in range(max(1, int(key.version) - each), int(key.version))
    ]


def _is_further(deployment: CallServices, key: EffectKey) -> bool:
    tool = deployment.catalog.tool_of(key.operation)
    is_once_only = bool(tool and tool.effect and not tool.effect.repeatable)
    return is_once_only and key.version.isdecimal() and int(key.version) > 1


def _view(reader: Caller, approval: Approval, entry: Entry) -> EarlierEffect:
    # Approvers need every amount. Merely asking must not show one user what another has done.
    is_only_asking = same_person(reader, approval.requester) and not is_operator(reader)
    may_read = same_person(reader, entry.caller) or not is_only_asking
    return EarlierEffect(
        key=str(entry.effect),
        tool=entry.tool,
        done_at=moment(entry.settled_at or entry.claimed_at),
        undone=entry.is_undone,
        user=entry.caller.user if may_read else None,
        arguments=entry.arguments if may_read and not entry.is_erased else None,
    )
