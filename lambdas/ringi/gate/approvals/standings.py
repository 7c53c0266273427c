"""How an approval's call stands now: what came of it, and what would stop it from running.

None of this is stored with the approval. It is read from the run, the ledger and the pauses, with
a fixed number of batch reads however many approvals are asked about.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ringi.core.errors import Conflicting
from ringi.core.storage.store import Store
from ringi.gate.approvals.evidence import decision_of, read_evidence
from ringi.gate.approvals.record import Approval
from ringi.gate.approvals.taken_keys import calls_of, with_taken_keys
from ringi.gate.calls.procedure_indexes import procedure_of
from ringi.gate.calls.results import PENDING, Result
from ringi.gate.calls.sentences import sentence_for
from ringi.gate.calls.status import current_results, lasting_results, status_of
from ringi.gate.limits.pauses import Pause, agent_pause, tool_pause
from ringi.gate.runs.record import run_key
from ringi.gate.services import CallServices
from ringi.wire.calls import CallStatus
from ringi.wire.codes import call_error
from ringi.wire.text import Text

# The status alone says what came of a call that was not approved.
_NOT_APPROVED: dict[str, Result] = {
    "pending": PENDING,
    "rejected": Result(outcome="rejected", error=call_error("rejected")),
    "sent_back": Result(outcome="sent_back", error=call_error("sent_back")),
    "expired": Result(outcome="expired", error=call_error("approval_expired")),
    "withdrawn": Result(outcome="denied", error=call_error("run_ended")),
    "stale": Result(outcome="denied", error=call_error("stale")),
}


@dataclass(frozen=True)
class Standing:
    # None if the call's records are gone, and neither the ledger nor the audit trail has its end.
    result: Result | None
    status: CallStatus | None = None
    # These two are set only while the approval is pending.
    key_taken: bool = False
    pause: Pause | None = None

    @property
    def sentence(self) -> Text | None:
        return sentence_for(self.status, self.result) if self.result else None


def read_standings(deployment: CallServices, approvals: Sequence[Approval]) -> dict[str, Standing]:
    """By the approval's id."""
    store, now = deployment.store, deployment.now()
    pending = [each for each in approvals if each.status_at(now) == "pending"]
    approved = {procedure_of(a.call): a.effect for a in approvals if a.status == "approved"}
    results = current_results(store, list(approved))
    if gone := {ref: effect for ref, effect in approved.items() if ref not in results}:
        results |= lasting_results(store, gone)
    pauses, taken = _pauses_of(store, pending), with_taken_keys(deployment, pending)
    known = {
        each.id: result
        for each in approvals
        if (
            result := _NOT_APPROVED.get(each.status_at(now)) or results.get(procedure_of(each.call))
        )
    }
    statuses = _statuses_of(store, [each for each in approvals if each.id in known], known)
    return {
        each.id: Standing(
            result=known.get(each.id),
            status=statuses.get(each.id),
            key_taken=each.id in taken,
            pause=pauses.get(each.id),
        )
        for each in approvals
    }


def _statuses_of(
    store: Store, approvals: Sequence[Approval], results: Mapping[str, Result]
) -> dict[str, CallStatus]:
    keys = {a.id: run_key(a.call.tenant, a.call.run_id) for a in approvals}
    # A pending approval says by itself where its call stands.
    runs = store.read(keys[each.id] for each in approvals if each.status != "pending")
    evidence = read_evidence(store, (), results.values())
    return {
        each.id: status_of(
            ref := procedure_of(each.call),
            results[each.id],
            None if each.status == "pending" else runs.get(keys[each.id]),
            replace(evidence, decisions={ref.id: decision_of(each)}),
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
    """The pause that would stop each approval's call: of a tool that it uses, or of an agent."""
    delegated = store.read(
        run_key(each.call.tenant, each.call.run_id) for each in approvals if each.root_id
    )
    blanks = {}
    for each in approvals:
        tenant = each.call.tenant
        run = delegated.get(run_key(tenant, each.call.run_id)) if each.root_id else None
        agents = run.line_of_agents if run else [each.agent]
        blanks[each.id] = [
            *(tool_pause(tenant, tool) for tool, _ in calls_of(each)),
            *(agent_pause(tenant, agent) for agent in agents),
        ]
    found = store.read(blank.key() for some in blanks.values() for blank in some)
    return {
        approval_id: pause
        for approval_id, some in blanks.items()
        for pause in map(found.latest, reversed(some))
        if pause.paused
    }
