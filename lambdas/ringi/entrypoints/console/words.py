"""The console's own wording, in the reader's language and time zone."""

import functools
import tomllib
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ringi.wire.text import Language, Text


@functools.cache
def catalogue() -> dict[str, Any]:
    """By section and name: the English, then the Japanese. Any file may add to any section."""
    sections: dict[str, Any] = {}
    for file in sorted(Path(__file__).with_name("wording").glob("*.toml")):
        for section, entries in tomllib.loads(file.read_text(encoding="utf-8")).items():
            known = sections.setdefault(section, {})
            if twice := known.keys() & entries.keys():
                raise ValueError(f"{file.name} repeats {sorted(twice)} of [{section}].")
            known |= entries
    return sections


@dataclass(frozen=True)
class Words:
    language: Language
    zone: tzinfo
    now: float

    def __call__(self, key: str, /, **values: object) -> str:
        section, _, name = key.partition(".")
        return str(catalogue()[section][name][self.language == "ja"].format(**values))

    def has(self, key: str) -> bool:
        section, _, name = key.partition(".")
        return name in catalogue()[section]

    def words(self, words: str | Text, ja: str | None = None) -> str:
        """Words that a tool, a rule or the gate wrote, in the reader's language if they have it."""
        return Text.of(words, ja)[self.language]

    def section(self, name: str) -> dict[str, str]:
        """A section's wording with its blanks unfilled, for the page's script."""
        return {key: pair[self.language == "ja"] for key, pair in catalogue()[name].items()}

    def time(self, moment: datetime | float, form: str = "moment") -> Markup:
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        local = datetime.fromtimestamp(seconds, self.zone)
        shown = self(f"time.{form}", at=local, zone=local.tzname())
        stamp = local.isoformat(timespec="seconds")
        return Markup('<time datetime="{}">{}</time>').format(stamp, shown)

    def length(self, seconds: float) -> str:
        minutes = int(seconds // 60)
        if seconds < 60:
            return self("time.seconds", seconds=f"{seconds:.1f}" if seconds < 10 else int(seconds))
        if minutes < 60:
            return self("time.minutes", minutes=minutes)
        if minutes < 48 * 60:
            return self("time.hours", hours=minutes // 60, minutes=minutes % 60)
        return self("time.days", days=minutes // (24 * 60))

    def left(self, moment: datetime) -> Markup:
        """The page's script counts it down, in the same words."""
        seconds = moment.timestamp() - self.now
        if seconds >= 60:
            shown = self("time.left", length=self.length(seconds))
        else:
            shown = self("time.soon" if seconds > 0 else "time.over")
        return Markup('<span data-until="{}">{}</span>').format(moment.timestamp(), shown)
