"""Usage, as a table."""

from typing import Any

from ringi_cli import output

_NO_NAME = {"user": "(erased users)", "tool": "(unknown tools)"}
_OF_RUNS = ("Runs", "Delegated", "Failed", "Tokens", "Cost")
_OF_TOOLS = ("Runs", "Calls", "Denied")
_OF_BOTH = ("Effects", "Done", "Undone", "Approvals", "Rejected", "Mean wait")


def print_usage(report: dict[str, Any]) -> None:
    by, total = report["by"], report["total"]
    output.note(f"From {report['since']} to {report['until']}, in {report['time_zone']}.")
    rows = [row for row in report["items"] if by == "tenant" or _has_any(row)]
    if not rows:
        output.note("Nothing has been counted in this period.")
        return
    if by != "day":
        rows.sort(key=lambda row: (-(row["cost_usd"] or 0), -row["total_tokens"], -row["runs"]))
    columns = [*(_OF_TOOLS if by == "tool" else _OF_RUNS), *_OF_BOTH]
    names = [*(row["key"] or _NO_NAME.get(by, "") for row in rows), "(total)"]
    figures = [_figures(row) for row in (*rows, total)]
    widths = {name: max(len(name), *(len(each[name]) for each in figures)) for name in columns}
    output.print_table(
        [by.capitalize(), *(name.rjust(widths[name]) for name in columns)],
        (
            [name, *(each[column].rjust(widths[column]) for column in columns)]
            for name, each in zip(names, figures, strict=True)
        ),
    )
    if total["unpriced_runs"] and by != "tool":
        output.note(f"Runs whose model has no price are not in the cost: {total['unpriced_runs']}.")


def _has_any(row: dict[str, Any]) -> bool:
    return any(row[name] for name in ("runs", "delegated_runs", "calls", "effects", "approvals"))


def _figures(row: dict[str, Any]) -> dict[str, str]:
    counts = {
        "Runs": "runs",
        "Delegated": "delegated_runs",
        "Failed": "failed_runs",
        "Tokens": "total_tokens",
        "Calls": "calls",
        "Denied": "denied_calls",
        "Effects": "effects",
        "Done": "effects_done",
        "Undone": "effects_undone",
        "Approvals": "approvals",
    }
    cost, rate, wait = row["cost_usd"], row["rejection_rate"], row["mean_approval_seconds"]
    return {column: f"{row[field]:,}" for column, field in counts.items()} | {
        "Cost": "-" if cost is None else f"${cost:,.4f}",
        "Rejected": "-" if rate is None else f"{row['rejected']:,} ({rate:.0%})",
        "Mean wait": "-" if wait is None else _length(wait),
    }


def _length(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"
