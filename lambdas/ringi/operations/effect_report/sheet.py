"""The report as CSV. Pure."""

import csv
import json
from collections.abc import Collection
from datetime import datetime, timedelta, timezone
from typing import IO

from ringi.core.spreadsheets import BYTE_ORDER_MARK, number_cell, text_cell
from ringi.wire.effect_report import ReportedEffect, ReportedVote
from ringi.wire.values import Json

# Each argument also gets a column of its own, so that amounts can be summed.
MAX_ARGUMENT_COLUMNS = 200
ERASED = "(erased)"
COLUMNS = (
    "key",
    "check",
    "problems",
    "tool",
    "outcome",
    "arguments",
    "requester",
    "client",
    "approvers",
    "votes",
    "decision",
    "rule",
    "review_reasons",
    "requested_at",
    "approved_at",
    "claimed_at",
    "settled_at",
    "undone_at",
    "time_zone",
    "error",
    "settled_by",
    "settled_by_user",
    "corrections",
    "attempt",
    "reference",
    "undoes",
    "undo_key",
    "procedure",
    "agent",
    "run_id",
    "approval_id",
    "idempotency_key",
    "policy",
    "published_policies",
)
_CHECKS = {"failed": "FAILED", "unsealed": "not sealed yet", "expired": "trail expired"}


def write_sheet(effects: Collection[ReportedEffect], file: IO[str]) -> None:
    names = dict.fromkeys(name for effect in effects for name in effect.arguments or ())
    arguments = sorted(list(names)[:MAX_ARGUMENT_COLUMNS])
    file.write(BYTE_ORDER_MARK)
    # A quoted first heading would hide its quotes behind the mark from a reader that keeps it.
    csv.writer(file).writerow([*COLUMNS, *(text_cell(f"arguments.{name}") for name in arguments)])
    rows = csv.writer(file, quoting=csv.QUOTE_ALL)
    for effect in effects:
        values, given = dict(effect) | _derived(effect), effect.arguments or {}
        cells = [*(values[name] for name in COLUMNS), *map(given.get, arguments)]
        rows.writerow(map(_cell, cells))


def _derived(effect: ReportedEffect) -> dict[str, Json]:
    approvers = [_who(vote) for vote in effect.votes if vote.counted]
    return {
        "check": _CHECKS.get(effect.check, effect.check),
        "problems": " ".join(effect.problems),
        "arguments": ERASED if effect.arguments is None else effect.arguments,
        "approvers": "; ".join(dict.fromkeys(approvers)),
        "votes": "; ".join(map(_vote, effect.votes)),
        # Release 0.1.0 named no rule, and its reasons are the nearest thing to one.
        "rule": "; ".join(effect.rules or effect.reasons),
        "review_reasons": "; ".join(effect.reasons),
        "time_zone": str(timezone(effect.claimed_at.utcoffset() or timedelta())),
        "published_policies": "; ".join(effect.published),
    }


def _who(vote: ReportedVote) -> str:
    """A user's name has no spaces, so none can imitate the words around it."""
    deputy = f" for {vote.on_behalf_of}" if vote.on_behalf_of else ""
    return f"{vote.user}{deputy}" + (f" ({vote.stage})" if vote.stage else "")


def _vote(vote: ReportedVote) -> str:
    voided = "" if vote.counted else ", not counted"
    return f"{_cell(vote.at)} {vote.decision} by {_who(vote)}{voided}"


def _cell(value: Json) -> str:
    match value:
        case None:
            return ""
        case str():
            return text_cell(value)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case bool():
            return json.dumps(value)
        case int() | float():
            return number_cell(value)
    return text_cell(json.dumps(value, ensure_ascii=False))
