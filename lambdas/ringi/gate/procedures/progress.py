"""Take a procedure one move further: grant a step or an undo, or record what became of one.

Each move reads one step, and commits on condition that the run is unchanged. The run's cursor names
the only call that may claim a key, so a call that the gate has given up on can never run late.
"""

from dataclasses import dataclass, replace

from ringi.core.days import day_of
from ringi.core.errors import Conflicting
from ringi.core.storage.store import CapReached, Change, unchanged
from ringi.gate.approvals.record import approval_key
from ringi.gate.approvals.votes import satisfies
from ringi.gate.calls.proposal import Proposal
from ringi.gate.calls.record import (
    GRANT_SECONDS,
    CallRecord,
    CallRef,
    Grant,
    StepOf,
    call_digest,
    call_key,
)
from ringi.gate.calls.reports import Findings, Phase, Report
from ringi.gate.calls.results import (
    DEFINITION_CHANGED,
    NO_ANSWER,
    STALE,
    Result,
    denied,
    errored,
    watched,
)
from ringi.gate.grants import Verdict, waiting_for
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.limits.breakers import Circuit
from ringi.gate.limits.pauses import tool_pause
from ringi.gate.policy import Denial, Permit, judge
from ringi.gate.procedures import amounts, renewals, rules
from ringi.gate.procedures.boundaries import finish
from ringi.gate.procedures.handouts import Handout
from ringi.gate.procedures.judge import Judge
from ringi.gate.procedures.planning import decided, part_of
from ringi.gate.procedures.records import StepRecord, step_key
from ringi.gate.procedures.results import fitted, is_done, needs_undoing
from ringi.gate.published.records import InForce
from ringi.gate.requirements import Requirement
from ringi.gate.routes import staffed
from ringi.gate.run_endings import end_run
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.procedures import Cursor
from ringi.gate.runs.record import Run
from ringi.gate.undos import announce_undo, follow_undos, undo_of
from ringi.gate.waiting_runs import awaited_by
from ringi.gate.worker.admission import PAUSED
from ringi.gate.worker.amounts import OVER_THE_CAP
from ringi.wire.codes import RelayedCode, call_error

# What the state machine does next. None: a change was stored, and the next move follows at once.
Move = Handout | Verdict | None

_CANCELLED = denied("run_ended", "The run was cancelled before this step ran.")


def move(
    deployment: RunServices,
    run: Run,
    cursor: Cursor,
    proposal: Proposal,
    in_force: InForce,
    receipt: str | None,
) -> Move:
    ref = CallRef(
        tenant=run.tenant, run_id=run.id, tool=cursor.tool, step=proposal.step, index=cursor.index
    )
    if rules.is_over(cursor):
        if call := deployment.store.get(call_key(ref)):
            finish(deployment, run, cursor, call)
            return None
    elif step := deployment.store.get(step_key(ref, cursor.number)):
        its_judge = Judge.of(deployment, run, proposal, ref, in_force)
        turn = _Turn(deployment, run, cursor, step, its_judge, receipt)
        return turn.undo() if cursor.undoing else turn.do()
    end_run(deployment, run.key(), "failed", "run_lost", detail="Its steps' records are gone.")
    return Verdict()


