"""The calls that some runs proposed, with what the policy needs in order to judge them again.

Every key follows from the run, so any number of runs take three rounds of batch reads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ringi.core.audit_events import event_key
from ringi.core.storage.records import Key, Record
from ringi.core.storage.store import Found, Store
from ringi.gate.calls.procedure_indexes import step_ref
from ringi.gate.calls.proposal import Proposal
from ringi.gate.calls.provenance import Provenance
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Findings, Report
from ringi.gate.policy import Circumstances
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall, Reply, reply_key
from ringi.wire.values import JsonObject


@dataclass(frozen=True)
class PastCall:
    run: AgentRun
    ref: CallRef
    arguments: JsonObject
    # With the time of its first decision, and without any published set.
    given: Circumstances
    # For a step: the name of its procedure.
    procedure: str | None = None


def read_past_calls(store: Store, runs: Sequence[AgentRun]) -> tuple[list[PastCall], int]:
    """The calls whose arguments are still stored, and the number of those whose are not."""
    keys = [(run, reply_key(run, n)) for run in runs if run.calls for n in range(run.steps, 0, -1)]
    messages = store.read(key for _, key in keys)
    proposed = [
        (run, message.body, call)
        for run, key in keys
        # A session that was erased and begun again has another run's messages under these keys.
        if (message := messages.get(key)) and message.run_id == run.id
        if isinstance(message.body, Reply)
        for call in reversed(message.body.proposals)
    ]
    found = store.read(key for _, _, call in proposed for key in _keys_of(call))
    calls = [_past_call(run, reply, call, found) for run, reply, call in proposed]
    listed = [(call, list(_steps_of(call, found))) for call in calls]
    checks = store.read(_report_key(ref) for _, steps in listed for ref, _ in steps)
    every: list[PastCall] = []
    for call, steps in listed:
        every.append(call)
        for ref, arguments in steps:
            given = _with_findings(call.given, _findings(ref, checks))
            every.append(PastCall(call.run, ref, arguments, given, call.ref.tool))
    return every, max(0, sum(run.calls for run in runs) - len(proposed))


def _keys_of(call: ProposedCall) -> list[Key[Record]]:
    ref = call.ref
    decided = event_key(ref.tenant, ref.run_id, f"{ref.id}/policy.decided")
    return [decided, _report_key(ref), _proposal_of(ref).key()] if call.gated else [decided]


def _past_call(run: AgentRun, reply: Reply, call: ProposedCall, found: Found) -> PastCall:
    ref = call.ref
    decided = found.get(event_key(ref.tenant, ref.run_id, f"{ref.id}/policy.decided"))
    given = Circumstances(
        caller=run.caller,
        untrusted_sources=reply.untrusted_sources,
        plan_turned_down=reply.plan_turned_down,
        provenance=found.latest(_proposal_of(ref)).provenance.get(ref.index, Provenance()),
        now=decided.at if decided else run.created_at,
    )
    return PastCall(run, ref, call.arguments, _with_findings(given, _findings(ref, found)))


def _with_findings(given: Circumstances, findings: Findings) -> Circumstances:
    """No facts at all means that the check did not run, or did not give any at the time."""
    return replace(given, repetition=findings.repetition, facts=findings.facts or None)


def _steps_of(call: PastCall, found: Found) -> Iterator[tuple[CallRef, JsonObject]]:
    for number, step in enumerate(_findings(call.ref, found).steps or (), 1):
        yield step_ref(call.ref, number, step.tool), step.arguments


def _findings(ref: CallRef, found: Found) -> Findings:
    return found.latest(Report(ref=ref)).findings or Findings()


def _report_key(ref: CallRef) -> Key[Report]:
    return Report(ref=ref).key().abridged()


def _proposal_of(ref: CallRef) -> Proposal:
    return Proposal(tenant=ref.tenant, run_id=ref.run_id, step=ref.step)
