"""Propose a step's calls to the gate, and close the step once they have run or been refused."""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.core.audit_events import new_digest_key
from ringi.core.spans import Span
from ringi.core.storage.store import Change, unchanged
from ringi.core.trace_context import trace_of
from ringi.definitions.agents import reachable_tools
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool, Attributes
from ringi.gate.calls.copies import copies_in
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS, Proposal
from ringi.gate.calls.provenance import Provenance
from ringi.gate.calls.record import CallRecord, CallRef, Grant
from ringi.gate.calls.reports import Phase, Report
from ringi.gate.calls.results import NOT_ALLOWED, WITHHELD, Result, denied
from ringi.gate.calls.unserved_spans import unserved_spans
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.undo_marks import Undoing
from ringi.gate.policy import Circumstances, Denial, Permit, deployed_policy, judge, ruling_of
from ringi.gate.published.records import InForce
from ringi.gate.published.sets import sets_in_force
from ringi.gate.rulings import Ruling
from ringi.gate.runs.record import AnyRun, Run
from ringi.gate.services import CallServices
from ringi.gate.undos import direct_undo, earlier_reversals
from ringi.wire.values import JsonObject

# This many calls and their audit events fit in one DynamoDB transaction.
MAX_CALLS_PER_STEP = 20
# Stored in place of a tool name that a client made up, because that name could be any text.
UNKNOWN_TOOL = "(unknown)"
TOO_MANY = denied("too_many_calls", f"One reply can make at most {MAX_CALLS_PER_STEP} calls.")


@dataclass(frozen=True)
class Submitted:
    ref: CallRef
    # The first request to send to the tool's function. None if the call was refused.
    phase: Phase | None = None
    refusal: Result | None = None


