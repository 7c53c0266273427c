"""A clock that one invocation can set wrong. The campaign itself keeps the true time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

true_time = time.time
_offset = 0.0


def install() -> None:
    """Call this before Ringi builds its services, because they keep the function that they find."""
    time.time = lambda: true_time() + _offset


@contextmanager
def wrong_by(seconds: float) -> Iterator[None]:
    global _offset
    _offset = seconds
    try:
        yield
    finally:
        _offset = 0.0
