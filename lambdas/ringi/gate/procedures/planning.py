"""Before anyone is asked: judge a procedure's steps, have each checked, and gather the findings."""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.core.storage.counters import have_room
from ringi.core.storage.store import Change, unchanged
from ringi.core.values import canonical_json
from ringi.definitions.procedures import MAX_REVIEWED_BYTES, MAX_STEPS_IN_A_RUN, OnFailure
from ringi.definitions.tools.undo_arguments import undo_arguments
from ringi.gate.approvals.descriptions import Description, describe
from ringi.gate.calls.copies import copies_in
from ringi.gate.calls.earlier_steps import StepList
from ringi.gate.calls.record import CallRecord, CallRef, StepOf, StepTools, call_key
from ringi.gate.calls.reports import Findings, ListedStep, Report
from ringi.gate.calls.results import NO_ANSWER, Result, denied, errored, unsuccessful
from ringi.gate.ledger.entities import folded
from ringi.gate.policy import Denial, Permit
from ringi.gate.procedures import amounts
from ringi.gate.procedures.judge import Judge
from ringi.gate.procedures.records import Plan, StepRecord, step_refs
from ringi.gate.procedures.results import final_result, fitted, is_done, with_steps
from ringi.gate.proposals import UNKNOWN_TOOL
from ringi.gate.requirements import Requirement, combined
from ringi.gate.routes import staffed
from ringi.gate.rulings import Ruling
from ringi.gate.runs.record import Run
from ringi.gate.services import CallServices
from ringi.gate.undos import direct_undo, earlier_reversals
from ringi.gate.worker.amounts import OVER_THE_CAP
from ringi.wire.callers import Caller
from ringi.wire.procedures import PlannedStep, StepView

# A transaction takes 100 items. Each step is stored with at most two others.
STEPS_AT_A_TIME = 33

_TOO_MANY_IN_THE_RUN = denied(
    "too_many_steps",
    f"The procedures of one run can have at most {MAX_STEPS_IN_A_RUN} steps in all. Nothing ran.",
)
_TOO_LARGE = errored("preview_too_large", "The steps are too large for a person to review.")
_REPEATED = unsuccessful("conflict", "conflict", "An earlier step has the same key.")
_UNSETTLED = unsuccessful(
    "conflict", "conflict", "An earlier call began the same action, which is not settled yet."
)


@dataclass(frozen=True)
class Planning:
    deployment: CallServices
    run: Run
    # The procedure's own call, and what its function reported.
    call: CallRecord
    findings: Findings
    judge: Judge

    @property
    def listed(self) -> Sequence[ListedStep]:
        return self.findings.steps or ()

    @property
    def on_failure(self) -> OnFailure:
        return self.judge.procedure.on_failure if self.judge.procedure else "stop"


def propose_steps(planning: Planning) -> list[CallRef]:
    """Store a call for each step, and return them. If the policy denies any, store none."""
    deployment, call = planning.deployment, planning.call
    if not (permits := _permits(planning)):
        return []
    if not call.step_tools:
        total = planning.run.procedure_steps + len(permits)
        if total > MAX_STEPS_IN_A_RUN:
            _refuse(planning, _TOO_MANY_IN_THE_RUN)
            return []
        # This comes first, because an erasure finds the calls of the steps through it.
        call = call.but(step_tools=tuple(_tools_of(planning, step) for step in planning.listed))
        deployment.commit([planning.run.but(procedure_steps=total), call])
    run = deployment.store.latest(planning.run)
    if run.ended:
        return []
    refs, now = step_refs(call), deployment.now()
    steps = tuple(
        ListedStep(tool=ref.tool, arguments=permit.args.canonical)
        for ref, permit in zip(refs, permits, strict=True)
    )
    lists = [StepList(ref=call.ref.but(tool=name), steps=steps) for name in {r.tool for r in refs}]
    found = deployment.store.read([*map(call_key, refs), *(each.key() for each in lists)])
    parts: list[list[Change]] = [[each] for each in lists if not found.get(each.key())]
    undone = call.undone_first
    for number, (ref, permit) in enumerate(zip(refs, permits, strict=True), 1):
        if not (step := found.get(call_key(ref))):
            step = part_of(call, ref, permit, StepOf(index=call.ref.index, number=number))
            step = step.but(ruling=planning.judge.ruling(permit))
            undoing = direct_undo(deployment, ref.tool, permit.args, call.caller)
            tool = deployment.catalog.reachable_tool(call.agent, ref.tool)
            earlier = earlier_reversals(deployment, tool, permit.args, call.caller)
            step = step.but(undoing=undoing, earlier_reversals=earlier, undone_first=undone)
            copies = copies_in(ref, call.caller, undoing)
            parts.append([step, decided(step, call, permit, now), *copies])
        undone = step.undone_by_now
    _commit_in_parts(deployment, run, parts)
    return refs


