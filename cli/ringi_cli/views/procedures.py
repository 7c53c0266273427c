"""What is left of a procedure, for an operator."""

from typing import Any

from ringi_cli import output
from ringi_cli.views.runs import person

Procedure = dict[str, Any]

_STATES = {
    "left": "LEFT",
    "unsettled": "NOT SETTLED",
    "undone": "undone",
    "not_done": "not done",
    "done_earlier": "done earlier",
}


def print_list(procedures: list[Procedure]) -> None:
    output.print_table(
        ["Procedure", "Tool", "User", "Steps left", "Started"],
        [
            (p["id"], p["tool"], p["requester"]["user"], _left(p), output.moment(p["started_at"]))
            for p in procedures
        ],
    )


def print_procedure(procedure: Procedure) -> None:
    output.print_fields(
        [
            ("Procedure", procedure["id"]),
            ("Tool", procedure["tool"]),
            ("Status", output.status(procedure["status"])),
            ("Reason", procedure["reason"]),
            ("User", person(procedure["requester"])),
            ("Run", procedure["run_id"]),
            ("Started", output.moment(procedure["started_at"])),
            ("Resolved by", procedure["resolved_by"]),
            *((f"Step {step['number']}", _step(step)) for step in procedure["steps"]),
        ]
    )


def _left(procedure: Procedure) -> str:
    steps = procedure["steps"]
    return f"{sum(step['state'] in ('left', 'unsettled') for step in steps)} of {len(steps)}"


def _step(step: dict[str, Any]) -> str:
    why = f" ({step['why']})" if step["why"] else ""
    return f"{_STATES.get(step['state'], step['state'])}{why}: {step['tool']} {step['key'] or ''}"
