"""An approval. The call comes last, so that no amount of other text can push it off the screen."""

from typing import Any

from rich.table import Table
from rich.text import Text

from ringi_cli import output
from ringi_cli.views import policies, routes, steps
from ringi_cli.views.runs import person

Approval = dict[str, Any]

_MOST_CHARACTERS = 500


def print_list(approvals: list[Approval]) -> None:
    output.print_table(
        ["Approval", "Status", "Tool", "Requester", "Expires", "Key"],
        [
            (
                approval["id"],
                output.status(approval["status"]),
                approval["tool"],
                approval["requester"]["user"],
                output.moment(approval["expires_at"]),
                approval["key"],
            )
            for approval in approvals
        ],
    )


def details(approval: Approval, edit: dict[str, Any] | None = None) -> Table:
    """`edit` is the API's preview of an edit that the reader is about to make."""
    pending = approval["status"] == "pending"
    original, planned = approval["original_arguments"], approval.get("steps", ())
    preview, on_failure = dict(approval["preview"]), ""
    if planned:
        del preview["steps"]
        on_failure = preview.pop("on_failure")
    return output.fields(
        [
            ("Approval", approval["id"]),
            ("Status", output.status(approval["status"])),
            ("Outcome", _outcome(approval)),
            ("Run", f"{approval['run_id']} ({approval['agent']})"),
            ("Expires", output.moment(approval["expires_at"]) if pending else None),
            ("Request", _request(approval)),
            *(("Attached", _file(each)) for each in approval.get("request_attachments", ())),
            _words_of(approval),
            *routes.earlier_rows(approval),
            *routes.stage_rows(approval),
            *(("Vote", routes.vote(vote)) for vote in approval["votes"]),
            *routes.notes_for_the_reader(approval),
            ("Needs", needs(approval)),
            ("Requester", person(approval["requester"])),
            *(("Why", _reason(reason)) for reason in approval["reasons"]),
            *(("Warning", output.text(each, "bold yellow")) for each in warnings(approval)),
            *(_earlier(approval, each) for each in approval.get("earlier_effects", ())),
            ("Preview", values(preview) if preview else None),
            *((f"Step {step['number']}", steps.planned(step, on_failure)) for step in planned),
            ("If one fails", steps.ON_FAILURE.get(on_failure)),
            ("Before edit", None if original is None else values(original)),
            *(("Origin", _origin(each)) for each in approval.get("origins", ())),
            ("Summary", _summary(approval)),
            ("Units", _units(approval)),
            ("Tool", output.text(approval["tool"], "bold")),
            ("Changes", policies.diff(approval["diff"]))
            if approval.get("diff")
            else ("Arguments", values(approval["arguments"], "bold")),
            ("Key", approval["key"] and output.exact(approval["key"])[1:-1]),
            ("Digest", approval["digest"]),
            *(_edit_rows(edit) if edit else ()),
        ]
    )


def _edit_rows(edit: dict[str, Any]) -> list[tuple[str, Any]]:
    return [
        ("New preview", values(edit["preview"]) if edit["preview"] else None),
        ("After your edit", routes.after_an_edit(edit)),
        ("New summary", _summary(edit)),
        ("Your edit", values(edit["arguments"], "bold yellow")),
    ]


def values(named: dict[str, Any], style: str = "") -> Text:
    """JSON with a line for each value, so that one value cannot pose as, or reorder, another."""
    return output.exact(named, style, indent=2)


def agreed(approval: Approval) -> int:
    votes = approval["votes"]
    return sum(vote["counts"] and vote["decision"] in ("approve", "edit") for vote in votes)


def warnings(approval: Approval) -> list[str]:
    """What would stop the call from running if it were approved now."""
    found = []
    if pause := approval.get("paused"):
        why = f" ({pause['reason']})" if pause["reason"] else ""
        found.append(
            f"An operator has paused the {pause['kind']} {pause['name']}{why}. "
            "This approval stays pending, and can only be rejected, until the pause ends."
        )
    if approval.get("key_taken"):
        what = "the step that acts on it" if approval.get("steps") else "this call"
        found.append(
            "Another request has since acted on the same thing. "
            f"Unless that one fails, {what} will not run even if you approve it."
        )
    return found


def _summary(approval: Approval) -> Table | None:
    if not (summary := approval.get("summary")):
        return None
    sentences = dict.fromkeys([summary["en"], summary["ja"]])
    return output.stacked(*(output.text(each, "bold") for each in sentences))


def _origin(origin: dict[str, Any]) -> Text:
    said = f"{origin['argument']}: {origin['sentence']['en']}"
    return output.text(said, "bold yellow" if origin["suspect"] else "")


def _units(approval: Approval) -> str | None:
    units = approval.get("units", {})
    named = (name for name in approval["arguments"] if name in units)
    return ", ".join(f"{name} in {units[name]['en']}" for name in named) or None


def _outcome(approval: Approval) -> Text | None:
    if approval["status"] != "approved":
        return None
    if not approval.get("outcome"):
        return output.text("Its record has expired, or was erased.")
    outcome = output.status(approval.get("call_status") or approval["outcome"])
    return output.joined(outcome, f": {approval['outcome_message']['en']}")


def _request(approval: Approval) -> Table | None:
    words = approval.get("request")
    return _unchecked("requester", words) if words else None


def _file(file: dict[str, Any]) -> Text:
    return output.joined(output.exact(file["name"]), f" ({file['format']}, {file['size']:,} bytes)")


def _words_of(approval: Approval) -> tuple[str, Table | None]:
    words, who = approval["model_says"], "caller" if approval.get("toolbox") else "model"
    heading = f"{who.capitalize()} says"
    return heading, _unchecked(who, words) if words.strip() else None


def _unchecked(who: str, words: str) -> Table:
    label = output.text(f"The {who}'s own words. Nothing has checked them.", "yellow")
    flat = " ".join(words.split())
    cut = "" if len(flat) <= _MOST_CHARACTERS else " [cut short: --json has it all]"
    return output.stacked(label, output.quoted(flat[:_MOST_CHARACTERS] + cut, "italic"))


def _earlier(approval: Approval, effect: dict[str, Any]) -> tuple[str, Text]:
    who, when = effect["user"] or "another user", output.moment(effect["done_at"])
    about = f" by {who}, {when}{', and undone since' if effect['undone'] else ''} "
    shown = "" if effect["arguments"] is None else output.exact(effect["arguments"])
    line = output.joined(output.exact(effect["key"])[1:-1], about, shown)
    return "Undoes" if approval["undoes"] else "Done before", line


def needs(approval: Approval) -> str:
    if approval["by_requester"]:
        return "the requester's own confirmation"
    if approval.get("routed"):
        if not (stage := routes.open_stage(approval)):
            return f"{approval['approvers_needed']} people in all"
        return f"{routes.who_must_agree(stage)}, at the stage {stage['name']}"
    count, groups = approval["approvers_needed"], " and ".join(approval["approver_groups"])
    if approval["or_requester"]:
        return f"the requester's confirmation, or a member of {groups}"
    return f"{count} {'member' if count == 1 else 'members'} of {groups}, other than the requester"


def _reason(reason: dict[str, str]) -> Text:
    warns = reason["code"] in ("untrusted_text", "target_from_text", "asserted_requester")
    return output.text(reason["message"], "bold yellow" if warns else "")