def part_of(procedure: CallRecord, ref: CallRef, permit: Permit, place: StepOf) -> CallRecord:
    """The call of a step or an undo. It shares the key with which the approval digests its text."""
    return CallRecord(
        ref=ref,
        agent=procedure.agent,
        caller=procedure.caller,
        arguments=permit.args.canonical,
        digest_key=procedure.digest_key,
        attributes=procedure.attributes,
        trace=procedure.trace,
        step_of=place,
    )


def decided(part: CallRecord, procedure: CallRecord, permit: Permit, now: float) -> Change:
    detail = part.ruling.detail if part.ruling else {}
    return part.event(
        "policy.decided",
        now,
        None,
        **detail,
        reason=permit.reason_codes,
        procedure=procedure.ref.id,
    )


def _tools_of(planning: Planning, step: ListedStep) -> StepTools:
    tool = planning.judge.tool(step.tool)
    undo = tool.undo if tool and planning.on_failure == "undo" else None
    return StepTools(tool=step.tool, undo=undo.name if undo else None)


def _permits(planning: Planning) -> list[Permit]:
    """The policy's permit for each step. An empty list means that this ended the procedure."""
    permits = []
    for number, step in enumerate(planning.listed, 1):
        judged = planning.judge(planning.judge.tool(step.tool), step.arguments)
        if isinstance(judged, Denial):
            _refuse(planning, judged.result, number, planning.judge.ruling(judged))
            return []
        permits.append(judged)
    if not permits:
        _conclude(planning, [])
    return permits


def _commit_in_parts(deployment: CallServices, run: Run, parts: list[list[Change]]) -> None:
    """Each commit requires the run to be unchanged, so no text is stored after an erasure."""
    for first in range(0, len(parts), STEPS_AT_A_TIME):
        batch = parts[first : first + STEPS_AT_A_TIME]
        deployment.commit([unchanged(run), *(change for part in batch for change in part)])


def gather_checks(planning: Planning) -> None:
    """Once the steps have been checked, store the procedure's plan, or else its result."""
    deployment, call = planning.deployment, planning.call
    if not (permits := _permits(planning)):
        return None
    refs = step_refs(call)
    found = deployment.store.read(
        key for ref in refs for key in (call_key(ref), Report(ref=ref).key().abridged())
    )
    steps: list[StepRecord] = []
    keys: set[str | None] = set()
    for number, (ref, permit) in enumerate(zip(refs, permits, strict=True), 1):
        step = checked_step(planning, number, permit, found.latest(Report(ref=ref)))
        if (key := _folded_key(planning, step)) and key in keys:
            return _refuse(planning, _REPEATED, number)
        if step.result and not is_done(step.result) and not _may_skip(planning, step.result):
            return _refuse(planning, step.result, number, step.ruling)
        keys.add(key)
        steps.append(step)
    if not (to_run := [step for step in steps if not step.result]):
        return _conclude(planning, steps)

    totals = amounts.totals_of(
        deployment, filter(None, (found.get(call_key(s.ref)) for s in to_run))
    )
    if isinstance(totals, Result):
        return _refuse(planning, totals)
    if totals and not have_room(deployment.store, amounts.taken(totals)):
        return _refuse(planning, OVER_THE_CAP)
    shown = [_shown(planning, *each).model_dump() for each in zip(steps, permits, strict=True)]
    if len(canonical_json(shown).encode()) > MAX_REVIEWED_BYTES:
        return _refuse(planning, _TOO_LARGE)

    preview = planning.findings.preview | {"on_failure": planning.on_failure, "steps": shown}
    plan = Plan(
        procedure=call.ref,
        on_failure=planning.on_failure,
        findings=planning.findings.but(preview=preview, steps=None),
        required=required_for(deployment, to_run, call.caller),
        policy_version=planning.judge.given.policy_version,
        beside_a_route=required_for(deployment, to_run, call.caller, with_default=False),
    )
    # An attempt that died may have stored some of these.
    earlier = deployment.store.read(step.key() for step in steps)
    parts: list[list[Change]] = []
    for step in steps:
        part = None if earlier.get(step.key()) else found.get(call_key(step.ref))
        rejudged = part.rejudged(step.ruling, "checked", deployment.now()) if part else []
        parts.append([step.but(revision=earlier.latest(step).revision), *rejudged])
    return _commit_in_parts(deployment, planning.run, [*parts, [plan]])


