"""`ringi usage`: what a tenant has used, or what every tenant has."""

from typing import Annotated, Literal

import typer

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, Stage
from ringi_cli.commands.periods import Month, Since, Until
from ringi_cli.commands.users import Region
from ringi_cli.errors import CommandError
from ringi_cli.views.usage import print_usage


def usage(
    by: Annotated[
        Literal["day", "agent", "tool", "user"] | None,
        typer.Option(case_sensitive=False, help="What each row is for. By default, a day."),
    ] = None,
    month: Month = None,
    since: Since = None,
    until: Until = None,
    all_tenants: Annotated[
        bool,
        typer.Option(
            "--all-tenants", help="A row for each tenant, read with your AWS credentials."
        ),
    ] = False,
    account: As = None,
    stage: Stage = None,
    region: Region = None,
    as_json: AsJson = False,
) -> None:
    """Show runs, tokens, cost, effects and approvals, for this month unless told otherwise."""
    period = {"month": month, "since": since, "until": until}
    if all_tenants:
        if by or account:
            raise CommandError("--all-tenants has a row for each tenant. Leave out --by and --as.")
        from ringi_cli.tenants_usage import every_tenants_usage

        report = every_tenants_usage(stage, region, period)
    elif region:
        raise CommandError("--region goes with --all-tenants.")
    else:
        api = target.connect(account, stage, default=target.OPERATOR)
        report = api.whole("/v1/usage", by=by or "day", **period)
    if as_json:
        output.print_json(report)
    else:
        print_usage(report)
    if not report["complete"]:
        output.note("Earlier runs are still being counted, so these totals will grow.")
