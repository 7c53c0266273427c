"""The gate's part in an undo. It alone reads and writes the entries of both operations.

An undo is an ordinary call of the reversing tool, with an `Undoing` on its record:

1. `undo_of` or `direct_undo` builds that from the original's entry, when the call is proposed.
2. `announce_undo` marks the original as being undone, before the call gets its grant.
3. `follow_undo` marks it as undone once the undo is done, or takes the mark away if it failed.

Only step 2 lets the gate believe the reversing tool's entry, so that tool cannot reopen an effect
whose undo nobody granted.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from ringi.core.errors import Conflicting, ToolError
from ringi.core.identity import is_operator, same_person
from ringi.core.storage.store import Change, retry_lost_races
from ringi.definitions.tools.arguments import Arguments, validate
from ringi.definitions.tools.direct_calls import refusing_writes
from ringi.definitions.tools.original import Original
from ringi.definitions.tools.tool import AnyTool, Effect
from ringi.definitions.tools.undo_arguments import undo_arguments
from ringi.gate.approvals.staleness import close_stale_approvals
from ringi.gate.calls.record import CallRecord, CallRef
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import DEFINITION_CHANGED, STALE, Result
from ringi.gate.ledger.entry import Entry, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.places import find_place, read_history
from ringi.gate.ledger.secret import secret_for
from ringi.gate.ledger.undo_marks import EarlierReversals, GrantedCall, Undoing, UndoMark
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import run_key
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject

# The reconciler sees an undo as soon as it is settled. This later look is only a safety net.
_LOOK_AGAIN_SECONDS = 3600


@dataclass(frozen=True)
class Undo:
    """The call that undoes an effect. Judge it, and pass `undoing` to `Draft.accept`."""

    tool: AnyTool
    arguments: JsonObject
    undoing: Undoing


def undo_of(deployment: CallServices, original: Entry) -> Undo:
    """Raises Conflicting if the effect cannot be undone."""
    tool = deployment.catalog.tool_of(original.effect.operation)
    if original.effect.undone_key:
        raise Conflicting("no_undo", "This is itself an undo. Ask for the original action again.")
    if not (tool and tool.undo):
        raise Conflicting("no_undo", f"No deployed tool is declared to undo {original.tool}.")
    if original.state != "done":
        detail = f"The effect is {original.state}. Only a done one can be undone."
        raise Conflicting("not_done", detail)
    if original.is_erased:
        raise Conflicting("erased", "The effect's arguments have been erased with its user.")
    if not original.undo and _is_overtaken(deployment, original):
        raise Conflicting("not_latest", "A later effect has changed the entity. Undo that one.")
    arguments = undo_arguments(tool, original.arguments)
    return Undo(tool.undo, arguments, _undoing(original, tool.undo))


def _undoing(original: Entry, reverser: AnyTool) -> Undoing:
    assert reverser.effect
    return Undoing(
        key=original.effect.undo_key(reverser.effect.operation),
        original=Original(
            key=str(original.effect),
            idempotency_key=original.idempotency_key,
            caller=original.caller,
            arguments=original.arguments,
            result=original.result,
        ),
        original_claimed_at=original.claimed_at,
        original_call_id=original.call_id,
        earlier_reversals=original.earlier_reversals,
    )


def earlier_reversals(
    deployment: CallServices, tool: AnyTool | None, args: Arguments, caller: Caller
) -> EarlierReversals:
    """For a call that is being proposed. Its own tool could not read them when it claims."""
    if not (tool and tool.undo and (effect := tool.undo.effect)):
        return ()
    try:
        entity = validate(tool.undo, undo_arguments(tool, args.own)).entity
    except ToolError:
        return ()
    place = find_place(
        deployment.store,
        effect,
        caller,
        effect.ledger_entity(entity, caller),
        secret=secret_for(deployment, entity, effect),
        checked_as=None,
        versions=(),
    )
    entries = (*place.history.held, *filter(None, [place.rival]))
    return tuple(entry.idempotency_key for entry in entries if entry.state == "done")


def _is_overtaken(deployment: CallServices, original: Entry) -> bool:
    """Reversing a repeatable effect that is not the latest would also reverse the later ones."""
    tool = deployment.catalog.tool_of(original.effect.operation)
    if not (tool and tool.effect and tool.effect.repeatable):
        return False
    held = read_history(deployment.store, original.effect).held
    return bool(held) and held[-1].effect != original.effect


def direct_undo(
    deployment: CallServices, reverser: str, args: Arguments, caller: Caller
) -> Undoing | None:
    """What a model's own call of a tool undoes, if it is exactly the undo of a done effect."""
    matches = [
        (entry, tool.undo)
        for tool in deployment.catalog.undone_by(reverser)
        if tool.undo
        for entry in _done_effects(deployment, tool, args, caller)
        if _would_undo(tool, entry, args)
    ]
    if not matches:
        return None
    # The latest, even if it is undone. A retry must replay that undo, and not undo an earlier one.
    # Two claims may have the same time, and then the later one is listed last.
    entry, tool = max(reversed(matches), key=lambda match: match[0].claimed_at)
    undoing = _undoing(entry, tool).but(direct=True)
    is_entitled = same_person(entry.caller, caller) or is_operator(caller)
    if is_entitled and not entry.is_erased and (entry.undo or not _is_overtaken(deployment, entry)):
        return undoing
    return undoing.but(original=None)


