"""`ringi procedures`: what is left of procedures that did not finish, for operators."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from ringi_cli import inputs, output, target, unknown_ids
from ringi_cli.commands.options import As, AsJson, Limit, Reason, Stage
from ringi_cli.views import procedures

app = typer.Typer(help="See what is left of procedures that did not finish.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="The id of the procedure's call.")]


@app.command("list")
def index(
    limit: Limit = 50, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """List the procedures that need an operator, oldest first."""
    api = target.connect(account, stage, default=target.OPERATOR)
    page = api.items("/v1/procedures", limit)
    output.print_list(page, procedures.print_list, "procedures", as_json=as_json)


@app.command()
@unknown_ids.explained("procedure", "call_id")
def show(call_id: Id, account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """Show each step of a procedure, as the ledger has it now."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(api.get(_route(call_id)), as_json)


@app.command()
@unknown_ids.explained("procedure", "call_id")
def resolve(
    call_id: Id, reason: Reason, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """Take a procedure off the list, once you have dealt with what was left."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(api.send("POST", f"{_route(call_id)}/resolution", {"reason": reason}), as_json)


def _route(typed: str) -> str:
    return f"/v1/procedures/{quote(inputs.typed(typed).strip(), safe='')}"


def _print(procedure: dict[str, Any], as_json: bool) -> None:
    (output.print_json if as_json else procedures.print_procedure)(procedure)
