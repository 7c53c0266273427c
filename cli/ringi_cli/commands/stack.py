"""`ringi up`, `down` and `token`: the local stack."""

from typing import Annotated

import typer

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, ClientName, Stage, optional_segment
from ringi_cli.errors import CommandError
from ringi_cli.views.stack import print_summary


def up(
    context: Annotated[
        list[str] | None,
        typer.Option("--context", "-c", metavar="KEY=VALUE", help="CDK context. Can be repeated."),
    ] = None,
    converse_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Send model calls to this Converse endpoint.")
    ] = None,
    bedrock: Annotated[
        bool, typer.Option("--bedrock", help="Send model calls to Bedrock, with your credentials.")
    ] = False,
    openai_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Send model calls to Ollama, llama.cpp or the like."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model to ask for at --openai-url.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start the local stack in the background, or update the one that runs."""
    from ringi_cli.local import stack

    described = stack.up(
        target.home(),
        context=dict(map(_setting, context or [])),
        converse_url=converse_url,
        bedrock=bedrock,
        openai_url=openai_url and openai_url.strip(),
        model=model and model.strip(),
        progress=output.progress,
    ).describe()
    # CDK adds these to pass values between stacks.
    described["outputs"] = {
        name: value
        for name, value in described["outputs"].items()
        if not name.startswith("ExportsOutput")
    }
    if as_json:
        output.print_json(described)
        return
    real = "Amazon Bedrock" if bedrock else converse_url or (model and f"{model} at {openai_url}")
    print_summary(target.local_record(), real)


def down() -> None:
    """Stop the local stack, and discard its data."""
    from ringi_cli.local import stack

    stopped = stack.down(target.home())
    output.say("The local stack is down." if stopped else "No local stack was running.")


def token(
    toolbox: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            callback=optional_segment,
            help="Print an agent's token, which reaches only this toolbox and can never approve.",
        ),
    ] = None,
    client: ClientName = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Print a bearer token: your own for the HTTP API, or an agent's for one toolbox."""
    if client and not toolbox:
        raise CommandError("--client names the agent that holds a token: add --toolbox.")
    # An agent's token ends with the one that it is issued for, so that one should be new.
    api = target.connect(account, stage, default=target.CUSTOMER, renew=bool(toolbox))
    printed = (
        api.send("POST", "/v1/agent-tokens", {"toolbox": toolbox, "client": client})
        if toolbox
        else {"token": api.token()}
    )
    if as_json:
        output.print_json({"api_url": api.url, **printed})
    else:
        output.say(printed["token"])


def _setting(pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not (equals and key.strip()):
        raise CommandError(f"Write context as -c KEY=VALUE, not {pair!r}.")
    return key.strip(), value.strip()
