"""The `ringi` command: its table of commands, and how a failure is reported."""

import io
import sys
from typing import Annotated

import typer
from rich.text import Text

from ringi import DefinitionError
from ringi_cli import inputs, output
from ringi_cli.commands import (
    agents,
    approvals,
    ask,
    audit,
    chat,
    demo,
    deputies,
    doctor,
    effect_report,
    effects,
    evals,
    mcp,
    memories,
    procedures,
    projects,
    published_policy,
    runs,
    serve,
    sessions,
    stack,
    toolboxes,
    trace,
    usage,
    users,
)
from ringi_cli.errors import CommandError
from ringi_cli.local.errors import LocalStackError

app = typer.Typer(
    help="Give an AI agent real actions: checked, approved, and done once.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo.demo, stack.up, stack.down, stack.token, ask.ask, chat.chat, trace.trace):
    app.command()(command)
app.command()(toolboxes.call)
app.command()(toolboxes.toolboxes)
app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(projects.init)
app.command()(projects.pin)
app.command()(doctor.doctor)
app.command()(usage.usage)
app.command("eval")(evals.evaluate)
app.add_typer(runs.app, name="runs")
app.add_typer(sessions.app, name="sessions")
app.add_typer(memories.app, name="memories")
app.add_typer(approvals.app, name="approvals")
app.add_typer(deputies.app, name="deputies")
effects.app.command()(effect_report.report)
app.add_typer(effects.app, name="effects")
app.add_typer(procedures.app, name="procedures")
app.add_typer(published_policy.app, name="policy")
app.add_typer(audit.app, name="audit")
app.add_typer(agents.app, name="agents")
app.add_typer(users.app, name="users")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        output.say(f"ringi {version('ringi')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def _joined_by_a_wide_space(words: list[str]) -> str | None:
    """A command's name that a Japanese input method has joined to the next word."""
    groups = {group.name for group in app.registered_groups}
    names = words[:2] if words and words[0] in groups else words[:1]
    return next((name for name in names if "\u3000" in name), None)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if joined := _joined_by_a_wide_space(sys.argv[1:]):
        output.error(f'The space in "{joined}" is full-width. Type a half-width one there.')
        sys.exit(2)
    try:
        inputs.require_utf8_arguments(sys.argv[1:])
        app(prog_name="ringi")
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        output.error(message)
        sys.exit(1)


def _explain(error: Exception) -> Text | None:
    """None for a bug, whose traceback is worth having."""
    from botocore.exceptions import BotoCoreError, ClientError

    from ringi.definitions.cedar.statements import InvalidCedar
    from ringi.operations.audit.verification.report import Unverifiable

    match error:
        case LocalStackError():  # may quote the CDK app's own traceback
            return output.prose(str(error))
        case InvalidCedar():  # one line for each problem
            return output.prose(str(error))
        case CommandError() | Unverifiable() | DefinitionError():
            return output.text(error)
        case BotoCoreError() | ClientError():
            return output.text(f"{str(error).rstrip('.')}.")
        case OSError(strerror=str(cause), filename=file):
            return output.text(f"{cause}: {file}." if file else f"{cause}.")
    return None
