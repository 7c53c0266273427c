"""The geometry of a bar chart, in percentages, so that it fits any width with no script. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

# The share of each bar's place that stays empty.
GAP = 0.25


@dataclass(frozen=True)
class Bar:
    start: float
    thickness: float
    length: float


def bars_of(values: Sequence[float | None]) -> list[Bar]:
    """The axis runs from zero to the largest value."""
    top, place = max(value or 0 for value in values), 100 / len(values)
    return [
        Bar(
            start=round(place * (number + GAP / 2), 3),
            thickness=round(place * (1 - GAP), 3),
            # However small a value is, its bar can be told from none.
            length=round(max(100 * value / top, 1), 2) if value else 0,
        )
        for number, value in enumerate(values)
    ]
