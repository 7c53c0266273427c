"""What came of each case, and of all of them together."""

import math
import statistics
from collections.abc import Sequence

from pydantic import BaseModel


class Result(BaseModel):
    case: int
    prompt: str
    # Its last run. None if the API refused to start the first.
    run_id: str | None
    fault: str | None
    # The tool of each call that did not run because writes were withheld.
    withheld: list[str]
    seconds: float
    tokens: int
    cost_usd: float | None


class Summary(BaseModel):
    passed: int
    runs: int
    pass_rate: float
    tokens: int
    # None if the model has no price.
    cost_usd: float | None
    median_seconds: float
    p95_seconds: float
    results: list[Result]


def summary_of(results: Sequence[Result]) -> Summary:
    passed = sum(result.fault is None for result in results)
    seconds = sorted(result.seconds for result in results if result.run_id) or [0.0]
    costs = [result.cost_usd for result in results]
    return Summary(
        passed=passed,
        runs=len(results),
        pass_rate=passed / len(results),
        tokens=sum(result.tokens for result in results),
        cost_usd=None if None in costs else sum(filter(None, costs)),
        median_seconds=statistics.median(seconds),
        p95_seconds=seconds[math.ceil(0.95 * len(seconds)) - 1],
        results=list(results),
    )
