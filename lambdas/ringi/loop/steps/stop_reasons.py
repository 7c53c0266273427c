"""When a run stops. Pure."""

from collections import Counter

from ringi.core.values import canonical_json
from ringi.definitions.policy import Policy
from ringi.gate.calls.results import SUCCESSES
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import Turn
from ringi.loop.model.replies import ModelReply
from ringi.wire.codes import RunReason

_CUT_SHORT: dict[str, RunReason] = {
    "max_tokens": "max_tokens",
    "guardrail_intervened": "guardrail",
    "content_filtered": "content_filtered",
    "model_context_window_exceeded": "context_window",
}


def before_the_model(
    policy: Policy, run: AgentRun, turn: Turn, *, paused: bool
) -> RunReason | None:
    failures = {
        (proposal.ref.tool, canonical_json(proposal.arguments), proposal.ref.step)
        for proposal, result in turn.calls()
        if result.outcome not in (*SUCCESSES, "accepted", "in_doubt")
    }
    # Identical calls in one reply count once, because the model had no failure to learn from.
    repeats = Counter((tool, arguments) for tool, arguments, _ in failures)
    if paused:
        return "paused"
    if run.steps >= policy.max_steps:
        return "max_steps"
    if run.working_ms >= policy.timeout_ms:
        return "timeout"
    if max(repeats.values(), default=0) >= policy.max_repeated_failures:
        return "repeated_failure"
    return None


def cut_short(reply: ModelReply) -> RunReason | None:
    return _CUT_SHORT.get(reply.stop_reason)


def is_usable(reply: ModelReply) -> bool:
    answered = reply.text and reply.stop_reason in ("end_turn", "stop_sequence")
    return bool(answered or reply.uses or cut_short(reply))


def after_proposing(
    policy: Policy, run: AgentRun, proposals: list[ProposedCall]
) -> RunReason | None:
    """The model hears once that it is out of calls, so that it can answer with what it has."""
    errors = {proposal.refusal.error for proposal in proposals if proposal.refusal}
    if "max_steps" in errors:
        return "max_steps"
    if proposals and run.calls > policy.max_tool_calls:
        return "max_tool_calls"
    return "timeout" if "timeout" in errors else None