class Draft:
    """Builds a proposal one call at a time.

    Commit its `changes()` in one transaction with the run and any records of your own, as the loop
    does with the model's reply.
    """

    def __init__(
        self,
        deployment: CallServices,
        run: Run,
        step: int,
        in_force: InForce,
        *,
        reason: str = "",
        attributes: Attributes | None = None,
        untrusted_sources: Sequence[str] = (),
        plan_turned_down: bool = False,
    ) -> None:
        self._deployment, self._run, self._in_force = deployment, run, in_force
        self._attributes = attributes or Attributes()
        self._changes: list[Change] = []
        self._is_gated = False
        self._undone: tuple[EffectKey, ...] = ()
        self._policy = deployed_policy(deployment, run.agent)
        self._rulings: dict[int, Ruling] = {}
        self._proposal = Proposal(
            tenant=run.tenant,
            run_id=run.id,
            step=step,
            reason=reason[:MAX_REASON_CHARACTERS],
            untrusted_sources=tuple(untrusted_sources),
            plan_turned_down=plan_turned_down,
        )

    def ref(self, tool: str, index: int) -> CallRef:
        run, step = self._run, self._proposal.step
        return CallRef(tenant=run.tenant, run_id=run.id, tool=tool, step=step, index=index)

    def trace(self, ref: CallRef, provenance: Provenance) -> None:
        """Say where a call's values came from, before it is judged."""
        traced = self._proposal.provenance | {ref.index: provenance}
        self._proposal = self._proposal.but(provenance=traced)

    def judge(self, ref: CallRef, arguments: JsonObject) -> Permit | Denial:
        if ref.index >= MAX_CALLS_PER_STEP:
            return Denial("calls_per_step", TOO_MANY)
        given = circumstances_of(
            self._deployment, self._run, self._proposal, ref.index, self._in_force
        )
        judged = judge(self._deployment, self._run.agent, ref.tool, arguments, given)
        # `pass_gate` withholds a call that is checked first, so that its check is still tried.
        if isinstance(judged, Permit) and not self._is_checked_first(ref, judged):
            tool = self._deployment.catalog.reachable_tool(self._run.agent, ref.tool)
            judged = Denial("withhold_writes", WITHHELD) if self._run.withholds(tool) else judged
        self._rulings[ref.index] = ruling_of(judged, self._policy, given)
        return judged

    def accept(self, ref: CallRef, permit: Permit, undoing: Undoing | None = None) -> Submitted:
        """Add a permitted call. Pass `undoing` for an undo that was asked for by its effect.

        A read that needs no approval and no facts is granted; others are checked first.
        """
        if isinstance(self._tool(ref), Procedure):
            self._proposal = self._proposal.but(procedures=(*self._proposal.procedures, ref.index))
        gated = self._is_checked_first(ref, permit)
        if permit.args.entity and not undoing:
            undoing = direct_undo(self._deployment, ref.tool, permit.args, self._run.caller)
        earlier = earlier_reversals(
            self._deployment, self._tool(ref), permit.args, self._run.caller
        )
        ruling = self._rulings[ref.index]
        call = self._call(ref, permit.args.canonical).but(
            ruling=ruling if gated else None,
            attributes=self._attributes,
            grant=None if gated else Grant(),
            undoing=undoing,
            earlier_reversals=earlier,
            undone_first=self._undone,
        )
        self._undone = call.undone_by_now
        now, reasons = self._deployment.now(), permit.reason_codes
        event = call.event("policy.decided", now, None, **ruling.detail, reason=reasons)
        self._changes += [call, event]
        self._changes += copies_in(ref, call.caller, undoing) if undoing and undoing.direct else []
        self._proposal = self._proposal.but(calls=(*self._proposal.calls, ref))
        self._is_gated |= gated
        return Submitted(ref, "check" if gated else "run")

    def accept_delegation(self, ref: CallRef, arguments: JsonObject, child_id: str) -> None:
        """A delegation invokes no tool, so the gate only records that it was allowed."""
        call, now = self._call(ref, arguments), self._deployment.now()
        detail = self._rulings[ref.index].detail
        self._changes.append(call.event("policy.decided", now, None, **detail, child=child_id))

    def refuse(self, ref: CallRef, arguments: JsonObject, refusal: Result) -> Submitted:
        """Record a refusal.

        Past the limit of calls, only the first is recorded, to bound the commit.
        """
        if ref.index <= MAX_CALLS_PER_STEP:
            self._changes += self._record_of_refusal(ref, arguments, refusal)
        return Submitted(ref, refusal=refusal)

    def changes(self) -> list[Change]:
        return [*self._changes, *([self._proposal] if self._is_gated else [])]

    def _is_checked_first(self, ref: CallRef, permit: Permit) -> bool:
        is_procedure = isinstance(self._tool(ref), Procedure)
        return bool(permit.args.entity or permit.required or permit.awaits_facts or is_procedure)

    def _tool(self, ref: CallRef) -> AnyTool | None:
        return self._deployment.catalog.allowed_tool(self._run.agent, ref.tool)

    def _call(self, ref: CallRef, arguments: JsonObject) -> CallRecord:
        return CallRecord(
            ref=ref,
            agent=self._run.agent,
            caller=self._run.caller,
            arguments=arguments,
            digest_key=new_digest_key(),
            trace=trace_of(self._run.root_id, self._run.traceparent, self._deployment.options),
        )

    def _record_of_refusal(
        self, ref: CallRef, arguments: JsonObject, refusal: Result
    ) -> list[Change]:
        agent, now = self._deployment.catalog.agents[self._run.agent], self._deployment.now()
        known = ref.tool in (*reachable_tools(agent), *(tool.name for tool in agent.tools))
        ref = ref if known else ref.but(tool=UNKNOWN_TOOL)
        forbidden = refusal.error in ("denied_by_rule", "not_permitted") or (
            known and refusal is NOT_ALLOWED
        )
        span = Span(
            tenant=ref.tenant,
            run_id=ref.run_id,
            step=ref.step,
            index=ref.index,
            attempt=1,
            type="tool",
            target=ref.tool,
            started_at=now,
            latency_ms=0,
            status="denied" if refusal.outcome == "denied" else "error",
            error=refusal.error,
            boundary="permission" if forbidden else "plan",
        )
        reason = "not_allowed" if refusal is NOT_ALLOWED else refusal.error
        ruling = self._rulings.get(ref.index)
        if not ruling or ruling.decision != "deny":
            # A limit refused it, and no rule did.
            ruling = Ruling(decision="deny", rules=(reason or "limit",), policy=self._policy.digest)
        event = self._call(ref, arguments).event(
            "policy.decided", now, None, **ruling.detail, reason=reason
        )
        return [event, span]


def circumstances_of(
    deployment: CallServices, run: Run, proposal: Proposal, index: int, in_force: InForce
) -> Circumstances:
    return Circumstances(
        caller=run.caller,
        untrusted_sources=proposal.untrusted_sources,
        plan_turned_down=proposal.plan_turned_down,
        provenance=proposal.provenance.get(index, Provenance()),
        published=sets_in_force(deployment, in_force, run.line_of_agents),
        policy_version=in_force.version,
    )


def closed_step(
    run: AnyRun, reports: Sequence[Report], results: Sequence[Result], now: float
) -> tuple[AnyRun, list[Change]]:
    """The run with its step closed, and the changes to commit with it.

    `results` has the result of every call. Once this is committed, no call of the step can claim a
    key.
    """
    if run.held_until:
        # A late, duplicate request to the gate marked the run as held, but the call has run.
        run = run.but(held_until=None, status="running")
    working_ms = run.working_ms + sum(report.working_ms for report in reports)
    broken = {report.ref.tool for report in reports if results[report.ref.index].broke_down}
    failed_tools = tuple(sorted({*run.failed_tools, *broken}))
    return run.but(open_step=None, working_ms=working_ms, failed_tools=failed_tools), [
        *(unchanged(report) for report in reports if not report.result),
        *unserved_spans(reports, results, now),
    ]
