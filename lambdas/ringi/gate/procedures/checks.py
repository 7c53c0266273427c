"""Check once more, in order, the steps whose checks depend on earlier steps.

All steps are first checked at once. A check that asks `call.earlier_steps` cannot be trusted then,
because one of those steps may turn out to be replayed or left out. Its tool reports nothing, and it
is handed out again here, when the fate of every step before it is known.
"""

from ringi.core.storage.store import unchanged
from ringi.gate.calls.earlier_steps import SkippedSteps
from ringi.gate.calls.procedure_indexes import step_ref
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Report
from ringi.gate.policy import Denial
from ringi.gate.procedures.planning import Planning, checked_step

# Reading all the remaining reports for each step would take quadratic time.
REPORTS_AT_A_TIME = 10


def next_to_check(planning: Planning, after: int) -> tuple[int, CallRef] | None:
    """The first step past number `after` that has no answer. Its tool is told what is skipped."""
    end = len(planning.call.step_tools) + 1
    for first in range(after + 1, end, REPORTS_AT_A_TIME):
        reports = _reports(planning, range(first, min(first + REPORTS_AT_A_TIME, end)))
        for number, report in reports.items():
            if not (report.findings or report.result or report.watch):
                _tell_what_is_skipped(planning, report.ref.tool, number - 1)
                return number, report.ref
    return None


def _tell_what_is_skipped(planning: Planning, tool: str, up_to: int) -> None:
    deployment = planning.deployment
    known = deployment.store.latest(SkippedSteps(ref=planning.call.ref.but(tool=tool)))
    if reports := _reports(planning, range(known.known_up_to + 1, up_to + 1)):
        more = [number for number, each in reports.items() if _is_skipped(planning, number, each)]
        known = known.but(known_up_to=up_to, numbers=(*known.numbers, *more))
        deployment.commit([unchanged(planning.run), known])


def _is_skipped(planning: Planning, number: int, report: Report) -> bool:
    step = planning.listed[number - 1]
    permit = planning.judge(planning.judge.tool(step.tool), step.arguments)
    return isinstance(permit, Denial) or bool(checked_step(planning, number, permit, report).result)


def _reports(planning: Planning, numbers: range) -> dict[int, Report]:
    call = planning.call
    blanks = {n: Report(ref=step_ref(call.ref, n, call.step_tools[n - 1].tool)) for n in numbers}
    if not blanks:
        return {}
    found = planning.deployment.store.read(each.key().abridged() for each in blanks.values())
    return {number: found.latest(each) for number, each in blanks.items()}
