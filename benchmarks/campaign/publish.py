"""Copy the figures of a whole campaign into the docs.

make campaign | tee campaign.txt
python -m benchmarks.campaign.publish campaign.txt
"""

import argparse
import re
import sys
from pathlib import Path

from benchmarks.campaign import report
from benchmarks.campaign.schedules import CONTROLS

ROOT = Path(__file__).parents[2]
PAGE = "docs/campaign.md"
_TABLE = re.compile(r"(?:^\|.*\|\n)+", re.MULTILINE)
_TOTAL = re.compile(r"^\| \*\*All\*\* \| ([\d,]+) ", re.MULTILINE)
_SUMMARY = re.compile(r"schedules in (\d+) s, of which 0 failed\.")


def published(output: str, pages: dict[str, str]) -> dict[str, str]:
    """The pages with this output's figures. Raises ValueError if a figure has no place in them."""
    summary, total = _SUMMARY.search(output), _TOTAL.search(output)
    if not (summary and total) or "Interrupted." in output:
        raise ValueError("This is not the output of a campaign that ended with no failure.")
    pages = dict(pages)
    summaries, _, details = output.partition(report.DETAILS)
    rows = [f"| {title} |" for title in (*report.TITLES.values(), CONTROLS[0].title)]
    must_fail = next((each for each in _TABLE.findall(details) if "| Guard removed" in each), None)
    if not must_fail or not all(row in summaries for row in rows):
        raise ValueError("A family of schedules is missing. Run the whole campaign.")
    for table in _TABLE.findall(summaries):
        pages[PAGE] = _with_table(pages[PAGE], table)
    figures = (
        (PAGE, r"(?<=which took )\d+(?= minutes)", str(round(int(summary[1]) / 60))),
        (PAGE, r"\d+(?= such schedules)", str(len(must_fail.splitlines()) - 2)),
        ("README.md", r"[\d,]*\d(?= schedules of crashes)", total[1]),
        ("README.ja.md", r"[\d,]*\d(?= 通りの\[試験\])", total[1]),
    )
    for name, place, figure in figures:
        pages[name], found = re.subn(place, figure, pages[name])
        if found != 1:
            raise ValueError(f"{name} has {found} places that match {place}, and needs one.")
    return pages


def _with_table(page: str, table: str) -> str:
    heading = table.splitlines()[0]
    old = [each for each in _TABLE.findall(page) if each.splitlines()[0] == heading]
    if len(old) != 1:
        raise ValueError(f"{PAGE} has {len(old)} tables headed {heading}, and needs one.")
    return page.replace(old[0], table)


def read_pages() -> dict[str, str]:
    return {name: (ROOT / name).read_text("utf-8") for name in (PAGE, "README.md", "README.ja.md")}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign.publish")
    parser.add_argument("output", type=Path, help="a file that holds what the campaign printed")
    try:
        pages = published(parser.parse_args().output.read_text("utf-8"), read_pages())
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    for name, text in pages.items():
        (ROOT / name).write_text(text, "utf-8")
    print(f"Updated {', '.join(pages)}. Check what they say of the controls against the tables.")


if __name__ == "__main__":
    main()
