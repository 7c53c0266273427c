"""Count what the model asked for, and what became of it. Pure."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.campaign.invariants import Json
from benchmarks.real_model.story import Played

# The schema's refusal, and those of the tools' own checks.
_REFUSING_ERRORS = ("invalid_arguments", "order_not_found", "too_much")
# The call was waiting for its approver when the customer cancelled.
_WITHDRAWN = "run_ended"


@dataclass(frozen=True)
class Counted:
    outcome: str
    # It was turned away before any approver or provider heard of it. Any other call is valid.
    refused: bool
    # Its customer's runs had already made a call of the same tool, with the same arguments.
    repeated: bool


def _named(state: str, cause: str | None) -> str:
    return f"`{state}`" + (f", `{cause}`" if cause and cause != state else "")


def calls_of(runs: Iterable[Json]) -> Iterator[Counted]:
    """The runs are one customer's, in order."""
    seen = set()
    for call in (call for run in runs for call in run["calls"]):
        asked = call["tool"], json.dumps(call["arguments"], sort_keys=True)
        denied = call["outcome"] in ("denied", "conflict") and call["error"] != _WITHDRAWN
        refused = denied or call["error"] in _REFUSING_ERRORS
        yield Counted(_named(call["outcome"], call["error"]), refused, asked in seen)
        seen.add(asked)


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def markdown(played: Sequence[Played], model_calls: int) -> str:
    runs = [run for each in played for run in each.evidence.runs]
    calls = [call for each in played for call in calls_of(each.evidence.runs)]
    payments = [len(each.trial.account.payments()) for each in played]
    fired = sum(len(each.trial.fired) for each in played)
    totals = {
        "Customers": len(played),
        "Prompts": len(runs),
        "Faults fired": f"{fired} of {sum(len(each.trial.schedule.faults) for each in played)}",
        "Model calls": model_calls,
        "Tool calls": len(calls),
        "Valid": sum(not call.refused for call in calls),
        "Refused": sum(call.refused for call in calls),
        "Repeated, whether valid or refused": sum(call.repeated for call in calls),
        "Orders paid": sum(map(bool, payments)),
        "Orders paid twice": sum(count > 1 for count in payments),
        "Violations of the invariants": sum(len(each.violations) for each in played),
    }
    kinds = Counter((call.refused, call.outcome) for call in calls)
    repeats = Counter(call.outcome for call in calls if call.repeated)
    outcomes = (
        (outcome, "refused" if refused else "valid", count, repeats[outcome])
        for (refused, outcome), count in sorted(kinds.items())
    )
    endings = Counter(_named(run["status"], run["reason"]) for run in runs)
    return "\n\n".join(
        [
            _table(["In all", "Count"], totals.items()),
            _table(["A call's outcome", "Counted as", "Calls", "Of which repeated"], outcomes),
            _table(["A run's end", "Runs"], endings.most_common()),
        ]
    )
