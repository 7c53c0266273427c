"""What a proposed version changes, line by line."""

import difflib
from collections.abc import Sequence

from ringi.core.storage.store import Store
from ringi.gate.published.records import read_version


def diff_of(before: str, after: str) -> list[str]:
    """A unified diff, without the two lines that would name the files."""
    return list(difflib.unified_diff(_lines(before), _lines(after), lineterm="", n=5))[2:]


def diff_from(store: Store, tenant: str, version: int, text: str) -> list[str]:
    """A version never changes, so an approval's digest covers this through the number."""
    stored = read_version(store, tenant, version)
    # The same text can be published again for changed tools. The approver then sees all of it.
    return diff_of(stored.text if stored else "", text) or [f" {line}" for line in _lines(text)]


def _lines(text: str) -> Sequence[str]:
    # `splitlines` would also break at characters that do not end a comment in Cedar.
    return text.removesuffix("\n").split("\n") if text else ()
