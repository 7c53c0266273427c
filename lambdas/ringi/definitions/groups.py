"""The Cognito groups that a deployment's definitions name."""

from collections.abc import Iterable

from ringi.definitions.agents import Agent, reachable_tools
from ringi.definitions.tools.reviews import Review


def named_groups(agents: Iterable[Agent]) -> list[str]:
    """Those whose members may use an agent, or approve a call.

    A rule's `when` is a function, so a group that only it tests for cannot be found here.
    """
    groups: set[str] = set()
    for agent in agents:
        effects = (tool.effect for tool in reachable_tools(agent).values() if tool.effect)
        outcomes = [*(rule.then for rule in agent.policy.rules), *(each.again for each in effects)]
        groups.update(agent.groups)
        groups.update(tool.approver_group for tool in reachable_tools(agent).values())
        groups.update(each.group for each in outcomes if isinstance(each, Review) and each.group)
    return sorted(groups)
