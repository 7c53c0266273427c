"""What a parent learns from a child: its result, and every call made below it. Pure."""

from ringi.gate.calls.results import EFFECT_UNKNOWN, PENDING, Result, denied, errored
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import CallBelow, ProposedCall, Reply
from ringi.wire.codes import RelayedCode

_NEVER_STARTED = denied("run_ended", "The run ended before this agent started.")


def result_of_child(child: AgentRun | None, last: Reply | None) -> Result:
    if not child:
        return _NEVER_STARTED
    if not child.ended:
        return PENDING
    if child.status == "succeeded" and last:
        return Result(outcome="ok", value={"answer": last.text})
    message = f"{child.agent} did not finish, so its findings are missing. Say so in your answer."
    return errored(RelayedCode(child.reason or "run_lost"), message)


def call_below(via: int, agent: str, proposal: ProposedCall, result: Result) -> CallBelow:
    """A child's call as its parent sees it: the outcome, without the tool's value or message."""
    return CallBelow(
        via=via,
        agent=agent,
        proposal=proposal,
        result=result.but(value=None, message=None),
        was_in_doubt=result.outcome in EFFECT_UNKNOWN,
    )
