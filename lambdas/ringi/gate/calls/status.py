"""What has come of a call so far, worked out from the stored records each time that it is asked.

`status_of` is the one place that decides a call's status. The API sends it, and the console, the
CLI and Slack only put it into words.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from ringi.core.audit_events import Event, EventType
from ringi.core.storage.records import Key, partition
from ringi.core.storage.store import Store
from ringi.gate.calls.outcomes import ask_the_ledger, read_calls, up_to_date
from ringi.gate.calls.record import CallRef, call_key
from ringi.gate.calls.results import EFFECT_DONE, Result, Watch, watched
from ringi.gate.calls.sentences import is_a_denial
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.undo_marks import UndoMark
from ringi.gate.runs.record import Run, run_key
from ringi.wire.calls import CallStatus, Outcome
from ringi.wire.procedures import StepView
from ringi.wire.statuses import ApprovalStatus
from ringi.wire.text import Text
from ringi.wire.values import JsonObject

# The events that end a call without a claim of its own, and the usual outcome of each.
_ENDINGS: dict[EventType, Outcome] = {
    "effect.replayed": "replayed",
    "effect.conflict": "conflict",
    "limit.reached": "denied",
    "call.refused": "denied",
    "procedure.ended": "error",
}


@dataclass(frozen=True, kw_only=True)
class Decision:
    """Where a call's approval stands."""

    status: ApprovalStatus
    edited: JsonObject | None
    summary: Text | None
    # Why it was rejected or sent back.
    comment: str | None


@dataclass(frozen=True)
class Evidence:
    """What other records say of some calls, beyond their results."""

    # By call id. A decision reaches its call only once the step's other approvals are decided too.
    decisions: Mapping[str, Decision] = field(default_factory=dict)
    # By effect key. An undo can come long after the result was stored.
    undos: Mapping[str, UndoMark] = field(default_factory=dict)


def status_of(ref: CallRef, result: Result, run: Run | None, evidence: Evidence) -> CallStatus:
    """`run` is the call's own run or one above it. None if that is no longer kept."""
    if result.outcome == "pending":
        return _status_while_pending(ref, result, run, evidence)
    if undo := result.outcome in EFFECT_DONE and evidence.undos.get(result.key or ""):
        return "being_undone" if undo.done_at is None else "undone"
    if result.outcome not in ("denied", "error"):
        return result.outcome
    if result.uncertain:
        return "uncertain"
    if result.error == "partly_done":
        return "partly_done"
    is_cancelled = bool(run and (run.leaving or run).status == "cancelled")
    if is_cancelled and result.error in ("run_ended", "procedure_failed"):
        return "cancelled"
    return (
        "not_run" if (result.outcome, result.error) == ("denied", "run_ended") else result.outcome
    )


def _status_while_pending(
    ref: CallRef, result: Result, run: Run | None, evidence: Evidence
) -> CallStatus:
    if result.is_held:
        return "held"
    approval = evidence.decisions.get(ref.id)
    match approval and approval.status:
        case "pending":
            return "waiting"
        case "withdrawn":
            return "cancelled"
        case "stale":
            return "denied"
        case "rejected" | "sent_back" | "expired" as decided:
            return decided
    own = run and (run.share(None) if run.id == ref.run_id else run.below.get(ref.run_id))
    if not (run and own):
        return "running"
    # A procedure that has begun may ask again, under another id.
    if result.steps or (run.procedure and run.procedure.call_id == ref.id):
        return (
            "waiting"
            if own.approvals
            else "halted"
            if own.halted
            else "held"
            if own.held
            else "running"
        )
    if not approval and ref.id in own.approvals:
        return "waiting"
    # No call of a step starts while another waits.
    if own.held or set(own.approvals) - {ref.id}:
        return "approved_waiting" if approval else "queued"
    return "running"


def as_decided(ref: CallRef, result: Result, evidence: Evidence) -> Result:
    """Add what approvers have done to a call that the gate has yet to grant or refuse."""
    if result.outcome != "pending" or not (approval := evidence.decisions.get(ref.id)):
        return result
    result = result.but(
        arguments=approval.edited, summary=approval.summary, comment=approval.comment
    )
    if approval.status == "pending":
        return result
    return result.but(approval_id=result.approval_id or ref.id)


def steps_now(result: Result, evidence: Evidence) -> list[StepView]:
    """A procedure's steps. Someone may have undone one since the procedure ended."""
    undone = {key for key, undo in evidence.undos.items() if undo.done_at is not None}
    return [
        step.but(outcome="undone", left=False) if step.key in undone else step
        for step in result.steps
    ]


def while_running(result: Result) -> Result:
    """For a call whose run still waits for it. A write in flight is not yet in doubt."""
    if result.outcome != "in_doubt":
        return result
    return result.but(outcome="pending", message="This call is running.")


def current_results(store: Store, refs: Sequence[CallRef]) -> dict[CallRef, Result]:
    """Leaves out each call whose own records have expired or been erased."""
    if not refs:
        return {}
    states = read_calls(store, refs)
    ledger = ask_the_ledger(store, (state.result for state in states.values()))
    # Read the calls last. An erasure removes them first, so one that is still there was read whole.
    found = store.read(key for ref in refs for key in (call_key(ref), _run_key(ref)))
    return {
        ref: _as_its_run_stands(up_to_date(state.result, ledger), ref, run)
        for ref, state in states.items()
        if found.get(call_key(ref)) and (run := found.get(_run_key(ref)))
    }


def _run_key(ref: CallRef) -> Key[Run]:
    return run_key(ref.tenant, ref.run_id)


def _as_its_run_stands(result: Result, ref: CallRef, run: Run) -> Result:
    return while_running(result) if run.open_step == ref.step and not run.ended else result


def lasting_results(store: Store, calls: dict[CallRef, EffectKey | None]) -> dict[CallRef, Result]:
    """What the ledger and the audit trail still say of calls whose own records are gone.

    `calls` gives the key of each write. A call that left nothing in either is left out.
    """
    entries = {ref: entry_key(effect).abridged() for ref, effect in calls.items() if effect}
    events = (_event_key(ref, kind) for ref in calls for kind in _ENDINGS)
    found = store.read([*entries.values(), *events])
    results = {}
    for ref in calls:
        entry = found.get(entries[ref]) if ref in entries else None
        if entry and entry.call_id == ref.id:
            results[ref] = watched(Watch(effect=entry.effect, claim=entry.claim, own=True), entry)
            continue
        for kind, outcome in _ENDINGS.items():
            if event := found.get(_event_key(ref, kind)):
                results[ref] = _ended_by(event, outcome)
    return results


def _event_key(ref: CallRef, kind: EventType) -> Key[Event]:
    return Key(Event, partition(ref.tenant, "audit", ref.run_id), f"{ref.id}/{kind}")


def _ended_by(event: Event, outcome: Outcome) -> Result:
    error = event.detail.get("error")
    code = error if isinstance(error, str) else None
    if event.type == "procedure.ended":
        outcome = next(
            (each for each in get_args(Outcome) if each == event.detail.get("outcome")), outcome
        )
    elif code == "approval_expired":
        outcome = "expired"
    # `call.refused` also records an error of the tool.
    elif event.type == "call.refused" and not is_a_denial(code):
        outcome = "error"
    return Result(outcome=outcome, error=code)