@dataclass(frozen=True)
class _Turn:
    """The turn of one step, or of its undo."""

    deployment: RunServices
    run: Run
    cursor: Cursor
    step: StepRecord
    judge: Judge
    receipt: str | None

    def do(self) -> Move:
        if self.step.granted:
            return self._follow(self.step.ref)
        if self.run.leaving:
            return self._go_on(rules.given_up(self.cursor, _CANCELLED.error))
        if self.step.result:
            return self._record(self._still_true(self.step.result))
        if self.cursor.renewing or rules.needs_new_approval(self.cursor, self.deployment.now()):
            return self._ask_again()
        return self._grant_step()

    def _ask_again(self) -> Move:
        cursor, procedure = self.cursor, self.step.procedure
        return renewals.renew(self.deployment, self.run, cursor, procedure, self.judge)

    @property
    def _policy_version(self) -> int:
        return self.judge.given.policy_version

    def _was_agreed_under_another_policy(self) -> bool:
        if self.cursor.approval_id:
            key = approval_key(self.run.tenant, self.cursor.approval_id)
            approval = self.deployment.store.get(key)
            return bool(approval and approval.current.policy_version != self._policy_version)
        return bool(self.step.ruling and self.step.ruling.policy_version != self._policy_version)

    def _is_now_forbidden(self, procedure: CallRecord | None) -> bool:
        """Whether a policy that was published after it began denies the procedure's own call."""
        grant = procedure.grant if procedure else None
        if not (procedure and grant) or grant.policy_version == self._policy_version:
            return False
        report = self.deployment.store.latest(Report(ref=procedure.ref))
        facts = report.findings.facts if report.findings else {}
        given, ref = replace(self.judge.given, facts=facts), procedure.ref
        judged = judge(self.deployment, procedure.agent, ref.tool, procedure.arguments, given)
        return isinstance(judged, Denial)

    def undo(self) -> Move:
        if self.step.undo_begun:
            return self._follow(self.step.undo_ref)
        if self.step.undo and needs_undoing(self.step):
            return self._propose_undo()
        return self._go_on(rules.after_undo(self.cursor))

    def _still_true(self, result: Result) -> Result:
        """A step was found done when it was first checked. Someone may have undone it since."""
        entry = self._entry_of(result) if is_done(result) else None
        return STALE if entry and (entry.is_undone or entry.is_being_undone) else result

    def _entry_of(self, result: Result) -> Entry | None:
        effect = EffectKey.parse(result.key or "")
        return self.deployment.store.get(entry_key(effect)) if effect else None

    def _grant_step(self) -> Move:
        deployment, step, cursor = self.deployment, self.step, self.cursor
        pause = tool_pause(self.run.tenant, cursor.tool)
        own = [call_key(step.procedure)] if self._policy_version else []
        found = deployment.store.read([call_key(step.ref), pause.key(), *own])
        if not (call := found.get(call_key(step.ref))):
            return self._record(NO_ANSWER)
        if found.latest(pause).paused:
            return self._go_on(rules.given_up(cursor, PAUSED.error))
        if self._is_now_forbidden(found.get(call_key(step.procedure))):
            return self._go_on(rules.given_up(cursor, call_error("denied_by_rule")))
        tool, findings = self.judge.tool(step.tool), step.findings
        judged = self.judge(tool, call.arguments, findings.repetition, findings.facts)
        ruling, checked = self.judge.ruling(judged), call.but(ruling=step.ruling)
        rejudged = checked.rejudged(ruling, "final", deployment.now())
        if isinstance(permit := self._permit(judged, step.required), Result):
            if isinstance(judged, Permit) and self._was_agreed_under_another_policy():
                return self._ask_again()
            return self._record(permit, self._refused(call, permit), *rejudged)
        if refusal := announce_undo(deployment, call):
            return self._record(refusal, self._refused(call, refusal))
        today = day_of(deployment.now(), deployment.options)
        totals, moves = amounts.moved_to(today, cursor.reserved)
        totals, share = amounts.share_of(deployment, totals, call, permit.args)
        grant = self._grant_for(call, step.findings, cursor.approved_until).but(
            reserved=share, facts=permit.facts
        )
        granted: list[Change] = [step.but(granted=True), call.but(grant=grant), *moves, *rejudged]
        try:
            return self._go_on(cursor.but(open_call=call.ref.id, reserved=totals), *granted)
        except CapReached:
            return self._go_on(rules.given_up(cursor, OVER_THE_CAP.error))

    def _permit(self, judged: Permit | Denial, planned: Requirement | None) -> Permit | Result:
        """A call is judged again at its turn, since the policy may have changed."""
        findings = self.step.findings
        if isinstance(judged, Denial):
            return judged.late_result
        if judged.required is None or judged.required == planned:
            return judged
        required = staffed(self.deployment, judged.required, findings.people, self.run.caller)
        key = approval_key(self.run.tenant, self.cursor.approval_id or "")
        approval = self.deployment.store.get(key) if self.cursor.approval_id else None
        return judged if approval and satisfies(approval, required) else DEFINITION_CHANGED

    def _grant_for(self, call: CallRecord, findings: Findings, use_by: float | None) -> Grant:
        return Grant(
            use_by=use_by,
            policy_version=self._policy_version,
            version=findings.effect.version if findings.effect else None,
            approval_id=self.cursor.approval_id,
            approved_digest=call_digest(
                call.ref.tool, call.arguments, findings.key, findings.preview
            )
            if self.cursor.approval_id
            else None,
        )

    def _propose_undo(self) -> Move:
        deployment, step = self.deployment, self.step
        original = self._entry_of(step.result) if step.result else None
        procedure = deployment.store.get(call_key(step.procedure))
        # The step's tool wrote that result, so undo only an effect that this very step claimed.
        if not (original and procedure and original.call_id == step.ref.id):
            return self._record(NO_ANSWER)
        try:
            undo = undo_of(deployment, original)
        except Conflicting as refusal:
            return self._record(errored(RelayedCode(refusal.code), refusal.detail))
        if undo.tool.name != step.undo:
            return self._record(DEFINITION_CHANGED)
        permit = self._permit(self.judge(undo.tool, undo.arguments), step.undo_required)
        if isinstance(permit, Result):
            return self._record(permit)
        if permit.args.canonical != step.undo_arguments:
            return self._record(DEFINITION_CHANGED)
        place = StepOf(index=self.cursor.index, number=step.number, is_undo=True)
        call = part_of(procedure, step.undo_ref, permit, place).but(undoing=undo.undoing)
        call = call.but(ruling=self.judge.ruling(permit))
        event = decided(call, procedure, permit, deployment.now())
        cursor = self.cursor.but(open_call=call.ref.id)
        return self._go_on(cursor, step.but(undo_begun=True), call, event)

    def _grant_undo(self, call: CallRecord, findings: Findings) -> Move:
        """The procedure's approval covers a late undo too. Its grant lasts an hour from now."""
        deployment, now = self.deployment, self.deployment.now()
        # Only now are the undo's facts known.
        tool = deployment.catalog.reachable_tool(call.agent, call.ref.tool)
        judged = self.judge(tool, call.arguments, None, findings.facts)
        rejudged = call.rejudged(self.judge.ruling(judged), "final", now)
        if isinstance(permit := self._permit(judged, self.step.undo_required), Result):
            return self._record(permit, self._refused(call, permit), *rejudged)
        if refusal := announce_undo(deployment, call):
            return self._record(refusal, self._refused(call, refusal))
        grant = self._grant_for(call, findings, now + GRANT_SECONDS).but(facts=permit.facts)
        return self._go_on(self.cursor, call.but(grant=grant), *rejudged)

    def _follow(self, ref: CallRef) -> Move:
        """Hand out the open call, or find out what became of it."""
        store, blank = self.deployment.store, Report(ref=ref)
        found = store.read([call_key(ref), blank.key().abridged()])
        call, report = found.get(call_key(ref)), found.latest(blank)
        # A delivery that is still running may claim its key until this condition is committed.
        fence = unchanged(report)
        if (watch := report.watch) and (not report.result or report.result.watch):
            entry = store.get(entry_key(watch.effect))
            if entry and (result := watched(watch, entry)).watch:
                return self._halt(entry)
            return self._record(result if entry else NO_ANSWER, fence, report=report)
        if report.result or not call:
            return self._record(report.result or NO_ANSWER, fence, report=report)
        if self.run.leaving and not self.cursor.undoing:
            return self._record(_CANCELLED, fence, self._refused(call, _CANCELLED), report=report)
        if report.findings and not call.grant:
            return self._grant_undo(call, report.findings)
        if report.is_outdated(call, self._policy_version):
            return self._grant_again(call, report)
        if report.is_held(call):
            return self._hold(call, report)
        phase: Phase = "run" if call.grant else "check"
        handout = Handout(phase, [ref], f"{ref.id}/{phase}/{call.released_at}")
        if handout.receipt != self.receipt:
            return handout
        return self._record(NO_ANSWER, fence, self._refused(call, NO_ANSWER), report=report)

    def _grant_again(self, call: CallRecord, report: Report) -> Move:
        """The tenant has published between this call's grant and its start."""
        assert call.grant
        findings = report.findings or Findings()
        tool = self.deployment.catalog.reachable_tool(call.agent, call.ref.tool)
        repetition = None if self.cursor.undoing else findings.repetition
        judged = self.judge(tool, call.arguments, repetition, findings.facts)
        rejudged = call.rejudged(self.judge.ruling(judged), "final", self.deployment.now())
        planned = self.step.undo_required if self.cursor.undoing else self.step.required
        if isinstance(permit := self._permit(judged, planned), Result):
            refused = self._refused(call, permit)
            return self._record(permit, unchanged(report), refused, *rejudged, report=report)
        grant = call.grant.but(policy_version=self._policy_version, facts=permit.facts)
        return self._go_on(
            self.cursor, call.but(grant=grant, released_at=report.held_at), *rejudged
        )

    def _halt(self, entry: Entry) -> Move:
        deployment, run = self.deployment, self.run
        if deployment.now() >= run.must_end_at:
            end_run(deployment, run.key(), "stopped", "timeout")
            return Verdict()
        cursor = rules.halted(self.cursor, str(entry.effect))
        return self._wait(cursor, run.must_end_at, awaited_by(entry, run))

    def _hold(self, call: CallRecord, report: Report) -> Move:
        circuit = self.deployment.store.latest(Circuit(tenant=call.ref.tenant, tool=call.ref.tool))
        cursor = self.cursor.but(held_since=self.cursor.held_since or report.held_at)
        until = rules.held_until(cursor, call, report, circuit)
        if self.deployment.now() < until:
            return self._wait(cursor, until)
        return self._go_on(cursor, call.but(released_at=report.held_at))

    def _wait(self, cursor: Cursor, until: float, *changes: Change) -> Verdict:
        run = waiting_for(self.deployment, self.run.but(procedure=cursor), [], until)
        self.deployment.commit([run, *changes])
        return Verdict(wait_until=until, waiting=run.stored())

    def _refused(self, call: CallRecord, refusal: Result) -> Change:
        return call.event("call.refused", self.deployment.now(), error=refusal.error)

    def _record(self, result: Result, *changes: Change, report: Report | None = None) -> Move:
        """Store the certain outcome of the step or its undo, and move the cursor on."""
        step, cursor, result = self.step, self.cursor, fitted(result, self.cursor.steps)
        # If this call undid an effect, the next step must find that effect marked.
        if report:
            follow_undos(self.deployment, [report])
        if cursor.undoing:
            return self._go_on(rules.after_undo(cursor), step.but(undo_result=result), *changes)
        # The ledger frees the amount of a claim that fails. A step that made none frees it here.
        is_unclaimed = report is not None and not report.own_claim
        call = self.deployment.store.get(call_key(step.ref)) if is_unclaimed else None
        share = call.grant.reserved if call and call.grant else None
        freed = share.release() if share else []
        following = rules.after_step(cursor, result)
        # Even the last step is undone, if the run was cancelled before its outcome was known.
        if self.run.leaving and not following.undoing:
            following = rules.given_up(following, _CANCELLED.error)
        elif self.run.leaving:
            following = following.but(cut_short=_CANCELLED.error)
        return self._go_on(following, step.but(result=result), *changes, *freed)

    def _go_on(self, cursor: Cursor, *changes: Change) -> Move:
        run = waiting_for(self.deployment, self.run.but(procedure=cursor), [])
        self.deployment.commit([run, *changes])
        return None
