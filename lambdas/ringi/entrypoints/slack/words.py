"""Ringi's wording in Slack, in the reader's language and the deployment's time zone."""

import functools
import tomllib
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from ringi.wire.text import Language


@functools.cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Words:
    # None for someone who is not linked, and so gets both.
    language: Language | None
    utc_offset_hours: int = 0

    def __call__(self, key: str, /, **values: object) -> str:
        section, _, name = key.partition(".")
        en, ja = (str(each).format(**values) for each in catalogue()[section][name])
        return {"en": en, "ja": ja, None: f"{en} / {ja}"}[self.language]

    def has(self, key: str) -> bool:
        section, _, name = key.partition(".")
        return name in catalogue()[section]

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, timezone(timedelta(hours=self.utc_offset_hours)))
