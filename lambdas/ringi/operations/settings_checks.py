"""Mistakes that show only when agents meet a deployment's settings."""

import re
from collections.abc import Iterable

from ringi.core.errors import DefinitionError
from ringi.core.settings import MODEL_ID_PATTERN
from ringi.core.stack_settings import Settings
from ringi.definitions.agents import Agent, reachable_tools
from ringi.definitions.groups import reviews_of
from ringi.definitions.policy import seconds_to_decide
from ringi.definitions.tools.schema import input_schema
from ringi.loop.model.prices import price_of

# Lambda allows 4 KB of environment. The rest is for the names of tables, and a tool's own.
MAX_OPTIONS_BYTES = 2000
# Step Functions ends an execution after a year.
LONGEST_WAIT_DAYS = 365
JAPAN = ("ap-northeast-1", "ap-northeast-3")


def model_ids(settings: Settings, agents: Iterable[Agent]) -> list[str]:
    """Every model that a run of these agents could call."""
    asked_for = (model_id for agent in agents for model_id in agent.models)
    return list(
        dict.fromkeys(filter(None, (settings.model_id, settings.fallback_model_id, *asked_for)))
    )


def options_bytes(settings: Settings) -> int:
    return len(settings.options().model_dump_json(exclude_none=True).encode())


def check_agents(agents: Iterable[Agent], settings: Settings) -> None:
    if options_bytes(settings) > MAX_OPTIONS_BYTES:
        raise DefinitionError(
            f"The settings take over {MAX_OPTIONS_BYTES} bytes of each function's environment. "
            "Keep only the deployed model in `prices`, or declare fewer `services`."
        )
    for agent in agents:
        for tool in (*agent.tools, *reachable_tools(agent).values()):
            input_schema(tool)
        caps = agent.policy.spend
        for model_id in model_ids(settings, [agent]) if agent.has_model else ():
            _check_model(model_id, settings.region)
            if (caps.run_usd or caps.daily_usd) and not price_of(model_id, settings):
                raise DefinitionError(
                    f"{agent.name} has a dollar cap, but {model_id} has no price. "
                    "Add one to the `prices` setting, or cap tokens."
                )
        seconds = seconds_to_decide(agent.policy, settings)
        _check_wait(agent, seconds, settings)
        for stage in (each for review in reviews_of(agent) for each in review.route or ()):
            lasts = stage.timeout.total_seconds() if stage.timeout else seconds
            _check_wait(agent, lasts, settings)
            if stage.escalate_after and stage.escalate_after.total_seconds() >= lasts:
                raise DefinitionError(
                    f"The stage {stage.name!r} of {agent.name} would expire before it escalates. "
                    "Give it a timeout that is longer than its escalate_after."
                )


def _check_wait(agent: Agent, seconds: float, settings: Settings) -> None:
    if seconds >= settings.conversation_days * 86_400:
        raise DefinitionError(
            f"An approval of {agent.name} could outlast its conversation. "
            "Shorten the approval timeout, or raise conversation_days."
        )
    if seconds >= LONGEST_WAIT_DAYS * 86_400:
        raise DefinitionError(
            f"An approval of {agent.name} could outlast its execution. Keep approval_timeout "
            f"and approval_timeout_seconds under {LONGEST_WAIT_DAYS} days."
        )


def _check_model(model_id: str, region: str) -> None:
    """These would deploy, and then fail at the first model call."""
    if not re.fullmatch(MODEL_ID_PATTERN, model_id):
        raise DefinitionError(f"{model_id!r} is not the id of a model or profile.")
    if model_id.startswith("jp.") and region not in JAPAN:
        raise DefinitionError(
            f"The model_id {model_id} is served only in {' and '.join(JAPAN)}. "
            f"Set model_id to a model or profile of {region}."
        )
    if not model_id.startswith("arn:"):
        return
    if f":bedrock:{region}:" not in model_id:
        raise DefinitionError(f"The model_id {model_id} is not a Bedrock ARN of {region}.")
    if ":prompt/" in model_id or "prompt-router/" in model_id:
        raise DefinitionError(
            "The model_id must name a model or a profile, not a prompt or router."
        )
