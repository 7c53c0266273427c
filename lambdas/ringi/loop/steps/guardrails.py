"""Bedrock Guardrails. Converse would skip tool results, so Ringi applies the guardrail itself."""

from dataclasses import replace

from ringi.gate.calls.results import Result, unsettled_message
from ringi.loop.conversation.model_texts import context_text, result_text
from ringi.loop.conversation.trust import carries_untrusted_text
from ringi.loop.conversation.turns import Step, Turn
from ringi.loop.model.failures import ModelFailure
from ringi.loop.model.replies import ModelReply
from ringi.loop.services import ModelServices

_WITHHELD = "A guardrail withheld what this tool returned."


def screened_turns(deployment: ModelServices, turns: list[Turn]) -> list[Turn]:
    """Leave out earlier turns with no reply, whose prompts were blocked or never screened."""
    if not deployment.options.guardrail_id:
        return turns
    return [turn for turn in turns[:-1] if turn.steps] + turns[-1:]


def prompt_is_blocked(deployment: ModelServices, turn: Turn) -> bool | ModelFailure:
    if not deployment.options.guardrail_id or turn.steps:
        return False
    text = "\n".join(filter(None, [context_text(turn.prompt, current=True), turn.prompt.text]))
    return deployment.bedrock.guardrail_intervenes(deployment.options, "INPUT", text)


def screened_results(deployment: ModelServices, step: Step) -> list[Result] | ModelFailure:
    """A withheld result keeps its outcome, so the model still hears the truth about effects."""
    results = []
    for proposal, result in step.calls():
        if deployment.options.guardrail_id and carries_untrusted_text(proposal, result):
            text = result_text(result)
            blocked = deployment.bedrock.guardrail_intervenes(deployment.options, "INPUT", text)
            if isinstance(blocked, ModelFailure):
                return blocked
            if blocked:
                result = result.but(
                    value=None, message=unsettled_message(result) if result.watch else _WITHHELD
                )
        results.append(result)
    return results


def screened_reply(deployment: ModelServices, reply: ModelReply) -> ModelReply | ModelFailure:
    if not deployment.options.guardrail_id or not reply.text:
        return reply
    blocked = deployment.bedrock.guardrail_intervenes(deployment.options, "OUTPUT", reply.text)
    if isinstance(blocked, ModelFailure):
        return blocked
    if blocked:
        return replace(
            reply, text="", reasoning=(), uses=(), output=None, stop_reason="guardrail_intervened"
        )
    return reply