def _done_effects(
    deployment: CallServices, tool: AnyTool, args: Arguments, caller: Caller
) -> Iterator[Entry]:
    effect, store = tool.effect, deployment.store
    assert effect
    entity = _entity_in(effect, args)
    secret = secret_for(deployment, entity, effect)
    place = find_place(store, effect, caller, entity, secret=secret, checked_as=None, versions=())
    done = [e for e in place.history.held if e.state == "done" and not e.effect.undone_key]
    # Without `again`, only the latest effect says how the entity stands.
    latest = place.history.held[-1:]
    return (entry for entry in done if effect.again or entry in latest)


def _entity_in(effect: Effect, args: Arguments) -> str:
    """The original's entity, from the reversing tool's arguments, which may be fewer."""
    with suppress(Exception), refusing_writes("An entity function"):
        if isinstance(entity := effect.entity_of(args.parsed), str) and entity:
            return entity
    return args.entity


def _would_undo(tool: AnyTool, entry: Entry, args: Arguments) -> bool:
    assert tool.undo
    if entry.is_erased:
        return entry.undo is not None
    try:
        return (
            validate(tool.undo, undo_arguments(tool, entry.arguments)).canonical == args.canonical
        )
    except ToolError:
        return False


@retry_lost_races
def announce_undo(deployment: CallServices, call: CallRecord) -> Result | None:
    """Call this before storing a call's grant. Returns a refusal if the undo may no longer run."""
    if not (call.undoing and call.undoing.original and (key := call.undoing.key.undone_key)):
        return None
    store, undoing, ref = deployment.store, call.undoing, call.ref
    tool = deployment.catalog.tool_of(key.operation)
    if not (tool and tool.undo and tool.undo.name == ref.tool):
        return DEFINITION_CHANGED
    head, original = store.latest(head_of(key)), store.get(entry_key(key))
    if not original or original.state != "done":
        return STALE
    mark = original.undo or UndoMark(key=undoing.key, direct=False)
    # Before a deployment, another tool was the undo, and its call may have run.
    if mark.key != undoing.key:
        return DEFINITION_CHANGED
    granted = GrantedCall(run_id=ref.run_id, tool=ref.tool, step=ref.step, index=ref.index)
    if original.is_undone or granted in mark.calls:
        return None
    # While the call waited, the original may have been erased, or corrected by an operator.
    is_as_checked = _undoing(original, tool.undo).original == undoing.original
    if original.is_erased or not is_as_checked or _is_overtaken(deployment, original):
        return STALE
    mark = mark.but(
        direct=mark.direct or undoing.direct,
        calls=(*_still_open(deployment, key.tenant, mark.calls), granted),
        due_at=deployment.now() + deployment.options.reconcile_after_seconds,
    )
    # Every claim rewrites the head too, so none can commit without having seen the mark.
    deployment.commit([original.but(undo=mark), head])
    return None


def _still_open(
    deployment: CallServices, tenant: str, calls: tuple[GrantedCall, ...]
) -> tuple[GrantedCall, ...]:
    def is_open(call: GrantedCall) -> bool:
        report = Report(ref=CallRef(tenant=tenant, **call.model_dump()))
        found = deployment.store.read([run_key(tenant, call.run_id), report.key().abridged()])
        run = found.get(run_key(tenant, call.run_id))
        return bool(run and run.open_step == call.step and not found.latest(report).result)

    return tuple(filter(is_open, calls))


@retry_lost_races
def follow_undo(deployment: RunServices, key: EffectKey) -> Entry | None:
    """Bring the mark on the effect `key` up to date with its undo, and return its entry."""
    store, now = deployment.store, deployment.now()
    head, original = store.latest(head_of(key)), store.get(entry_key(key))
    if not (original and (mark := original.undo)) or original.is_undone:
        return original
    # Read the calls first. Once none can claim the key, what the ledger then says is final.
    calls = _still_open(deployment, key.tenant, mark.calls)
    undo = store.get(entry_key(mark.key).abridged())
    changes: list[Change] = []
    if undo and undo.state == "done":
        close_stale_approvals(deployment, original, undo.settled_at or now)
        changed = original.but(undo=mark.but(calls=(), due_at=None, done_at=now))
        event = changed.event("effect.undone", now, undo.caller, undo=str(mark.key))
        changes = [head, event.but(arguments_digest=None)]
    elif not calls and (not undo or undo.settled):
        changed = original.but(undo=None)
    elif now >= (mark.due_at or 0):
        wait = deployment.options.reconcile_after_seconds if calls else _LOOK_AGAIN_SECONDS
        changed = original.but(undo=mark.but(calls=calls, due_at=now + wait))
    else:
        return original
    deployment.commit([changed, *changes])
    return changed.stored()


def follow_undos(deployment: RunServices, reports: Iterable[Report]) -> None:
    """Call this before closing a step, so that the next step finds its undos marked."""
    for report in reports:
        effect = report.findings.effect if report.findings else None
        key = effect.undone_key if effect and effect.tenant == report.ref.tenant else None
        # If the original's tool declares no undo any more, this function's role may be unable to
        # write its entry. The reconciler marks it then.
        if key and (tool := deployment.catalog.tool_of(key.operation)) and tool.undo:
            follow_undo(deployment, key)


def repair_undo(deployment: RunServices, entry: Entry) -> None:
    """For the reconciler: a due entry that is being undone, or that is a settled undo."""
    if entry.undo:
        follow_undo(deployment, entry.effect)
    elif entry.settled and (original := entry.effect.undone_key):
        follow_undo(deployment, original)
        _clear_due_time(deployment, entry)


@retry_lost_races
def _clear_due_time(deployment: CallServices, seen: Entry) -> None:
    entry = deployment.store.latest(seen)
    if entry.settled and entry.claim == seen.claim and entry.due_at is not None:
        deployment.commit([entry.but(due_at=None)])
