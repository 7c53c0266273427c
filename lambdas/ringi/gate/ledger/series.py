"""Which version a once-only effect takes after an undo, or when it is done again. Pure.

An entity's *series* is its done effects from the open version on. An effect *stands* until it is
undone. With none standing, the next version is free. Otherwise only `Effect(again=…)` offers one.
"""

from dataclasses import dataclass

from ringi.gate.ledger.entry import Entry, Head
from ringi.gate.ledger.rules import EntityHistory

MAX_SERIES = 50


def versions_to_read(head: Head, again: bool) -> list[str]:
    """The series, and for a tool with `again` also earlier effects, which a call may name."""
    last = max(head.open_version, head.further)
    first = min(head.open_version, max(1, last - MAX_SERIES)) if again else head.open_version
    return [str(number) for number in range(first, last + 1)]


def head_after(history: EntityHistory, version: str) -> Head:
    """The head for a claim of a once-only effect.

    A further effect leaves the open version alone. If it fails, its version is then not left open
    for a call that nobody reviews.
    """
    head = history.claimed(version)
    if Series.of(history).standing:
        return head.but(further=int(version))
    return head.but(open_version=max(head.open_version, int(version)))


def numbered(history: EntityHistory) -> list[Entry]:
    """The done effects that were read, oldest first. Undos of other effects are left out."""
    done = (e for e in history.entries.values() if e.state == "done")
    return sorted((e for e in done if e.effect.version.isdecimal()), key=_number)


def _number(entry: Entry) -> int:
    return int(entry.effect.version)


@dataclass(frozen=True)
class Series:
    done: list[Entry]
    open_version: int

    @classmethod
    def of(cls, history: EntityHistory) -> "Series":
        first = history.head.open_version
        return cls([entry for entry in numbered(history) if _number(entry) >= first], first)

    @property
    def standing(self) -> list[Entry]:
        return [entry for entry in self.done if not entry.is_undone]

    @property
    def next_version(self) -> str:
        return str(_number(self.done[-1]) + 1 if self.done else self.open_version)

    @property
    def present_version(self) -> str:
        """The version of a call that asks for no further effect."""
        return self.standing[-1].effect.version if self.standing else self.next_version


def was_undone_directly(history: EntityHistory) -> bool:
    """Whether the entity is free only because a model called the reversing tool."""
    last = history.last_done
    marks = [e.undo for e in history.entries.values() if e.undo and e.is_undone]
    return bool(last and last.is_undone) and max(marks, key=lambda m: m.done_at or 0).direct
