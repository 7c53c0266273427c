"""A scripted stand-in for the model."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from ringi.loop.agent_run import AgentRun
from ringi.loop.model.bedrock import Bedrock
from ringi.loop.model.replies import ModelReply, parse_reply
from ringi.wire.values import JsonObject


@dataclass(frozen=True)
class ScriptedCall:
    tool: str
    arguments: JsonObject


Part = str | ScriptedCall
# One reply: a text, a call, or several of them at once.
Reply = Part | Sequence[Part]
# The replies in order. With delegates, the replies of each agent by its name.
Script = Sequence[Reply] | Mapping[str, Sequence[Reply]]


def call(tool: str, /, **arguments: Any) -> ScriptedCall:
    """A reply of the scripted model, in which it asks for `tool` with these arguments."""
    return ScriptedCall(tool, json.loads(to_json(arguments)))


class ScriptedModel(Bedrock):
    def __init__(self) -> None:
        # By the run that a person started.
        self.scripts: dict[str, Script] = {}
        # The run whose step is being taken, and how many replies it has had.
        self.asking: tuple[AgentRun, int] | None = None

    def converse(self, request: JsonObject, on_text: Callable[[str], None]) -> ModelReply:
        assert self.asking
        run, number = self.asking
        script = self.scripts[run.root_id]
        if isinstance(script, Mapping):
            replies = script.get(run.agent, ())
        else:
            replies = () if run.ancestors else script
        if number >= len(replies):
            raise AssertionError(f"The script has no reply number {number + 1} for {run.agent}.")
        reply = replies[number]
        parts = [reply] if isinstance(reply, str | ScriptedCall) else reply
        content = [
            {"text": part}
            if isinstance(part, str)
            else {"toolUse": {"name": part.tool, "input": part.arguments}}
            for part in parts
        ]
        usage = {"inputTokens": 0, "outputTokens": 0}
        message = {"message": {"content": content}}
        return parse_reply({"output": message, "stopReason": "end_turn", "usage": usage})
