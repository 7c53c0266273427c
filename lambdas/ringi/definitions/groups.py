"""The reviews in a deployment's definitions, and the Cognito groups that they name."""

from collections.abc import Iterable

from ringi.definitions.agents import Agent, reachable_tools
from ringi.definitions.policy import cedar_of
from ringi.definitions.tools.reviews import Review


def reviews_of(agent: Agent) -> list[Review]:
    """Every review that a call of this agent could be put to."""
    effects = (tool.effect for tool in reachable_tools(agent).values() if tool.effect)
    outcomes = [*(rule.then for rule in agent.policy.rules), *(each.again for each in effects)]
    outcomes += cedar.reviews.values() if (cedar := cedar_of(agent.policy)) else ()
    return [each for each in outcomes if isinstance(each, Review)]


def named_groups(agents: Iterable[Agent]) -> list[str]:
    """Those whose members may use an agent, or approve a call.

    A rule's `when` is a function, so a group that only it tests for cannot be found here.
    """
    groups: set[str] = set()
    for agent in agents:
        groups.update(agent.groups)
        groups.update(cedar.groups if (cedar := cedar_of(agent.policy)) else ())
        groups.update(tool.approver_group for tool in reachable_tools(agent).values())
        groups.update(group for review in reviews_of(agent) for group in review.groups)
    return sorted(groups)
