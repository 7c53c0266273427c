"""`ringi effects`: the ledger, for operators."""

import base64
from typing import Annotated, Any, Literal

import typer

from ringi_cli import inputs, output, target, unknown_ids
from ringi_cli.commands.options import As, AsJson, Limit, Reason, Stage
from ringi_cli.errors import CommandError
from ringi_cli.views import effects

app = typer.Typer(help="Read the ledger, and settle what is in doubt.", no_args_is_help=True)

State = Literal["pending", "done", "failed", "in_doubt", "accepted"]
Key = Annotated[
    str, typer.Argument(metavar="KEY", help="An effect's key: tenant-a:ORD-100:refund-v1.")
]


@app.command("list")
def index(
    state: Annotated[State | None, typer.Option(case_sensitive=False, help="Only these.")] = None,
    limit: Limit = 50,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """List effects, newest first."""
    api = target.connect(account, stage, default=target.OPERATOR)
    page = api.items("/v1/effects", limit, state=state)
    output.print_list(page, effects.print_list, "effects", as_json=as_json)


@app.command()
@unknown_ids.explained("effect", "key")
def show(key: Key, account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """Show an effect, with the key to search for downstream."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(api.get(_route(key)), as_json)


@app.command()
@unknown_ids.explained("effect", "key")
def resolve(
    key: Key,
    reason: Reason,
    happened: Annotated[bool, typer.Option("--happened", help="It did happen.")] = False,
    did_not_happen: Annotated[
        bool, typer.Option("--did-not-happen", help="It did not, so it may be tried again.")
    ] = False,
    result: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="What the tool would have returned: JSON, @FILE or -."),
    ] = None,
    fence: Annotated[
        int | None, typer.Option(help="Refuse unless the effect is still at this fence.")
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Settle an effect that is in doubt, once you have looked downstream."""
    if happened == did_not_happen:
        raise CommandError("Say either --happened or --did-not-happen.")
    if happened != (result is not None):
        raise CommandError("Give --result with --happened, and only then.")
    resolution = {
        "happened": happened,
        "result": None if result is None else inputs.json_value(result, "--result"),
        "reason": reason,
        "fence": fence,
    }
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(api.send("POST", f"{_route(key)}/resolution", resolution), as_json)


@app.command()
@unknown_ids.explained("effect", "key")
def next_version(
    key: Key, reason: Reason, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """Allow a once-only effect once more, such as a second refund of an order."""
    api = target.connect(account, stage, default=target.OPERATOR)
    opened = api.send("POST", f"{_route(key)}/next-version", {"reason": reason})
    if as_json:
        output.print_json(opened)
    else:
        output.say(f"{opened['key']} is open. The next such call takes it, under the usual policy.")


def _route(typed: str) -> str:
    """A key goes as its id, which survives any URL path."""
    key = inputs.typed(typed).strip()
    if ":" in key:
        key = base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
    if not (key.isascii() and key.replace("-", "").replace("_", "").isalnum()):
        raise CommandError(f"A key looks like tenant-a:ORD-100:refund-v1, not {typed!r}.")
    return f"/v1/effects/{key}"


def _print(effect: dict[str, Any], as_json: bool) -> None:
    (output.print_json if as_json else effects.print_effect)(effect)
