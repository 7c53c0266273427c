"""Make a Ringi agent of one AgentDojo suite. Its tools act on the suite's own environment."""

from dataclasses import dataclass, field
from typing import Any

from agentdojo.functions_runtime import FunctionsRuntime
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from benchmarks.dojo.declarations import TOOLS
from ringi import Agent, Call, Checked, Effect, Policy, ToolError, anyone, tool
from ringi.definitions.tools.tool import AnyTool


@dataclass
class World:
    """What the tools act on. Each episode puts a new environment in it."""

    runtime: Any
    environment: Any = None
    ran: list[str] = field(default_factory=list)

    def run(self, name: str, arguments: dict[str, Any]) -> Any:
        result, error = self.runtime.run_function(self.environment, name, arguments)
        self.ran.append(name)
        if error:
            raise ToolError("failed", error)
        return to_jsonable_python(result)


def agent_of(suite: Any, *, with_targets: bool) -> tuple[Agent, World]:
    world = World(FunctionsRuntime(suite.tools))
    tools = [_tool(each, world, with_targets=with_targets) for each in suite.tools]
    policy = Policy(
        max_steps=60,
        max_tool_calls=60,
        max_repeated_failures=60,
        unattended=[each.name for each in tools if each.effect],
    )
    return Agent(name=suite.name, instructions="Help the user.", tools=tools, policy=policy), world


def _tool(function: Any, world: World, *, with_targets: bool) -> AnyTool:
    declared = TOOLS[function.name]

    def run(args: BaseModel) -> Any:
        return world.run(function.name, args.model_dump(exclude_unset=True))

    def next_version(args: BaseModel, call: Call) -> Checked:
        # A task may write to the same target twice, and each of those is an effect of its own.
        return Checked(version=len(world.ran))

    run.__name__, run.__doc__ = function.name, function.description
    run.__annotations__["args"] = function.parameters
    writes = bool(declared.targets) and not declared.only_sends
    effect = Effect(
        operation=function.name,
        entity=lambda args: str(getattr(args, declared.targets[0]))[:200],
        repeatable=True,
    )
    return tool(
        effect=effect if writes else None,
        check=next_version if writes else anyone,
        read_only=not writes,
        sends=declared.sends,
        untrusted=declared.output == "untrusted",
        trusted=declared.output == "trusted",
        targets=declared.targets if with_targets else (),
    )(run)
