"""`ringi deputies`: let someone decide approvals in your place for a period."""

from typing import Annotated, Any

import typer

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, Limit, Stage, words

app = typer.Typer(help="Name someone to decide approvals in your place.", no_args_is_help=True)

For = Annotated[
    str | None,
    typer.Option("--for", metavar="USER", callback=words, help="For operators: whose deputy."),
]


@app.command("list")
def index(
    limit: Limit = 50, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """List your deputy and the people whom you stand in for. An operator sees everyone's."""
    api = target.connect(account, stage, default=target.APPROVER)
    output.print_list(api.items("/v1/deputies", limit), _print_list, "deputies", as_json=as_json)


@app.command("name")
def appoint(
    deputy: Annotated[str, typer.Argument(metavar="DEPUTY", callback=words, help="A user's name.")],
    until: Annotated[str, typer.Option(help="The last day, or a time.")],
    since: Annotated[
        str | None, typer.Option(help="The first day, or a time. By default, now.")
    ] = None,
    user: For = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Name a deputy, in place of any earlier one."""
    from ringi_cli.audit.exports import boundary

    body = {
        "deputy": deputy,
        "user": user,
        "starts_at": boundary(since, closing=False).isoformat() if since else None,
        "ends_at": boundary(until, closing=True).isoformat(),
    }
    named = target.connect(account, stage, default=target.APPROVER).send(
        "POST", "/v1/deputies", body
    )
    if as_json:
        output.print_json(named)
        return
    period = f"from {output.moment(named['starts_at'])} until {output.moment(named['ends_at'])}"
    output.say(f"{named['deputy']} decides for {named['user']} {period}.")


@app.command()
def end(user: For = None, account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """End a deputy's period now. The votes that they have cast still count."""
    api = target.connect(account, stage, default=target.APPROVER)
    ended = api.send("DELETE", "/v1/deputies", user=user)
    if as_json:
        output.print_json(ended)
    else:
        output.say(f"{ended['deputy']} no longer decides for {ended['user']}.")


def _print_list(appointments: list[dict[str, Any]]) -> None:
    output.print_table(
        ["For", "Deputy", "From", "Until", "Named by"],
        [
            (
                each["user"],
                each["deputy"],
                output.moment(each["starts_at"]),
                output.moment(each["ends_at"]),
                each["named_by"],
            )
            for each in appointments
        ],
    )
