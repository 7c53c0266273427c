"""Pass the gate with a step of a run whose calls may be procedures."""

from ringi.core.storage.store import Found, LostRace, retry_lost_races, unchanged
from ringi.gate import grants
from ringi.gate.calls.proposal import Proposal
from ringi.gate.calls.record import CallRecord, CallRef, call_key
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import NO_ANSWER
from ringi.gate.procedures.boundaries import begin
from ringi.gate.procedures.checks import next_to_check
from ringi.gate.procedures.handouts import Handout
from ringi.gate.procedures.judge import Judge
from ringi.gate.procedures.planning import Planning, gather_checks, propose_steps
from ringi.gate.procedures.policy_changes import steps_as_judged_now
from ringi.gate.procedures.progress import Move, move
from ringi.gate.procedures.records import plan_key
from ringi.gate.published.records import InForce
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import Run, referenced_run


def pass_gate(
    deployment: RunServices, reference: str, step: int, receipt: str | None
) -> Handout | grants.Verdict:
    """`receipt` is that of the handout which the state machine has just delivered, if any."""
    # Each move stores a change that brings the step nearer to its end, so this loop ends.
    while (next_move := _move(deployment, reference, step, receipt)) is None:
        pass
    return next_move


@retry_lost_races
def _move(deployment: RunServices, reference: str, step: int, receipt: str | None) -> Move:
    tenant, _, run_id = reference.partition("/")
    key, blank = referenced_run(reference), Proposal(tenant=tenant, run_id=run_id, step=step)
    in_force = InForce(tenant=tenant)
    found = deployment.store.read([key, blank.key(), in_force.key()])
    run, proposal, in_force = found.get(key), found.latest(blank), found.latest(in_force)
    if run and run.procedure and run.open_step == step:
        return move(deployment, run, run.procedure, proposal, in_force, receipt)
    if not run or run.open_step != step or run.leaving or not proposal.procedures:
        return grants.pass_gate(deployment, reference, step)

    refs = [ref for ref in proposal.calls if ref.index in proposal.procedures]
    found = deployment.store.read(
        key for ref in refs for key in (call_key(ref), Report(ref=ref).key(), plan_key(ref))
    )
    stored = [call for ref in refs if (call := found.get(call_key(ref)))]
    # The run that was read has no cursor, so such a procedure would count as over, and be skipped.
    if any(call.begun and not call.result for call in stored):
        raise LostRace("Another delivery began the procedure between the two reads")
    calls = [call for call in stored if _is_open(call, found)]
    if unplanned := [call for call in calls if not found.get(plan_key(call.ref))]:
        judge = Judge.of(deployment, run, proposal, unplanned[0].ref, in_force)
        return _plan(deployment, run, judge, unplanned[0], found, receipt)
    plans = {call.ref: plan for call in calls if (plan := found.get(plan_key(call.ref)))}
    steps = {
        call.ref: steps_as_judged_now(
            Judge.of(deployment, run, proposal, call.ref, in_force), call, plans[call.ref]
        )
        for call in calls
    }
    verdict = grants.pass_gate(deployment, reference, step, steps)
    # The calls up to a procedure that has begun were delivered before it.
    over = (call.ref.index for call in stored if call.begun)
    granted = _after(max(over, default=-1), verdict.granted)
    first = next((ref for ref in granted if ref in plans), None)
    if not first:
        return verdict if verdict.wait_until else grants.Verdict(granted=granted)
    # Writes run in the order in which they were proposed. The procedure's own function only checks
    # it again.
    # Under a newer policy the calls are handed out again, since their tools may have declined them.
    under = f"/{in_force.version}" if in_force.version else ""
    handout = Handout("run", granted[: granted.index(first) + 1], f"{first.id}/run{under}")
    if handout.receipt != receipt:
        return handout
    [call] = (each for each in calls if each.ref == first)
    findings = found.latest(Report(ref=first)).findings
    if findings and findings.confirmed:
        begin(deployment, run, call, plans[first])
    else:
        deployment.commit([unchanged(run), call.but(result=NO_ANSWER)])
    return None


def _after(index: int, granted: list[CallRef]) -> list[CallRef]:
    return [ref for ref in granted if ref.index > index]


def _is_open(call: CallRecord, found: Found) -> bool:
    """Whether its function has listed its steps, and it has no result yet."""
    report = found.latest(Report(ref=call.ref))
    return bool(report.findings) and not (call.refusal or call.result or report.result)


def _plan(
    deployment: RunServices,
    run: Run,
    judge: Judge,
    call: CallRecord,
    found: Found,
    receipt: str | None,
) -> Handout | None:
    findings = found.latest(Report(ref=call.ref)).findings
    assert findings
    planning, checked = Planning(deployment, run, call, findings, judge), f"{call.ref.id}/steps/"
    if receipt and receipt.startswith(checked):
        if following := next_to_check(planning, after=int(receipt.removeprefix(checked))):
            number, ref = following
            return Handout("check", [ref], f"{checked}{number}")
        gather_checks(planning)
        return None
    refs = propose_steps(planning)
    return Handout("check", refs, f"{checked}0") if refs else None
