"""End a toolbox's run once its one call has a result. No model is asked."""

from ringi.gate.proposals import closed_step
from ringi.gate.run_endings import ending
from ringi.gate.runs.executions import RunServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Results, message
from ringi.loop.conversation.turns import Step
from ringi.loop.requests.later_effects import claims_so_far


def end_with_result(deployment: RunServices, run: AgentRun, step: Step) -> AgentRun:
    """Raises LostRace if the run or the call has moved since `step` was read."""
    step.told = tuple(step.results)
    run = run.but(claims_by_its_end=claims_so_far(deployment, run, *next(step.calls())))
    told = message(run, run.steps, Results(results=step.told))
    run, closing = closed_step(run, step.reports, step.results, deployment.now())
    ended, changes = ending(deployment, run, "succeeded", None)
    deployment.commit([told, *closing, *changes])
    return ended.stored()
