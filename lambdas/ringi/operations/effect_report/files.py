"""The report as a file that one request can make."""

import io
from dataclasses import dataclass

from ringi.core.errors import Invalid
from ringi.core.services import Services
from ringi.operations.effect_report.sheet import write_sheet
from ringi.operations.periods import Period
from ringi.wire.callers import Caller

CONTENT_TYPE = "text/csv; charset=utf-8"
# The most effects that one request checks within API Gateway's 29 seconds.
EFFECTS_IN_A_FILE = 200


@dataclass(frozen=True)
class File:
    name: str
    text: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Disposition": f'attachment; filename="{self.name}"'}


def report_file(
    deployment: Services, caller: Caller, period: Period, cursor: str | None, part: int | None
) -> File:
    """The whole period, or else the part of it after the cursor. It is never silently short."""
    # Imported here, so that no other request pays for loading `cryptography`.
    from ringi.operations.effect_report.pages import places_in, report_page

    places = places_in(deployment, caller, period, cursor, EFFECTS_IN_A_FILE + 1)
    if len(places) > EFFECTS_IN_A_FILE and not part:
        raise _too_large(f"The period has over {EFFECTS_IN_A_FILE} effects")
    page = report_page(deployment, caller, period, cursor, EFFECTS_IN_A_FILE)
    if page.next and not (part and page.next >= places[:EFFECTS_IN_A_FILE][-1][0]):
        raise _too_large("The effects' arguments are too long")
    text = io.StringIO(newline="")
    write_sheet(page.items, text)
    ending = f"-part-{part}" if part else ""
    return File(f"effects-{period.first}-to-{period.last}{ending}.csv", text.getvalue())


def _too_large(cause: str) -> Invalid:
    return Invalid(
        "invalid_request",
        f"{cause} for one file. Ask for a shorter period, or use `ringi effects report`.",
        detail_ja="1 つのファイルに収まりません。期間を短くしてください。",
    )
