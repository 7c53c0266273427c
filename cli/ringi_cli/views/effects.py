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
    due = output.moment(effect.get("expected_by"))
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
            ("Reference", effect.get("reference")),
            ("Fence", effect["fence"]),
            ("Claimed", output.moment(effect["claimed_at"])),
            ("May land until", None if settled or due else output.moment(effect["quiet_at"])),
            ("Expected by", None if settled else due),
            ("Settled", settled and f"{settled}, by {_settler(effect)}"),
            ("Corrected", output.moment(effect.get("corrected_at"))),
            ("Reason", effect.get("settled_reason")),
            ("Contradicted", _said(effect.get("contradiction"))),
            ("Needs a second operator", _said(effect.get("proposed_correction"))),
            ("Undoes", effect.get("undoes")),
            ("Undo", effect.get("undo_key")),
            ("Undone", output.moment(effect.get("undone_at"))),
            ("Error", effect["error"]),
            ("Message", effect["message"]),
            ("Result", None if effect["result"] is None else output.exact(effect["result"])),
        ]
    )


def _settler(effect: Effect) -> str:
    return " ".join(filter(None, [effect["settled_by"], effect.get("settled_by_user")]))


def _said(statement: dict[str, Any] | None) -> Text | None:
    if not statement:
        return None
    what = "happened" if statement["happened"] else "did not happen"
    parts = [f"{statement['by']} says that it {what}."]
    if statement["message"]:
        parts.append(statement["message"])
    result = "" if statement["result"] is None else output.exact(statement["result"])
    return output.joined(output.text(" ".join(parts)), " " if result else "", result)


def _state(effect: Effect) -> Text:
    needs = " (needs an operator)" if effect["needs_operator"] else ""
    if effect.get("undo_key"):
        needs += " (undone)" if effect["undone_at"] else " (being undone)"
    return output.joined(output.status(effect["state"]), needs)
