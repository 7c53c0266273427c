"""How an approval's call stands now: what came of it, and what would stop it from running.

None of this is stored with the approval. It is read from the run, the ledger and the pauses, with
a fixed number of batch reads however many approvals are asked about.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.core.errors import Conflicting
from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval
from ringi.gate.calls.results import PENDING, Result
from ringi.gate.calls.status import current_results, lasting_results
from ringi.gate.ledger.entities import key_form
from ringi.gate.ledger.entry import Entry, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.spellings import Spellings, spellings_of
from ringi.gate.limits.pauses import Pause, agent_pause, tool_pause
from ringi.gate.runs.record import run_key
from ringi.gate.services import CallServices
from ringi.wire.codes import call_error

# The status alone says what came of a call that was not approved.
_NOT_APPROVED: dict[str, Result] = {
    "pending": PENDING,
    "rejected": Result(outcome="rejected", error=call_error("rejected")),
    "sent_back": Result(outcome="sent_back", error=call_error("sent_back")),
    "expired": Result(outcome="expired", error=call_error("approval_expired")),
    "withdrawn": Result(outcome="denied", error=call_error("run_ended")),
}


@dataclass(frozen=True)
class Standing:
    # None if the call's records are gone, and neither the ledger nor the audit trail has its end.
    result: Result | None
    # These two are set only while the approval is pending.
    key_taken: bool = False
    pause: Pause | None = None


def read_standings(deployment: CallServices, approvals: Sequence[Approval]) -> dict[str, Standing]:
    """By the approval's id."""
    store, now = deployment.store, deployment.now()
    pending = [each for each in approvals if each.status_at(now) == "pending"]
    approved = [each for each in approvals if each.status == "approved"]
    results = current_results(store, [each.call for each in approved])
    if gone := {each.call: each.effect for each in approved if each.call not in results}:
        results |= lasting_results(store, gone)
    pauses, taken = _pauses_of(store, pending), _with_taken_keys(deployment, pending)
    return {
        each.id: Standing(
            result=_NOT_APPROVED.get(each.status_at(now)) or results.get(each.call),
            key_taken=each.id in taken,
            pause=pauses.get(each.id),
        )
        for each in approvals
    }


def require_unpaused(store: Store, approval: Approval) -> None:
    """An approval given during a pause would be used up by a call that cannot run."""
    if pause := _pauses_of(store, [approval]).get(approval.id):
        raise Conflicting(
            "paused",
            f"An operator has paused the {pause.kind} {pause.name}, so your decision was not "
            "recorded. The approval stays pending. Approve it after the pause, or reject it now.",
        )


def _pauses_of(store: Store, approvals: Sequence[Approval]) -> dict[str, Pause]:
    """The pause that would stop each approval's call: of its tool, or of any agent above it."""
    delegated = store.read(
        run_key(each.call.tenant, each.call.run_id) for each in approvals if each.root_id
    )
    blanks = {}
    for each in approvals:
        tenant = each.call.tenant
        run = delegated.get(run_key(tenant, each.call.run_id)) if each.root_id else None
        agents = run.line_of_agents if run else [each.agent]
        blanks[each.id] = [
            tool_pause(tenant, each.call.tool),
            *(agent_pause(tenant, agent) for agent in agents),
        ]
    found = store.read(blank.key() for some in blanks.values() for blank in some)
    return {
        approval_id: pause
        for approval_id, some in blanks.items()
        for pause in map(found.latest, reversed(some))
        if pause.paused
    }


def _with_taken_keys(deployment: CallServices, approvals: Sequence[Approval]) -> set[str]:
    """The ids of the approvals whose entity another call has claimed since they were checked."""
    store = deployment.store
    writes = [(each, each.effect) for each in approvals if each.effect]
    listed = store.read(_spellings(effect).key() for _, effect in writes)
    spelt = {
        each.id: _in_each_spelling(deployment, each, effect, listed.latest(_spellings(effect)))
        for each, effect in writes
    }
    heads = store.read(head_of(key).key() for keys in spelt.values() for key in keys)
    latest = {
        approval_id: [
            entry_key(key.but(version=version)).abridged()
            for key in keys
            for head in [heads.latest(head_of(key))]
            for version in (head.latest, head.done_before)
            if version
        ]
        for approval_id, keys in spelt.items()
    }
    entries = store.read(key for keys in latest.values() for key in keys)
    return {
        each.id
        for each, _ in writes
        if any(_blocks(entry, each) for entry in filter(None, map(entries.get, latest[each.id])))
    }


def _spellings(effect: EffectKey) -> Spellings:
    return spellings_of(effect.tenant, effect.operation, key_form(effect.tenant, effect.entity))


def _in_each_spelling(
    deployment: CallServices, approval: Approval, effect: EffectKey, listed: Spellings
) -> list[EffectKey]:
    tool = deployment.catalog.reachable_tool(approval.agent, approval.call.tool)
    exact_case = bool(tool and tool.effect and tool.effect.case_sensitive)
    own = key_form(effect.tenant, effect.entity).cased
    names = {name for name, cased in listed.entities.items() if cased == own or not exact_case}
    return [effect.but(entity=name) for name in names | {effect.entity}]


def _blocks(entry: Entry, approval: Approval) -> bool:
    """A claim under another version counts too, because it has changed what was checked."""
    since = entry.effect == approval.effect or entry.claimed_at > approval.created_at
    return since and entry.state != "failed" and entry.call_id != approval.id
