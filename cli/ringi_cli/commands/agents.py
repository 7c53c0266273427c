"""`ringi agents`: what is deployed, and pausing it."""

import re
from typing import Annotated, Any

import typer
from rich.text import Text

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, Reason, Stage, path_segment

app = typer.Typer(help="List agents and tools; pause and resume them.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="An agent, a toolbox or a tool.")]
IsTool = Annotated[bool, typer.Option("--tool", help="NAME is a tool, and not an agent.")]


@app.command("list")
def index(account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """List the deployed agents, with their limits and tools."""
    api = target.connect(account, stage, default=target.OPERATOR)
    output.print_list(api.items("/v1/agents"), _print_agents, "agents", as_json=as_json)


@app.command()
def pause(
    name: Name,
    reason: Reason,
    tool: IsTool = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Pause an agent or a tool for your tenant, at once."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print_pause(api.send("PUT", _route(name, tool), {"reason": reason}), as_json)


@app.command()
def resume(
    name: Name,
    tool: IsTool = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Resume an agent or a tool."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print_pause(api.send("DELETE", _route(name, tool)), as_json)


def _route(name: str, tool: bool) -> str:
    if not tool:
        return f"/v1/pauses/agent/{path_segment(name)}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name.strip()):  # unlike an id, it may have capitals
        raise typer.BadParameter(f"{name[:80]!a} is not a tool's name.")
    return f"/v1/pauses/tool/{name.strip()}"


def _state(pausable: dict[str, Any]) -> Text:
    return output.status("paused" if pausable["paused"] else "active")


def _print_pause(pause: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(pause)
    else:
        output.say(f"The {pause['kind']} {pause['name']} is ", _state(pause), ".")


def _print_agents(agents: list[dict[str, Any]]) -> None:
    for number, agent in enumerate(agents):
        if number:
            output.say()
        output.say(
            output.text(agent["name"], "bold"), " is ", _state(agent), f", on {agent['model_id']}"
        )
        limits = "At most {max_steps} steps, {max_tool_calls} tool calls and {timeout_ms} ms a run"
        output.say(output.text(limits.format_map(agent), "dim"))
        if agent["delegates"]:
            output.say(output.text(f"Delegates to {', '.join(agent['delegates'])}", "dim"))
        output.print_table(
            ["Tool", "Writes", "Approval", "State", "Breaker"],
            [
                (
                    tool["name"],
                    "yes" if tool["writes"] else "-",
                    "always" if tool["approval_required"] else "-",
                    _state(tool),
                    output.status(tool["breaker"]),
                )
                for tool in agent["tools"]
            ],
        )
