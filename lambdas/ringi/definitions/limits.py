"""Limits, as a developer declares them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import (
    given,
    require_count,
    require_function,
    require_period,
    require_positive,
    require_type,
)

# A rate window stores the time of each call. That makes it exact, but bounds it.
MAX_RATE = 500


@dataclass(frozen=True, kw_only=True)
class SpendCaps:
    """What an agent may spend on the model, in one run and for one tenant in one day."""

    # The most tokens for one run.
    run_tokens: int | None = None
    # The most US dollars for one run.
    run_usd: float | None = None
    # The most tokens for one tenant in a day.
    daily_tokens: int | None = None
    # The most US dollars for one tenant in a day.
    daily_usd: float | None = None

    def __post_init__(self) -> None:
        require_count(**given(run_tokens=self.run_tokens, daily_tokens=self.daily_tokens))
        dollars = given(run_usd=self.run_usd, daily_usd=self.daily_usd)
        require_type(int | float | Decimal, "a number of dollars", **dollars)
        require_positive(**dollars)


@dataclass(frozen=True, kw_only=True)
class AmountCap:
    """How much a write may move in one day. `amount` gives a call's whole-number amount."""

    amount: Callable[[Any], int]
    # The most for one caller in a day.
    per_caller: int | None = None
    # The most for all of a tenant's callers together.
    per_tenant: int | None = None

    def __post_init__(self) -> None:
        if self.per_caller is None and self.per_tenant is None:
            raise DefinitionError("An AmountCap needs per_caller, per_tenant or both.")
        require_count(**given(per_caller=self.per_caller, per_tenant=self.per_tenant))
        require_function(("args",), amount=self.amount)


def strictest(caps: Sequence[AmountCap]) -> AmountCap:
    return AmountCap(
        amount=lambda args: max(cap.amount(args) for cap in caps),
        per_caller=min((cap.per_caller for cap in caps if cap.per_caller), default=None),
        per_tenant=min((cap.per_tenant for cap in caps if cap.per_tenant), default=None),
    )


@dataclass(frozen=True, kw_only=True)
class Rate:
    """At most `calls` by one caller in any period of length `per`."""

    calls: int
    per: timedelta = timedelta(minutes=1)

    def __post_init__(self) -> None:
        require_count(calls=self.calls)
        require_period(per=self.per)
        if self.calls > MAX_RATE or self.per > timedelta(days=1):
            raise DefinitionError(
                f"A Rate takes at most {MAX_RATE} calls, per at most a day. Use a shorter period."
            )


@dataclass(frozen=True, kw_only=True)
class Breaker:
    """After `failures` in a row, a tool takes no calls for `cooldown`, and then one probe."""

    failures: int = 5
    cooldown: timedelta = timedelta(seconds=30)

    def __post_init__(self) -> None:
        require_count(failures=self.failures)
        require_period(cooldown=self.cooldown)
