"""The options that choose a period. The API reads them, in the deployment's time zone."""

from typing import Annotated

import typer

_PANEL = "Period, in the deployment's time zone"

Month = Annotated[
    str | None,
    typer.Option(
        "--month",
        metavar="MONTH",
        help="Such as 2026-04, 2026年4月 or last. By default, this month.",
        rich_help_panel=_PANEL,
    ),
]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="DAY", help="The first day.", rich_help_panel=_PANEL),
]
Until = Annotated[
    str | None,
    typer.Option(
        "--until", metavar="DAY", help="The last day. By default, today.", rich_help_panel=_PANEL
    ),
]
