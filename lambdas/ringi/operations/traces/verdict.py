"""Read a run's spans as a person does, and name the boundary at which it failed. Pure."""

from collections import Counter
from collections.abc import Sequence

from ringi.core.spans import Span


def numbered(spans: Sequence[Span]) -> list[Span]:
    """Each model or tool call becomes one step, whose attempts count from 1.

    A stored attempt number also counts a check that passed, which would read as a retry.
    """
    steps: dict[tuple[str, int, int | None], int] = {}
    attempts = Counter[int]()
    shown = []
    for span in spans:
        step = steps.setdefault((span.run_id, span.step, span.index), len(steps) + 1)
        attempts[step] += 1
        shown.append(span.but(step=step, attempt=attempts[step]))
    return shown


def failing_span(spans: Sequence[Span], *, cut_short: bool) -> Span | None:
    """The failure that a run stopped or failed on, or else the first thing that went wrong.

    A failed attempt is ignored if a later attempt at the same call succeeded.
    """
    last_attempts = {(span.run_id, span.step, span.index): span for span in spans}
    failures = [span for span in last_attempts.values() if span.boundary]
    if cut_short and failures and failures[-1] is spans[-1]:
        return failures[-1]
    return next(iter(failures), None)


def blamed_for_time(spans: Sequence[Span], run_id: str) -> Span | None:
    """For a run that used up its working time: the slowest call of what took the most of it."""
    own = [span for span in spans if span.run_id == run_id and span.type != "agent"]
    totals = Counter[str]()
    for span in own:
        totals[span.target] += span.latency_ms
    slowest = max(own, key=lambda span: (totals[span.target], span.latency_ms), default=None)
    if not slowest:
        return None
    boundary = "model" if slowest.type == "model" else slowest.boundary or "tool"
    return slowest.but(status="timeout", error=slowest.error or "timeout", boundary=boundary)
