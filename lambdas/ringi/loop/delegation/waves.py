"""Which steps of an accepted plan run next. Ringi decides this, with no model call. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ringi.definitions.plans import Plan, PlanStep
from ringi.gate.calls.results import NOT_APPROVED, Result
from ringi.loop.conversation.model_texts import shortened
from ringi.loop.conversation.turns import Turn
from ringi.wire.codes import CallError
from ringi.wire.values import JsonObject

MAX_BRIEFING_CHARACTERS = 8000
INVALID: CallError = "invalid_arguments"


@dataclass(frozen=True)
class Progress:
    plan: Plan
    # By step number, for the steps that have been handed out.
    results: dict[int, Result]

    def steps(self) -> Iterator[tuple[int, PlanStep, Result | None]]:
        return ((n, step, self.results.get(n)) for n, step in enumerate(self.plan.steps, start=1))


@dataclass(frozen=True)
class Assignment:
    number: int
    step: PlanStep
    briefing: JsonObject
    # None of the steps that it needs gave a finding.
    baseless: bool


def plans_of(turn: Turn) -> list[Progress]:
    """Each plan that was accepted, as an approver may have edited it."""
    plans: list[Progress] = []
    for proposal, result in turn.calls():
        if proposal.is_plan and result.outcome == "ok":
            plans.append(Progress(Plan.model_validate(result.arguments or proposal.arguments), {}))
        elif proposal.plan_step:
            plans[-1].results[proposal.plan_step] = result
    return plans


def next_wave(turn: Turn) -> list[Assignment]:
    return [
        _assignment(number, step, progress, turn.prompt.text)
        for progress in plans_of(turn)[-1:]
        for number, step, result in progress.steps()
        if not result and all(earlier in progress.results for earlier in step.after)
    ]


def was_sent_back(turn: Turn) -> bool:
    """Whether the model has been told of an invalid plan, and has made no valid one since."""
    errors = [p.refusal.error if p.refusal else None for p, _ in turn.calls() if p.is_plan]
    return [error for error in errors if error in (None, INVALID)][-1:] == [INVALID]


def was_turned_down(turn: Turn) -> bool:
    return any(p.is_plan and told.outcome in NOT_APPROVED for p, told in turn.calls())


def finding_of(result: Result) -> str | None:
    answer = result.value.get("answer") if isinstance(result.value, Mapping) else None
    return answer if result.outcome == "ok" and isinstance(answer, str) else None


def _assignment(number: int, step: PlanStep, progress: Progress, request: str) -> Assignment:
    needed = {earlier: finding_of(progress.results[earlier]) for earlier in step.after}
    findings = [
        {
            "agent": progress.plan.steps[earlier - 1].agent,
            "finding": shortened(text, MAX_BRIEFING_CHARACTERS) if text else "It is missing.",
        }
        for earlier, text in needed.items()
    ]
    briefing: JsonObject = {"users_request": shortened(request, MAX_BRIEFING_CHARACTERS)}
    briefing |= {"earlier_findings": findings} if findings else {}
    return Assignment(number, step, briefing, baseless=bool(needed) and not any(needed.values()))
