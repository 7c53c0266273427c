"""Judge a planned procedure's steps again, once its tenant has published a newer policy."""

from dataclasses import replace

from ringi.gate.calls.record import CallRecord, call_key
from ringi.gate.calls.results import DEFINITION_CHANGED
from ringi.gate.grants import Steps
from ringi.gate.policy import Denial, Permit
from ringi.gate.procedures.judge import Judge
from ringi.gate.procedures.planning import required_for
from ringi.gate.procedures.records import Plan, StepRecord, read_steps
from ringi.gate.requirements import Requirement, combined


def steps_as_judged_now(judge: Judge, procedure: CallRecord, plan: Plan) -> Steps:
    """The steps still to run can only come to need more, or be refused all together."""
    planned = Steps(plan.findings, plan.required, plan.beside_a_route)
    if plan.policy_version == judge.given.policy_version:
        return planned
    store = judge.deployment.store
    steps = read_steps(store, procedure.ref, len(procedure.step_tools))
    steps = [step for step in steps if not step.result]
    found = store.read(call_key(step.ref) for step in steps)
    now_needed: list[StepRecord] = []
    for step in steps:
        if not (call := found.get(call_key(step.ref))):
            return replace(planned, refusal=DEFINITION_CHANGED)
        findings, tool = step.findings, judge.tool(step.tool)
        judged = judge(tool, call.arguments, findings.repetition, findings.facts)
        if isinstance(judged, Denial):
            return replace(planned, refusal=judged.late_result, ruling=judge.ruling(judged))
        undo = judge(tool.undo, step.undo_arguments or {}) if tool and step.undo else None
        undo_required = undo.required if isinstance(undo, Permit) else None
        now_needed.append(step.but(required=judged.required, undo_required=undo_required))
    required = required_for(judge.deployment, now_needed, procedure.caller)
    beside = required_for(judge.deployment, now_needed, procedure.caller, with_default=False)
    return Steps(plan.findings, _both(plan.required, required), _both(plan.beside_a_route, beside))


def _both(one: Requirement | None, other: Requirement | None) -> Requirement | None:
    return combined([one, other]) if one and other else one or other
