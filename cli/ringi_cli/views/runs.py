"""A run, and its calls."""

from typing import Any

from rich.table import Table
from rich.text import Text

from ringi_cli import output
from ringi_cli.views import steps

Run = dict[str, Any]

WAITS = output.text("waits for approval", "yellow")
HELD = output.text("approved, and waits for its service to recover", "yellow")


def call_line(call: dict[str, Any]) -> Text:
    waits = call["outcome"] == "pending" and call["approval_id"] and not call.get("steps")
    outcome = HELD if call.get("held") else WAITS if waits else output.status(call["outcome"])
    error = call["error"] if call["error"] != call["outcome"] else None
    remarks = [
        error,
        "may have taken effect" if call.get("uncertain") else None,
        "edited by an approver" if call["edited"] else None,
    ]
    return output.joined(call_to(call, outcome), *(f" ({each})" for each in remarks if each))


def comment_on(call: dict[str, Any]) -> Table | None:
    """What a call's approvers wrote, set off so that it cannot pass for Ringi's own lines."""
    if not call.get("comment"):
        return None
    return output.fields([("Approver's comment", output.quoted(call["comment"], "italic"))])


def call_to(call: dict[str, Any], outcome: Text) -> Text:
    tool, arguments = output.text(call["tool"], "bold"), output.exact(call["arguments"])
    # A plan is shown step by step, and each delegation that follows repeats a step's task.
    shown = (" ", arguments) if call.get("kind", "tool") == "tool" else ()
    return output.joined(tool, *shown, output.symbol(" → ", " -> "), outcome)


def plan_lines(plan: dict[str, Any]) -> list[Text]:
    return [
        output.joined(
            f"{number}. ",
            output.text(step["agent"], "bold"),
            f": {step['task']}",
            f" (after {', '.join(map(str, step['after']))})" if step.get("after") else "",
        )
        for number, step in enumerate(plan["steps"], start=1)
    ]


def person(caller: dict[str, Any]) -> str:
    known = "" if caller["identity"] == "verified" else f", {caller['identity']} and not verified"
    if via := caller.get("via"):
        known = f", vouched for by {via}"
    if caller["identity"] == "service":
        known = ""
    if client := caller.get("client"):
        known += f", through the client {client}"
    return f"{caller['user']} ({caller['tenant']}{known})"


def state(run: Run) -> Text:
    reason = run["reason"] if run["reason"] != run["status"] else None
    reason = reason or ", ".join(word for word in ("halted", "cancelling") if run.get(word))
    return output.joined(output.status(run["status"]), f" ({reason})" if reason else "")


def ending(run: Run) -> Text:
    return output.joined("The run ended as ", state(run), f". {run['detail'] or ''}".rstrip())


def print_list(runs: list[Run]) -> None:
    output.print_table(
        ["Run", "Status", "Agent", "User", "Started"],
        [
            (r["id"], state(r), r["agent"], r["caller"]["user"], output.moment(r["created_at"]))
            for r in runs
        ],
    )


def print_run(run: Run) -> None:
    usage = run["usage"]
    cost = "" if usage["cost_usd"] is None else f", ${usage['cost_usd']:.6f}"
    output.print_fields(
        [
            ("Run", run["id"]),
            ("Status", state(run)),
            ("Detail", run["detail"]),
            ("Toolbox" if run.get("toolbox") else "Agent", run["agent"]),
            ("Reference", run.get("reference")),
            ("Parent", run["parent_id"]),
            ("User", person(run["caller"])),
            ("Session", run["session_id"]),
            ("Started", output.moment(run["created_at"])),
            ("Ended", output.moment(run["ended_at"])),
            ("Undoes", run.get("undoes")),
            (
                "Usage",
                None
                if run.get("toolbox") or run.get("undoes")
                else f"{usage['total_tokens']:,} tokens{cost}",
            ),
            ("Untrusted", ", ".join(run["untrusted_sources"]) or None),
            (
                "Reason" if run.get("toolbox") or run.get("undoes") else "Prompt",
                output.quoted(run["prompt"]) if run["prompt"] else None,
            ),
            ("Attached", _attached(run)),
            *(("Call", _call(call)) for call in run["calls"]),
            ("Answer", run["answer"] and output.quoted(run["answer"])),
        ]
    )


def turn(run: Run) -> Table:
    """A run as one turn of a session."""
    return output.fields(
        [
            ("Run", output.joined(f"{run['id']} ", state(run))),
            ("Prompt", run["prompt"] and output.quoted(run["prompt"], "bold")),
            ("Attached", _attached(run)),
            *(("Call", _with_comment(call)) for call in run["calls"]),
            ("Answer", run["answer"] and output.quoted(run["answer"])),
        ]
    )


def print_event(event: dict[str, Any]) -> None:
    where = output.text(f"{event['agent']} {event['step']} {event['mode']}", "dim")
    output.say(where, " ", output.text(event["type"], "bold"), " ", output.exact(event["data"]))


def _with_comment(call: dict[str, Any]) -> Table:
    return output.stacked(*filter(None, [call_line(call), comment_on(call)]))


def _attached(run: Run) -> str | None:
    return ", ".join(file["name"] for file in run["attachments"]) or None


def _call(call: dict[str, Any]) -> Table:
    details = [
        ("arguments", None if call["kind"] == "tool" else output.exact(call["arguments"])),
        ("run", call["child_run_id"]),
        ("key", call["key"]),
        ("approval", call["approval_id"]),
        ("comment", call["comment"]),
        *(("step", steps.outcome_line(step)) for step in call.get("steps", ())),
        (
            "message",
            None if call["outcome"] == "pending" and not call.get("steps") else call["message"],
        ),
        ("result", None if call["result"] is None else output.exact(call["result"])),
    ]
    return output.stacked(call_line(call), output.fields(details))
