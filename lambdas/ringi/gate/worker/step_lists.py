"""What a procedure's own function does: it lists the steps, and never runs one."""

from ringi.core.errors import ToolError
from ringi.core.event_loop import resolved
from ringi.core.values import canonical_json, is_plain_json
from ringi.definitions.procedures import MAX_REVIEWED_BYTES, MAX_STEPS, Procedure, Step
from ringi.definitions.tools.arguments import plain
from ringi.definitions.tools.direct_calls import A_PROCEDURE
from ringi.gate.calls.record import Grant
from ringi.gate.calls.reports import Findings, ListedStep
from ringi.gate.calls.results import STALE
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import facts_of, guarded
from ringi.gate.worker import attempts
from ringi.gate.worker.admission import CallSnapshot
from ringi.gate.worker.attempts import Ending, failed_with
from ringi.gate.worker.check import CheckedCall, run_the_check
from ringi.wire.codes import call_error


def serve_procedure(
    deployment: CallServices, procedure: Procedure, snapshot: CallSnapshot, deadline: float
) -> None:
    """Before its approval, check it and list its steps. Just before it starts, check it again."""
    ending = run_the_check(deployment, procedure, snapshot, deadline)
    if isinstance(ending, CheckedCall):
        first, grant = snapshot.report.findings, snapshot.call.grant or Grant()
        ending = _confirmed(first, grant, ending) if first else _listed(procedure, snapshot, ending)
    assert isinstance(ending, Ending), "A procedure has no effect of its own"
    attempts.end(deployment, procedure, snapshot, ending)


def _confirmed(first: Findings, grant: Grant, again: CheckedCall) -> Ending:
    if again.checked.preview != first.preview or not grant.rests_on(facts_of(again.checked)):
        return Ending(result=STALE)
    return Ending(findings=first.but(confirmed=True))


def _listed(procedure: Procedure, snapshot: CallSnapshot, found: CheckedCall) -> Ending:
    def list_steps() -> tuple[ListedStep, ...]:
        return _steps_in(resolved(procedure(found.args.parsed, snapshot.call.context())))

    steps = guarded(list_steps, A_PROCEDURE)
    if isinstance(steps, Failure):
        return failed_with(steps, ran=True)
    findings = Findings(
        preview=dict(found.checked.preview),
        people=found.checked.people,
        facts=facts_of(found.checked),
        steps=steps,
    )
    return Ending(findings=findings, ran=True)


def _steps_in(returned: object) -> tuple[ListedStep, ...]:
    if not isinstance(returned, list | tuple) or not all(isinstance(s, Step) for s in returned):
        raise ToolError(call_error("invalid_steps"), "A procedure must return a list of Step.")
    if len(returned) > MAX_STEPS:
        message = f"This takes {len(returned)} steps, and a procedure can have at most {MAX_STEPS}."
        raise ToolError(call_error("too_many_steps"), f"{message} Nothing ran.")
    steps = tuple(ListedStep(tool=step.tool, arguments=plain(step.arguments)) for step in returned)
    arguments = [step.arguments for step in steps]
    if not is_plain_json(arguments) or len(canonical_json(arguments).encode()) > MAX_REVIEWED_BYTES:
        message = "The steps are too large for a person to review. Nothing ran."
        raise ToolError(call_error("preview_too_large"), message)
    return steps
