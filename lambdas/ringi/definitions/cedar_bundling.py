"""The Cedar sets that a deployed function parses when it imports its agents."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ringi.definitions.agents import Agent, load_agents
from ringi.definitions.cedar.files import bundled_name
from ringi.definitions.policy import cedar_of

if TYPE_CHECKING:
    from ringi.definitions.cedar.sets import CedarSet

InUse = list[tuple[str, "CedarSet"]]


def sets_in_use(agent_paths: Sequence[str]) -> InUse:
    """Each with its agent's name. An agent that is merely defined in the same package counts."""
    agents = list(load_agents(agent_paths).values())
    packages = {path.partition(":")[0].partition(".")[0] for path in agent_paths}
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] in packages]
    beside = [each for module in modules for each in vars(module).values() if _is_agent(each)]
    return [(each.name, cedar) for each in (*beside, *agents) if (cedar := cedar_of(each.policy))]


def bundled_files(sets: InUse) -> dict[str, str]:
    """The text of each set that came from a file, by its place in a function's code."""
    return {bundled_name(agent, cedar.file): cedar.text for agent, cedar in sets if cedar.file}


def _is_agent(value: object) -> bool:
    # `isinstance` would wake a lazy proxy, such as a web framework's current request.
    return issubclass(type(value), Agent)
