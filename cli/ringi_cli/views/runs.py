"""A run, and its calls."""

from typing import Any

from rich.table import Table
from rich.text import Text

from ringi_cli import output
from ringi_cli.views import steps

Run = dict[str, Any]

# The statuses of a call whose names do not explain themselves.
_IN_WORDS = {
    "waiting": "waits for approval",
    "approved_waiting": "approved, and waits for another call",
    "queued": "waits for another call",
    "held": "approved, and waits for its service to recover",
    "halted": "waits for a step's outcome",
    "uncertain": "error",
}
# These statuses already say what the call's error code would.
_SELF_EXPLAINED = ("cancelled", "not_run")


def call_status(status: str) -> Text:
    return output.text(_IN_WORDS.get(status, status), output.colour(status))


WAITS = call_status("waiting")


def call_line(call: dict[str, Any]) -> Text:
    status = call.get("status") or call["outcome"]
    remarks = [
        None if status in (call["error"], *_SELF_EXPLAINED) else call["error"],
        "may have taken effect" if status == "uncertain" else None,
        "edited by an approver" if call["edited"] else None,
    ]
    line = call_to(call, call_status(status))
    return output.joined(line, *(f" ({each})" for each in remarks if each))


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
    if run.get("cancelled_by"):
        reason = f"by {run['cancelled_by']}"
    elif run.get("waits_for") == "service":
        reason = "for a service to recover"
    marks = [
        output.text(", in doubt", "yellow") if run.get("in_doubt") else "",
        output.text(", a tool failed", "red") if run.get("failed_tools") else "",
    ]
    return output.joined(output.status(run["status"]), f" ({reason})" if reason else "", *marks)


def ending(run: Run) -> Text:
    return output.joined("The run ended as ", state(run), f". {run['detail'] or ''}".rstrip())


def print_list(runs: list[Run]) -> None:
    output.print_table(
        ["Run", "Status", "Agent", "User", "Started", "Asked"],
        [
            (
                r["id"],
                state(r),
                r["agent"],
                r["caller"]["user"],
                output.moment(r["created_at"]),
                r.get("title"),
            )
            for r in runs
        ],
    )


def _spend(tokens: int, usd: float | None) -> str:
    return f"{tokens:,} tokens" + ("" if usd is None else f", ${usd:.6f}")


def _usage(usage: dict[str, Any]) -> list[tuple[str, str | None]]:
    charged = usage.get("charged_tokens", usage["total_tokens"])
    held = (
        f"{_spend(charged, usage.get('charged_usd'))}, with the worst case of unanswered attempts"
    )
    return [
        ("Usage", _spend(usage["total_tokens"], usage["cost_usd"])),
        ("Against caps", held if charged != usage["total_tokens"] else None),
    ]


def print_run(run: Run) -> None:
    output.print_fields(
        [
            ("Run", run["id"]),
            ("Status", state(run)),
            ("Detail", run["detail"]),
            *(("In doubt", key) for key in run.get("in_doubt", ())),
            ("Failed tools", ", ".join(run.get("failed_tools", ())) or None),
            ("Toolbox" if run.get("toolbox") else "Agent", run["agent"]),
            ("Reference", run.get("reference")),
            ("Parent", run["parent_id"]),
            ("User", person(run["caller"])),
            ("Session", run["session_id"]),
            ("Started", output.moment(run["created_at"])),
            ("Ended", output.moment(run["ended_at"])),
            ("Undoes", run.get("undoes")),
            *(() if run.get("toolbox") or run.get("undoes") else _usage(run["usage"])),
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
