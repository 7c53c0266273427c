"""Which calls a policy keeps out of Slack. Pure."""

from ringi.definitions.agents import all_tools, with_delegates
from ringi.definitions.catalog import Catalog
from ringi.definitions.procedures import Procedure


def kept_out_of_slack(catalog: Catalog, agent_name: str, tool_name: str) -> bool:
    """Whether any policy keeps this tool out of Slack, or a tool whose call it could reveal."""
    agent = catalog.agents.get(agent_name)
    tool = catalog.reachable_tool(agent_name, tool_name)
    if not (agent and tool):
        # The policy that kept it out may have been removed with it.
        return True
    listed = {name for each in catalog.agents.values() for name in each.policy.keep_out_of_slack}
    # An undo is given the arguments of the call that it reverses.
    listed |= {each.undo.name for each in map(catalog.tool, listed) if each and each.undo}
    # A plan restates the request, and so the arguments of any tool that could serve it.
    reached = all_tools(with_delegates([agent]).values()) if tool.is_plan else []
    steps = tool.uses if isinstance(tool, Procedure) else ()
    undos = (step.undo for step in steps if step.undo)
    return any(each.name in listed for each in (tool, *reached, *steps, *undos))
