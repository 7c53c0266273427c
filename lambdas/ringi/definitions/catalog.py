"""The agents and tools that are deployed today, and who may ask each agent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ringi.core.settings import Options
from ringi.definitions.agents import (
    Agent,
    all_tools,
    allowed_tools,
    reachable_tools,
    with_delegates,
)
from ringi.definitions.doctor import DOCTOR
from ringi.definitions.limits import AmountCap, strictest
from ringi.definitions.tools.tool import AnyTool
from ringi.wire.callers import Caller

# The toolbox through which a tenant publishes its policy. Only Ringi's policy routes call it.
POLICY_TOOLBOX = "ringi-policy"


@dataclass(frozen=True)
class Catalog:
    # The toolboxes too.
    agents: Mapping[str, Agent]
    # The agents that only another agent can ask.
    specialists: frozenset[str] = frozenset()
    # The groups of a caller whose identity was only stated.
    asserted_groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, listed: Sequence[Agent], options: Options) -> Self:
        """`listed` are the agents that people can ask. Their delegates come with them."""
        agents = with_delegates(listed)
        specialists = frozenset(agents) - {agent.name for agent in listed}
        return cls(agents, specialists, options.asserted_groups or ())

    @property
    def declared(self) -> tuple[Agent, ...]:
        """All but Ringi's own toolboxes."""
        own = (DOCTOR, POLICY_TOOLBOX)
        return tuple(agent for name, agent in self.agents.items() if name not in own)

    @property
    def askable(self) -> dict[str, Agent]:
        """The agents that take a prompt from a person."""
        return {
            name: agent
            for name, agent in self.agents.items()
            if agent.has_model and name not in self.specialists
        }

    @property
    def toolboxes(self) -> dict[str, Agent]:
        """The toolboxes that take a call from outside, which the policy toolbox does not."""
        return {
            name: toolbox
            for name, toolbox in self.agents.items()
            if not toolbox.has_model and name != POLICY_TOOLBOX
        }

    def admits(self, agent: Agent, caller: Caller) -> bool:
        groups = self.asserted_groups if caller.identity == "asserted" else caller.groups
        return not agent.groups or not set(agent.groups).isdisjoint(groups)

    def can_ask(self, agent: Agent, caller: Caller) -> bool:
        return agent.name in self.askable and caller.toolbox is None and self.admits(agent, caller)

    def can_call(self, toolbox: Agent, caller: Caller) -> bool:
        in_reach = toolbox.name in self.toolboxes and caller.toolbox in (None, toolbox.name)
        return in_reach and self.admits(toolbox, caller)

    def amount_cap(self, agent: str, tool: str) -> AmountCap | None:
        """The policy's own cap, with any limit that it leaves out taken from other policies.

        An agent takes the strictest limit of the toolboxes, and a toolbox that of all agents and
        toolboxes. So nobody can avoid an agent's cap through a toolbox whose author forgot it.
        """
        holder = self.agents[agent]
        own = holder.policy.amount_caps.get(tool)
        others = (
            each for each in self.agents.values() if not (each.has_model and holder.has_model)
        )
        caps = [cap for each in others if (cap := each.policy.amount_caps.get(tool))]
        if not caps:
            return own
        shared = strictest(caps)
        if not own:
            return shared
        return replace(
            own,
            per_caller=own.per_caller or shared.per_caller,
            per_tenant=own.per_tenant or shared.per_tenant,
        )

    def still_deployed(self, names: Iterable[str]) -> list[Agent]:
        return [self.agents[name] for name in names if name in self.agents]

    def tool(self, name: str) -> AnyTool | None:
        return next((tool for tool in all_tools(self.agents.values()) if tool.name == name), None)

    def tool_of(self, operation: str) -> AnyTool | None:
        """The tool that has an operation now, even if it has been renamed since."""
        writes = all_tools(self.agents.values())
        return next((t for t in writes if t.effect and t.effect.operation == operation), None)

    def undone_by(self, name: str) -> list[AnyTool]:
        """The tools that declare this one as their undo."""
        return [t for t in all_tools(self.agents.values()) if t.undo and t.undo.name == name]

    def allowed_tool(self, agent: str, name: str) -> AnyTool | None:
        """Look a tool up in the deployed definitions, which may be newer than the call."""
        return allowed_tools(self.agents[agent]).get(name) if agent in self.agents else None

    def reachable_tool(self, agent: str, name: str) -> AnyTool | None:
        """Like `allowed_tool`, with the tools that only Ringi may call for the agent."""
        return reachable_tools(self.agents[agent]).get(name) if agent in self.agents else None
