"""Trace spans for calls that ended without their tool recording one, such as rejected calls."""

from collections.abc import Sequence

from ringi.core.spans import Boundary, Span, SpanStatus
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import NO_FAILURES, Result

# Any other outcome is a refusal at the gate: rejected, expired or denied.
_PLACES: dict[str, tuple[SpanStatus, Boundary]] = {
    "error": ("error", "tool"),
    "in_doubt": ("error", "downstream_api"),
}


def unserved_spans(reports: Sequence[Report], results: Sequence[Result], now: float) -> list[Span]:
    """`results` has the result of every call in the step that is closing, by index."""
    return [
        _span(report, results[report.ref.index], now)
        for report in reports
        if not report.result and not report.own_claim
    ]


def _span(report: Report, result: Result, now: float) -> Span:
    status, boundary = _PLACES.get(result.outcome, ("denied", "permission"))
    ref, well = report.ref, result.outcome in NO_FAILURES
    return Span(
        tenant=ref.tenant,
        run_id=ref.run_id,
        step=ref.step,
        index=ref.index,
        attempt=report.attempts + 1,
        type="tool",
        target=ref.tool,
        started_at=now,
        latency_ms=0,
        status="ok" if well else status,
        error=result.error,
        boundary=None if well else boundary,
    )
