"""`ringi effects`: the ledger, for operators."""

import uuid
from typing import Annotated, Any, Literal

import typer

from ringi.wire import base64url
from ringi_cli import inputs, output, target, unknown_ids
from ringi_cli.commands.options import As, AsJson, Limit, Reason, Stage
from ringi_cli.commands.toolboxes import see_through
from ringi_cli.errors import CommandError
from ringi_cli.hints import Hints
from ringi_cli.views import effects

app = typer.Typer(help="Read the ledger, and settle what is in doubt.", no_args_is_help=True)

State = Literal["pending", "done", "failed", "in_doubt", "accepted"]
Key = Annotated[
    str, typer.Argument(metavar="KEY", help="An effect's key: tenant-a:ORD-100:refund-v1.")
]
Happened = Annotated[bool, typer.Option("--happened", help="It did happen.")]
DidNotHappen = Annotated[
    bool, typer.Option("--did-not-happen", help="It did not, so it may be tried again.")
]
Result = Annotated[
    str | None,
    typer.Option(metavar="JSON", help="What the tool would have returned: JSON, @FILE or -."),
]
Fence = Annotated[int | None, typer.Option(help="Refuse unless the effect is still at this fence.")]
ConfirmDifference = Annotated[
    bool,
    typer.Option("--confirm-difference", help="The result differs from what was sent, rightly."),
]


@app.command("list")
def index(
    state: Annotated[State | None, typer.Option(case_sensitive=False, help="Only these.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The one that the downstream was handed.")
    ] = None,
    reference: Annotated[str | None, typer.Option(help="The downstream's own name for it.")] = None,
    questioned: Annotated[
        bool, typer.Option("--questioned", help="Only those contradicted, or being corrected.")
    ] = False,
    limit: Limit = 50,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """List effects, newest first."""
    api = target.connect(account, stage, default=target.OPERATOR)
    names = {"idempotency_key": idempotency_key, "reference": reference}
    filters = {name: inputs.typed(text).strip() for name, text in names.items() if text is not None}
    page = api.items("/v1/effects", limit, state=state, questioned=questioned or None, **filters)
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
    happened: Happened = False,
    did_not_happen: DidNotHappen = False,
    result: Result = None,
    confirm_difference: ConfirmDifference = False,
    fence: Fence = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Settle an effect that is accepted or in doubt, once you have looked downstream."""
    body = _finding(happened, did_not_happen, result, confirm_difference)
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(
        api.send("POST", f"{_route(key)}/resolution", body | {"reason": reason, "fence": fence}),
        as_json,
    )


@app.command()
@unknown_ids.explained("effect", "key")
def correct(
    key: Key,
    reason: Reason,
    happened: Happened = False,
    did_not_happen: DidNotHappen = False,
    result: Result = None,
    confirm_difference: ConfirmDifference = False,
    fence: Fence = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Correct a settled effect. Changing whether it happened takes two operators."""
    body = _finding(happened, did_not_happen, result, confirm_difference)
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(
        api.send("POST", f"{_route(key)}/correction", body | {"reason": reason, "fence": fence}),
        as_json,
    )


@app.command()
@unknown_ids.explained("effect", "key")
def uphold(
    key: Key, reason: Reason, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """Say that a record is right, against a contradiction or a proposed correction."""
    api = target.connect(account, stage, default=target.OPERATOR)
    _print(api.send("POST", f"{_route(key)}/upholding", {"reason": reason}), as_json)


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


def _finding(
    happened: bool, did_not_happen: bool, result: str | None, confirmed: bool
) -> dict[str, Any]:
    if happened == did_not_happen:
        raise CommandError("Say either --happened or --did-not-happen.")
    if happened != (result is not None):
        raise CommandError("Give --result with --happened, and only then.")
    value = None if result is None else inputs.json_value(result, "--result")
    return {"happened": happened, "result": value, "confirm_difference": confirmed or None}


@app.command()
@unknown_ids.explained("effect", "key")
def undo(
    key: Key,
    reason: Annotated[str | None, typer.Option(help="Why, for the approver.")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Stay until the approval is decided and the undo ends.")
    ] = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Undo an effect, under the reversing tool's policy. Its requester may do this too."""
    api = target.connect(account, stage, default=target.OPERATOR)
    request = {"reason": reason and inputs.typed(reason)}
    run = api.send("POST", f"{_route(key)}/undo", request, idempotency_key=uuid.uuid4().hex)
    see_through(api, run, Hints(api, account, stage), wait=wait, as_json=as_json)


def _route(typed: str) -> str:
    """A key goes as its id, which survives any URL path."""
    key = inputs.typed(typed).strip()
    if ":" in key:
        key = base64url.encode(key)
    if not (key.isascii() and key.replace("-", "").replace("_", "").isalnum()):
        raise CommandError(f"A key looks like tenant-a:ORD-100:refund-v1, not {typed!r}.")
    return f"/v1/effects/{key}"


def _print(effect: dict[str, Any], as_json: bool) -> None:
    (output.print_json if as_json else effects.print_effect)(effect)
