"""`ringi runs`: what agents were asked, and what came of it."""

from typing import Annotated, Any, Literal

import typer

from ringi_cli import failed_calls, output, target, unknown_ids
from ringi_cli.commands.options import As, AsJson, Limit, RunId, Stage, name
from ringi_cli.errors import CommandError
from ringi_cli.hints import Hints
from ringi_cli.live_view import follow
from ringi_cli.views import runs

app = typer.Typer(help="List, read and cancel runs.", no_args_is_help=True)

Status = Literal["running", "waiting", "succeeded", "stopped", "failed", "cancelled"]


@app.command("list")
def index(
    status: Annotated[Status | None, typer.Option(case_sensitive=False, help="Only these.")] = None,
    agent: Annotated[str | None, typer.Option(callback=name, help="Only this agent's.")] = None,
    problem: Annotated[
        Literal["failed_tool", "in_doubt"] | None,
        typer.Option(help="Only those in which a tool broke down, or an effect is in doubt."),
    ] = None,
    limit: Limit = 50,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first: your own or, for an operator, the tenant's."""
    api = target.connect(account, stage, default=target.OPERATOR)
    page = api.items("/v1/runs", limit, status=status, agent=agent, problem=problem)
    output.print_list(page, runs.print_list, "runs", as_json=as_json)


@app.command()
@unknown_ids.explained("run", "run_id")
def show(
    run_id: RunId,
    wait: Annotated[bool, typer.Option("--wait", help="First wait for the run to end.")] = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Show a run, with its calls and its answer."""
    api = target.connect(account, stage, default=target.OPERATOR)
    run, hints = api.get(f"/v1/runs/{run_id}"), Hints(api, account, stage)
    if wait and not run["ended_at"]:
        run = follow(api, run_id, hints, past_approvals=True, live_text=False)
    _print(run, as_json)
    failed_calls.explain(run.get("calls", ()), hints)
    if wait and run["status"] != "succeeded":
        raise typer.Exit(1)


@app.command()
@unknown_ids.explained("run", "run_id")
def events(
    run_id: RunId,
    mode: Annotated[
        list[str] | None,
        typer.Option(
            help="messages, updates, values, custom or debug. Can be repeated.",
            show_default="messages,updates",
        ),
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Print a run's events from its start, as they come, until it ends."""
    from ringi.client.event_pages import pages

    api = target.connect(account, stage, default=target.OPERATOR)
    for page in pages(api, run_id, name(",".join(mode)) if mode else None):
        for event in page["items"]:
            if as_json:
                output.print_json(event, indent=None)
            else:
                runs.print_event(event)


@app.command()
@unknown_ids.explained("run", "run_id")
def cancel(run_id: RunId, account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """Stop a run, and withdraw its approvals. An effect that has happened stays."""
    api = target.connect(account, stage, default=target.OPERATOR)
    run = api.send("POST", f"/v1/runs/{run_id}/cancel")
    _print(run, as_json)
    # A run whose procedure has begun stays open until that has dealt with its finished steps.
    if run["status"] != "cancelled" and not run.get("cancelling"):
        raise CommandError(f"The run had already ended as {run['status']}.")


def _print(run: dict[str, Any], as_json: bool) -> None:
    (output.print_json if as_json else runs.print_run)(run)
