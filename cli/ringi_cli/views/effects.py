"""An entry of the ledger."""

from typing import Any

from rich.text import Text

from ringi_cli import output
from ringi_cli.views.runs import person

Effect = dict[str, Any]


def print_list(effects: list[Effect]) -> None:
    output.print_table(
        ["Key", "State", "Tool", "User", "Claimed"],
        [
            (e["key"], _state(e), e["tool"], e["caller"]["user"], output.moment(e["claimed_at"]))
            for e in effects
        ],
    )


def print_effect(effect: Effect) -> None:
    settled = output.moment(effect["settled_at"])
    output.print_fields(
        [
            ("Key", effect["key"]),
            ("State", _state(effect)),
            ("Tool", effect["tool"]),
            ("Arguments", output.exact(effect["arguments"])),
            ("User", person(effect["caller"])),
            ("Run", effect["run_id"]),
            ("Approval", effect["approval_id"]),
            ("Downstream key", effect["idempotency_key"]),
            ("Fence", effect["fence"]),
            ("Claimed", output.moment(effect["claimed_at"])),
            ("May land until", None if settled else output.moment(effect["quiet_at"])),
            ("Settled", settled and f"{settled}, by {effect['settled_by']}"),
            ("Undoes", effect.get("undoes")),
            ("Undo", effect.get("undo_key")),
            ("Undone", output.moment(effect.get("undone_at"))),
            ("Error", effect["error"]),
            ("Message", effect["message"]),
            ("Result", None if effect["result"] is None else output.exact(effect["result"])),
        ]
    )


def _state(effect: Effect) -> Text:
    needs = " (needs an operator)" if effect["needs_operator"] else ""
    if effect.get("undo_key"):
        needs += " (undone)" if effect["undone_at"] else " (being undone)"
    return output.joined(output.status(effect["state"]), needs)
