"""What an operator sees of a procedure that was left half done, and how they close it."""

from collections.abc import Sequence

from ringi.core.errors import Conflicting, NotFound
from ringi.core.identity import require_operator
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.store import Store, retry_lost_races
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.runs.procedures import ProcedureRecord, StepKey, needing_an_operator, procedure_key
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller
from ringi.wire.procedures import StepState, StepStateView


def list_procedures(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Page[ProcedureRecord]:
    """Those that need an operator, oldest first."""
    require_operator(caller)
    return read_page(
        deployment.store,
        ProcedureRecord,
        [needing_an_operator(caller.tenant)],
        cursor=cursor,
        limit=limit,
        back=False,
        wanted=lambda record: record.status == "needs_operator",
    )


def get_procedure(deployment: CallServices, caller: Caller, call_id: str) -> ProcedureRecord:
    require_operator(caller)
    if not (record := deployment.store.get(procedure_key(caller.tenant, call_id))):
        raise NotFound("procedure")
    return record


@retry_lost_races
def resolve(deployment: CallServices, caller: Caller, call_id: str, reason: str) -> ProcedureRecord:
    """Take a procedure off the operators' list. This changes no effect."""
    record = get_procedure(deployment, caller, call_id)
    if record.status == "resolved":
        return record
    if record.status != "needs_operator":
        raise Conflicting("needs_no_operator", f"The procedure is {record.status}.")
    resolved = record.but(status="resolved", resolved_by=caller.user)
    event = record.event("procedure.resolved", deployment.now(), caller, reason=reason)
    deployment.commit([resolved, event])
    return resolved


def step_states(store: Store, steps: Sequence[StepKey]) -> list[StepStateView]:
    """Read from the ledger, so an undo or a settlement that came later shows at once."""
    effects = [EffectKey.parse(step.key or "") for step in steps]
    found = store.read(entry_key(effect).abridged() for effect in effects if effect)
    entries = [found.get(entry_key(effect)) if effect else None for effect in effects]
    # A mark follows its undo's outcome by up to a minute, so read the undo itself.
    marks = (entry.undo for entry in entries if entry and entry.is_being_undone)
    undos = store.read(entry_key(mark.key).abridged() for mark in marks if mark)
    views = []
    for number, (step, entry) in enumerate(zip(steps, entries, strict=True), 1):
        undo = undos.get(entry_key(entry.undo.key)) if entry and entry.undo else None
        state = _state(step, entry, undo)
        views.append(
            StepStateView(
                number=number,
                tool=step.tool,
                key=step.key,
                effect_id=entry.effect.id if entry and state != "not_done" else None,
                state=state,
                why=step.why_left if state == "left" else None,
            )
        )
    return views


def _state(step: StepKey, entry: Entry | None, undo: Entry | None) -> StepState:
    if step.replayed:
        return "undone" if entry and entry.is_undone else "done_earlier"
    if not entry or entry.call_id != step.call_id or entry.state == "failed":
        return "not_done"
    if entry.is_undone or (undo and undo.state == "done"):
        return "undone"
    return "left" if entry.settled and (not undo or undo.settled) else "unsettled"
