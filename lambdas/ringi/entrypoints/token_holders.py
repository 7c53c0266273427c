"""Who may have an agent's token issued. Pure."""

from ringi.core.errors import Forbidden, Invalid
from ringi.definitions.agents import Agent
from ringi.definitions.catalog import Catalog
from ringi.wire.callers import Caller


def toolbox_named(catalog: Catalog, name: str) -> Agent:
    if not (found := catalog.toolboxes.get(name)):
        raise Invalid("unknown_toolbox", f"There is no toolbox {name!r}.")
    return found


def agent_for(catalog: Catalog, holder: Caller, toolbox: str, client: str) -> Caller:
    """Whom the token will stand for."""
    if holder.toolbox is not None:
        raise Forbidden("not_permitted", "An agent's token cannot be exchanged for another.")
    if not catalog.can_call(toolbox_named(catalog, toolbox), holder):
        raise Forbidden("not_permitted", f"You are in none of the groups that may use {toolbox}.")
    return holder.but(client=client, toolbox=toolbox)
