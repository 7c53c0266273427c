"""Turn counts into what the API shows. Pure."""

from collections import Counter
from collections.abc import Mapping

from ringi.loop.model.prices import NANODOLLARS
from ringi.loop.model.usage import Usage
from ringi.operations.usage.lines import DECISIONS
from ringi.wire.usage import ApprovalTimes, UsageRow, UsageTotals


def totals_of(counted: Mapping[str, int]) -> UsageTotals:
    counts = Counter(counted)
    decisions = sum(counts[name] for name in DECISIONS)
    # Zero dollars would be untrue if all that was spent has no price.
    is_priced = bool(counts["charged_nanodollars"]) or not counts["unpriced_runs"]
    derived = {
        "total_tokens": sum(counts[name] for name in Usage.model_fields),
        "cost_usd": counts["nanodollars"] / NANODOLLARS if is_priced else None,
        "charged_usd": counts["charged_nanodollars"] / NANODOLLARS if is_priced else None,
        "rejection_rate": counts["rejected"] / decisions if decisions else None,
        "mean_approval_seconds": counts["approval_ms"] / decisions / 1000 if decisions else None,
        "approval_times": {name: counts[name] for name in ApprovalTimes.model_fields},
    }
    plain = {name: counts[name] for name in UsageTotals.model_fields}
    return UsageTotals.model_validate(plain | derived)


def row_of(name: str, counts: Mapping[str, int]) -> UsageRow:
    return UsageRow(key=name or None, **dict(totals_of(counts)))
