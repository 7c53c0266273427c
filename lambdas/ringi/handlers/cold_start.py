"""Spare a cold start the garbage collector, which would keep searching what is there to stay.

docs/benchmarks.md#what-the-tuning-saves has the measured gain.
"""

import functools
import gc

_USUAL = gc.get_threshold()
# More objects than a start makes.
_RARELY = 500_000


def begin() -> None:
    gc.set_threshold(_RARELY)


@functools.cache
def end() -> None:
    """After the first invocation, which builds the clients and validators.

    Without the freeze, the collections that were put off would only come later.
    """
    gc.freeze()
    gc.set_threshold(*_USUAL)
