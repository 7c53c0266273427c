"""Options and arguments that several commands share."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated

import typer

from ringi_cli import inputs

_WHERE = "Where, and as whom"


def name(typed: str | None) -> str | None:
    """An id or a name as it was meant: without full-width forms, capitals or outer spaces."""
    return (
        None
        if typed is None
        else unicodedata.normalize("NFKC", inputs.typed(typed)).strip().lower()
    )


def path_segment(typed: str) -> str:
    """An id that can stand in a route without naming another one."""
    cleaned = name(typed) or ""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,63}", cleaned):
        raise typer.BadParameter(f"{typed[:80]!a} is not an id.")
    return cleaned


def optional_segment(typed: str | None) -> str | None:
    return None if typed is None else path_segment(typed)


def words(typed: str | None) -> str | None:
    return None if typed is None else inputs.typed(typed)


def session_id(typed: str | None) -> str | None:
    """Letter case counts in a session's id."""
    if typed is None:
        return None
    cleaned = unicodedata.normalize("NFKC", inputs.typed(typed)).strip()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}", cleaned):
        raise typer.BadParameter("A session's id is up to 128 ASCII letters, digits and _.:@-")
    return cleaned


def stage_flag(stage: str | None) -> str:
    """What a suggested command needs in order to reach the same stack."""
    return f" --stage {stage}" if stage else ""


As = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="ACCOUNT",
        callback=name,
        help="Any user of the local stack or, with --stage, a user who has signed in.",
        rich_help_panel=_WHERE,
    ),
]
Stage = Annotated[
    str | None,
    typer.Option(
        "--stage",
        metavar="STAGE",
        envvar="RINGI_STAGE",
        callback=optional_segment,
        help="A deployment, in place of the local stack: NAME-STAGE, or the example's dev or prod.",
        rich_help_panel=_WHERE,
    ),
]
ClientName = Annotated[
    str | None,
    typer.Option(
        "--client",
        metavar="NAME",
        help="The agent's name in the audit trail. It sees only the runs of that name.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option("--limit", min=1, max=100_000, help="The most to list.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", callback=path_segment, help="A run's id.")]
Reason = Annotated[str, typer.Option("--reason", callback=words, help="Why. It is audited.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]

AgentName = Annotated[
    str | None, typer.Option("--agent", callback=name, help="Needed when there are several.")
]
Session = Annotated[
    str | None,
    typer.Option(
        "--session", callback=session_id, help="A session to continue, or the name of a new one."
    ),
]
Attach = Annotated[
    list[Path] | None,
    typer.Option("--attach", metavar="FILE", help="An image or a document. Can be repeated."),
]
SessionAttributes = Annotated[
    list[str] | None,
    typer.Option(
        "--session-attribute", metavar="NAME=VALUE", help="Lasts the session. NAME= removes one."
    ),
]
PromptAttributes = Annotated[
    list[str] | None,
    typer.Option("--prompt-attribute", metavar="NAME=VALUE", help="Lasts one run."),
]
