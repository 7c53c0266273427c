"""Read the records that can say more about a call than its result does."""

from collections.abc import Iterable

from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.results import EFFECT_DONE, Result
from ringi.gate.calls.status import Decision, Evidence
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.procedures import StepView


def decision_of(approval: Approval) -> Decision:
    arguments = approval.current.arguments
    return Decision(
        status=approval.status,
        edited=None if arguments == approval.versions[0].arguments else arguments,
        summary=approval.summary,
        comment=approval.votes[-1].comment
        if approval.status in ("rejected", "sent_back")
        else None,
    )


def read_evidence(store: Store, waiting: Iterable[CallRef], results: Iterable[Result]) -> Evidence:
    """One batch read, or none if no call is `waiting` at the gate and no effect is done."""
    approvals = [approval_key(ref.tenant, ref.id) for ref in waiting]
    done = {key for result in results for key in _done_keys(result)}
    entries = [entry_key(key).abridged() for key in filter(None, map(EffectKey.parse, done))]
    if not (approvals or entries):
        return Evidence()
    found = store.read([*approvals, *entries])
    return Evidence(
        decisions={each.id: decision_of(each) for each in filter(None, map(found.get, approvals))},
        undos={str(e.effect): e.undo for e in filter(None, map(found.get, entries)) if e.undo},
    )


def _done_keys(result: Result) -> list[str]:
    parts: tuple[Result | StepView, ...] = (result, *result.steps)
    return [each.key for each in parts if each.key and each.outcome in EFFECT_DONE]
