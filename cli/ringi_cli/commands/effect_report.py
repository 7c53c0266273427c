"""`ringi effects report`: a period's effects, for an auditor."""

import io
import sys
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, Stage
from ringi_cli.commands.periods import Month, Since, Until
from ringi_cli.errors import CommandError

if TYPE_CHECKING:
    from ringi.client.transport import Api
    from ringi.wire.effect_report import EffectReport

ROUTE = "/v1/reports/effects"
SEAL_WAIT_SECONDS = 30
_CHECKS = {
    "verified": "verified",
    "failed": "FAILED the check",
    "unsealed": "not sealed yet",
    "expired": "with an expired trail",
}


def report(
    month: Month = None,
    since: Since = None,
    until: Until = None,
    to: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. By default, standard output.")
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Write this month's effects as CSV. Exits with 1 if one differs from the sealed trail."""
    from ringi.operations.effect_report.sheet import write_sheet
    from ringi_cli.audit.files import new_file

    if to and as_json:
        raise CommandError("--json goes to standard output, so leave out --output.")
    api = target.connect(account, stage, default=target.OPERATOR)
    period = {"month": month, "since": since, "until": until}
    if to:
        with new_file(to) as file:
            write_sheet((found := _read(api, period)).items, file)
        output.note(f"Wrote {to}.")
    elif as_json:
        output.print_json((found := _read(api, period)).model_dump(mode="json"))
    else:
        found = _read(api, period)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        write_sheet(found.items, sys.stdout)
    checks = Counter(effect.check for effect in found.items)
    summary = ", ".join(f"{count:,} {_CHECKS.get(name, name)}" for name, count in checks.items())
    output.note(
        f"Effects from {found.since} to {found.until}, in {found.time_zone}: {summary or 'none'}."
    )
    raise typer.Exit(1 if checks["failed"] else 0)


def _read(api: "Api", period: Mapping[str, str | None]) -> "EffectReport":
    """All pages first, so that a failure midway leaves no file that looks whole."""
    from ringi.wire.effect_report import EffectReport, ReportedEffect

    effects: dict[str, ReportedEffect] = {}
    cursor, patience = None, float(SEAL_WAIT_SECONDS)
    for answer in api.pages(ROUTE, **period):
        page = EffectReport.model_validate(answer)
        effects |= {effect.key: effect for effect in page.items}
        # An event is sealed a few seconds after it is written.
        while patience > 0 and any(effect.check == "unsealed" for effect in page.items):
            began = time.monotonic()
            time.sleep(1)
            again = api.get(ROUTE, since=answer["since"], until=answer["until"], cursor=cursor)
            page = EffectReport.model_validate(again)
            effects |= {effect.key: effect for effect in page.items}
            patience -= time.monotonic() - began
        cursor = answer["next"]
    return page.model_copy(update={"items": list(effects.values()), "next": None})
