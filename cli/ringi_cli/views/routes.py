"""A route, its votes, and the earlier requests on the same thing."""

from typing import Any

from rich.table import Table
from rich.text import Text

from ringi_cli import output

Approval = dict[str, Any]

VERBS = {"approve": "approved", "reject": "rejected", "edit": "edited", "send_back": "sent it back"}
_STATES = {"done": "agreed", "open": "open now", "ahead": "not yet asked", "stopped": "ended here"}


def open_stage(approval: Approval) -> dict[str, Any] | None:
    return next((stage for stage in approval.get("route", []) if stage["state"] == "open"), None)


def who_must_agree(stage: dict[str, Any]) -> str:
    count, parts = stage["approvers"], []
    if stage["people"]:
        parts.append(f"{count} of {', '.join(stage['people'])}")
    if stage["groups"]:
        members = "member" if count == 1 else "members"
        parts.append(f"{count} {members} of {' and '.join(stage['groups'])}")
    if stage["fallback"]:
        parts.append(f"members of {stage['fallback']} for a vacant post")
    if stage["escalate_to"]:
        when = "" if stage.get("escalated") else " once it escalates"
        parts.append(f"members of {stage['escalate_to']}{when}")
    return ", or ".join(parts)


def _stage(stage: dict[str, Any]) -> str:
    state = _STATES.get(stage["state"], stage["state"])
    return f"{stage['name']} ({state}): {who_must_agree(stage) or 'the requester'}"


def stage_rows(approval: Approval) -> list[tuple[str, str]]:
    stages = approval["route"] if approval.get("routed") else []
    return [(f"Stage {number}", _stage(stage)) for number, stage in enumerate(stages, 1)]


def after_an_edit(edit: dict[str, Any]) -> Table:
    counts = "counts" if edit["counts_at"] else "does not count"
    effect = f"It voids every earlier vote, and {counts} as your approval."
    if not edit["changed"]:
        effect = "It changes nothing, so it is a plain approval."
    return output.stacked(*map(output.text, [effect, *map(_stage, edit["route"])]))


def vote(cast: dict[str, Any]) -> Text:
    words = f"{cast['user']} {VERBS.get(cast['decision'], cast['decision'])}"
    if cast.get("on_behalf_of"):
        words += f" as deputy for {cast['on_behalf_of']}"
    if not cast["counts"]:
        words += " (voided by an edit)" if cast.get("voided", True) else " (not an approval)"
    said: list[Text | str] = [": ", output.exact(cast["comment"])] if cast["comment"] else []
    return output.joined(words, *said)


def earlier_rows(approval: Approval) -> list[tuple[str, Any]]:
    return [
        (
            "Earlier",
            output.stacked(
                output.joined(
                    output.status(each["status"]),
                    f", asked by {each['requester']} at {output.moment(each['created_at'])}: ",
                    output.exact(each["arguments"]),
                ),
                *map(vote, each["votes"]),
            ),
        )
        for each in approval.get("earlier") or []
    ]


def notes_for_the_reader(approval: Approval) -> list[tuple[str, Text]]:
    notes = []
    if approval.get("your_vote_voided"):
        what = "was edited" if approval["original_arguments"] else "met a newer policy"
        notes.append(f"This call {what} after you approved it. That vote no longer counts.")
    if approval.get("on_behalf_of"):
        notes.append(f"You decide this as deputy for {approval['on_behalf_of']}.")
    return [("Note", output.text(each, "bold yellow")) for each in notes]
