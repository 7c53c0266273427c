"""The steps of a procedure: as an approver sees them, and what became of each."""

from typing import Any

from rich.table import Table
from rich.text import Text

from ringi_cli import output

Step = dict[str, Any]

ON_FAILURE = {
    "undo": "the finished steps are undone, last first",
    "stop": "the finished steps stay, and the rest do not run",
    "continue": "the other steps still run",
}


def planned(step: Step, on_failure: str) -> Table:
    skipped = step["skipped"]
    why = "it is already done" if skipped == "replayed" else f"its check refused it ({skipped})"
    undo = step["undo"] or output.text("nothing: it cannot be undone", "yellow")
    details = [
        ("will not run", why if skipped else None),
        ("summary", step["summary"] and step["summary"]["en"]),
        ("preview", output.exact(step["preview"]) if step["preview"] else None),
        ("arguments", output.exact(step["arguments"], "bold")),
        ("key", step["key"] and output.exact(step["key"])[1:-1]),
        ("undone by", undo if on_failure == "undo" and not skipped else None),
    ]
    return output.stacked(output.text(step["tool"], "bold"), output.fields(details))


def outcome_line(step: Step) -> Text:
    undo = step["undo"] if step["outcome"] != "undone" else None
    remarks = [
        step["error"] if step["error"] != step["outcome"] else None,
        f"its undo: {undo['error'] or undo['outcome']}" if undo else None,
        "left for an operator" if step["left"] else None,
    ]
    return output.joined(
        f"{step['number']}. ",
        output.text(step["tool"], "bold"),
        output.joined(" ", output.exact(step["entity"])) if step["entity"] else "",
        output.symbol(" → ", " -> "),
        output.status(step["outcome"]),
        *(f" ({each})" for each in remarks if each),
    )
