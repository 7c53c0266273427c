"""`ringi policy`: print the Cedar schema, and test a policy. Neither needs a stack."""

from pathlib import Path
from typing import Annotated

import typer

from ringi_cli import output
from ringi_cli.commands.options import AsJson

app = typer.Typer(help="Write, test and publish Cedar policies.", no_args_is_help=True)


@app.command()
def schema(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="An agent or a toolbox, as in shop.agent:agent."),
    ],
) -> None:
    """Print the Cedar schema of the tools: all that a rule can read."""
    from ringi.definitions.agents import vocabulary_of
    from ringi_cli.policy_cases import import_agent

    print(vocabulary_of([import_agent(path) for path in agents]).schema(), end="")


@app.command("test")
def run_cases(
    file: Annotated[Path, typer.Argument(help="A TOML file of calls and expected decisions.")],
    cedar: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A tenant's set, to apply in addition to the agent's."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge a file of cases offline. It runs no tool and no check, and exits with 1 on failure."""
    from ringi_cli.policy_cases import run_file

    results = run_file(file, cedar)
    passed = sum(not result.fault for result in results)
    if as_json:
        cases = [result.model_dump() for result in results]
        output.print_json({"passed": passed, "failed": len(results) - passed, "cases": cases})
    else:
        for result in results:
            if result.fault:
                output.say(f"Failed: {result.name}. {result.fault}")
        output.say(f"{passed} of {len(results)} cases passed.")
    if passed < len(results):
        raise typer.Exit(1)