def _folded_key(planning: Planning, step: StepRecord) -> str | None:
    """Finds two steps that spell one entity differently, before the first of them has run."""
    tool = planning.judge.tool(step.tool)
    if not (step.effect_key and tool and tool.effect):
        return None
    entity = folded(step.entity, keep_case=tool.effect.case_sensitive)
    return canonical_json([step.tool, entity, step.effect_key.rpartition(":")[2]])


def required_for(
    deployment: CallServices,
    steps: Sequence[StepRecord],
    requester: Caller,
    *,
    with_default: bool = True,
) -> Requirement | None:
    """What all these steps and their undos need. An undo gets the people that its step named."""
    distinct = {
        canonical_json([required.model_dump(), step.findings.model_dump(include={"people"})]): (
            required,
            step.findings.people,
        )
        for step in steps
        for required in (step.required, step.undo_required)
        if required and (with_default or not required.is_default)
    }
    each = [staffed(deployment, *pair, requester) for pair in distinct.values()]
    return combined(each) if each else None


def _may_skip(planning: Planning, failure: Result) -> bool:
    """In a batch, an item that fails its check does not hold up the others. A cap holds up all."""
    return planning.on_failure == "continue" and failure.error != OVER_THE_CAP.error


def checked_step(planning: Planning, number: int, permit: Permit, report: Report) -> StepRecord:
    step = StepRecord(
        procedure=planning.call.ref,
        number=number,
        tool=report.ref.tool,
        entity=permit.args.entity,
        findings=Findings(),
    )
    if report.watch and (not report.result or report.result.watch):
        return step.but(result=_UNSETTLED.but(key=str(report.watch.effect)))
    if report.result or not report.findings:
        return step.but(result=fitted(report.result or NO_ANSWER, len(planning.listed)))
    # Only now is it known whether the step repeats an effect, which would need a person, and
    # what its facts are.
    tool, findings = planning.judge.tool(step.tool), report.findings
    judged = planning.judge(tool, permit.args.canonical, findings.repetition, findings.facts)
    step = step.but(ruling=planning.judge.ruling(judged))
    if isinstance(judged, Denial):
        return step.but(result=judged.result)
    step = step.but(findings=findings, required=judged.required)
    if not (tool and tool.undo and planning.call.step_tools[number - 1].undo == tool.undo.name):
        return step
    # A step that is itself the undo of an earlier effect cannot be undone.
    if findings.effect and findings.effect.undone_key:
        return step
    # If the policy would deny the undo, the approver sees that the step has none.
    undo = planning.judge(tool.undo, undo_arguments(tool, permit.args.canonical))
    if isinstance(undo, Denial):
        return step
    return step.but(
        undo=tool.undo.name, undo_arguments=undo.args.canonical, undo_required=undo.required
    )


def _shown(planning: Planning, step: StepRecord, permit: Permit) -> PlannedStep:
    tool = None if step.result else planning.judge.tool(step.tool)
    words = describe(tool, permit.args, step.findings.preview) or Description()
    return PlannedStep(
        number=step.number,
        tool=step.tool,
        arguments=permit.args.canonical,
        key=step.effect_key,
        entity=permit.args.entity if step.effect_key else None,
        preview=step.findings.preview,
        **dict(words),
        undo=step.undo,
        undo_arguments=step.undo_arguments,
        skipped=step.result and (step.result.error or step.result.outcome),
    )


def _conclude(planning: Planning, steps: Sequence[StepRecord]) -> None:
    """End a procedure that has no step to run. Nobody needs to be asked."""
    result = final_result(steps, "continue", None)
    event = planning.call.event(
        "procedure.ended", planning.deployment.now(), outcome=result.outcome, error=result.error
    )
    planning.deployment.commit([unchanged(planning.run), planning.call.but(result=result), event])


def _refuse(
    planning: Planning, refusal: Result, number: int | None = None, ruling: Ruling | None = None
) -> None:
    """Refuse the whole procedure. `number` and `ruling` are those of the step at fault."""
    call, views = planning.call, []
    for each, step in enumerate(planning.listed, 1):
        # The procedure's function wrote this name, so show it only if it is one of its tools.
        tool = step.tool if planning.judge.tool(step.tool) else UNKNOWN_TOOL
        view = StepView(number=each, tool=tool, outcome="not_run")
        if each == number:
            view = view.but(**refusal.model_dump(include={"outcome", "error", "message", "key"}))
            named = "" if tool == UNKNOWN_TOOL else f" ({tool})"
            message = f"No step ran, because step {each}{named} was refused. {refusal.message}"
            refusal = refusal.but(message=message, key=None)
        views.append(view)
    now, detail = planning.deployment.now(), ruling.detail if ruling else {}
    event = call.event("call.refused", now, None, **detail, error=refusal.error, step=number)
    refused = call.but(refusal=with_steps(refusal, views))
    planning.deployment.commit([unchanged(planning.run), refused, event])
