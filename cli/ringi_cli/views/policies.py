"""A published policy, a change to it, and what that change would do to past calls."""

import sys
from typing import TYPE_CHECKING, Any

from rich.table import Table

from ringi_cli import output

if TYPE_CHECKING:
    from ringi.wire.policies import VerdictView, WhatIfView

_STYLES = {"+": "green", "-": "red", "@": "dim"}


def diff(lines: list[str]) -> Table:
    return output.stacked(*(output.text(line, _STYLES.get(line[0], "")) for line in lines))


def print_version(version: dict[str, Any]) -> None:
    """Only the text goes to standard output, so that it can be saved and edited."""
    output.note(f"Version {version['version']}{'.' if version['text'] else ' has no rules.'}")
    if sys.stdout.isatty():
        output.say(output.prose(version["text"]))
    else:
        sys.stdout.buffer.write(version["text"].encode())


def print_versions(versions: list[dict[str, Any]]) -> None:
    output.print_table(
        ["Version", "Published", "Proposed by", "Approved by", "Restores", "Digest"],
        [
            (
                str(each["version"]),
                output.moment(each["published_at"]),
                each["proposed_by"],
                ", ".join(each["approved_by"]),
                None if each["restores"] is None else str(each["restores"]),
                each["digest"] and each["digest"][:12],
            )
            for each in versions
        ],
    )


def print_what_if(result: "WhatIfView") -> None:
    if result.changes:
        output.print_table(
            ["When", "Requester", "Tool", "Now", "With this set", "Rule", "Arguments"],
            [
                (
                    output.moment(call.at.isoformat()),
                    call.requester,
                    call.tool,
                    _verdict(call.before),
                    _verdict(call.after),
                    ", ".join(call.deciding_rules),
                    output.exact(call.arguments),
                )
                for call in result.changes
            ],
        )
    output.say(f"Verdicts that would change: {len(result.changes):,} of {result.replayed:,}.")
    if result.gone:
        output.say(f"Calls left out because their arguments are gone: {result.gone:,}.")
    if result.undecided:
        cause = "a rule reads facts that were not stored"
        output.say(f"Calls left out because {cause}: {result.undecided:,}.")


def _verdict(verdict: "VerdictView") -> str:
    return " by ".join(filter(None, [verdict.decision, ", ".join(verdict.approvers)]))
