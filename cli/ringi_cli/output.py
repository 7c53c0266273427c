"""Everything that the command prints. Data goes to stdout; progress and hints go to stderr.

Each helper escapes the strings that it is given. A `Text` is taken as already safe, so build
one only with `text`, `prose`, `exact` or `status`.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from ringi.core import escapes

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

Cell = Text | Table | str | int | float | None

_STATUSES = {
    "green": "succeeded ok created approved done closed active",
    "cyan": "running replayed being_undone",
    "yellow": "waiting pending stopped timeout accepted in_doubt half_open paused "
    "approved_waiting queued held halted uncertain partly_done",
    "red": "failed error conflict rejected sent_back open",
    "magenta": "denied",
}
_COLOURS = {name: colour for colour, names in _STATUSES.items() for name in names.split()}
_UNLIMITED = 100_000


def text(value: object, style: str = "") -> Text:
    """One line of anybody's text."""
    return Text(escapes.line(str(value), stdout.encoding), style=style)


def prose(value: str, style: str = "") -> Text:
    """Anybody's text, with its line breaks."""
    return Text(escapes.paragraphs(value, stdout.encoding), style=style)


def exact(value: Any, style: str = "", indent: int | None = None) -> Text:
    """A value as JSON, with nothing invisible in it."""
    return Text(escapes.exact_json(value, stdout.encoding, indent), style=style)


def colour(name: str) -> str:
    return _COLOURS.get(name, "dim")


def status(name: str) -> Text:
    return text(name, colour(name))


def moment(timestamp: str | None) -> str | None:
    """An API timestamp in local time."""
    if timestamp is None:
        return None
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def symbol(wanted: str, plain: str) -> str:
    """`wanted` where the terminal can draw it."""
    return plain if stdout.options.ascii_only else wanted


def joined(*parts: Text | str) -> Text:
    return Text.assemble(*(part if isinstance(part, Text) else text(part) for part in parts))


def say(*parts: Text | str) -> None:
    """Print a line of data. It is not wrapped, so that it can be copied."""
    stdout.print(joined(*parts), soft_wrap=True)


def note(*parts: Text | str) -> None:
    """Print a line of progress or advice."""
    stderr.print(joined(*parts), soft_wrap=True)


def progress(step: str) -> None:
    note(text(step, "dim"))


def error(message: Text | str) -> None:
    note(text("Error: ", "bold red"), message)


def print_json(value: Any, indent: int | None = 2) -> None:
    print(escapes.exact_json(value, stdout.encoding, indent), file=sys.stdout, flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """One line for each row, however narrow the terminal, so that no id is cut or split."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(text(header), no_wrap=True)
    for row in rows:
        table.add_row(*map(_cell, row))
    show(table, width=_UNLIMITED)


def show(layout: RenderableType, console: Console = stdout, width: int | None = None) -> None:
    """Print a layout without the spaces that pad its lines."""
    options = console.options.update_width(width or console.width)
    for segments in console.render_lines(layout, options, pad=False):
        row = Text.assemble(*((each.text, each.style or "") for each in segments))
        row.rstrip()
        console.print(row, soft_wrap=True)


def fields(rows: Iterable[tuple[str, Cell]]) -> Table:
    """Labelled values, without those that are None. A value wraps within its own column."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for label, value in rows:
        if value is not None:
            table.add_row(text(label), _cell(value))
    return table


def stacked(*cells: Cell) -> Table:
    table = Table.grid()
    table.add_column(overflow="fold")
    for cell in cells:
        if not isinstance(cell, Table) or cell.row_count:
            table.add_row(_cell(cell))
    return table


def quoted(value: str, style: str = "") -> Table:
    """Anybody's text, behind a bar on every line, so that it cannot pose as the command's own."""
    table = Table.grid()
    table.add_column()
    table.add_row(_Quote(prose(value, style)))
    return table


@dataclass
class _Quote:
    words: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for each in self.words.wrap(console, max(options.max_width - 2, 2), overflow="fold"):
            yield joined(text(symbol("│ ", "| "), "dim"), each)


def print_list(
    page: dict[str, Any], print_items: Callable[[list[Any]], None], what: str, *, as_json: bool
) -> None:
    """A list from the API, as JSON or through `print_items`."""
    if as_json:
        print_json(page)
    elif page["items"]:
        print_items(page["items"])
    else:
        note(f"There are no {what}.")
    if page["next"]:
        note(f"There may be more {what}: raise --limit to see them.")


def print_fields(rows: Iterable[tuple[str, Cell]]) -> None:
    show(fields(rows))


def _cell(value: Cell) -> RenderableType:
    return value if isinstance(value, Text | Table) else text("" if value is None else value)
