"""Functions whose caller learns nothing from them but their result.

Two runs of such a function that return equal values leave the caller in the same state, whatever
each of them read. So the search treats them as one from there on. That holds for every function
under `retry_lost_races`, which must already be safe to run again, and for those named here.
"""

import sys
from contextlib import ExitStack, contextmanager
from types import FunctionType
from unittest import mock

from ringi.core.storage.store import retry_lost_races
from ringi.gate.ledger.dispatch import dispatch
from ringi.gate.ledger.places import find_place
from ringi.gate.ledger.settlement import settle
from ringi.gate.run_endings import close_if_dead
from ringi.gate.runs.task_tokens import wake
from ringi.gate.worker.holders import past_any_holder
from ringi.operations.reconciler import _repair_all, _repair_effect, _repair_run

_NAMED = {
    *(dispatch, find_place, settle, past_any_holder, wake, close_if_dead),
    *(_repair_all, _repair_effect, _repair_run),
}
_ROUNDS = retry_lost_races(print).__code__


@contextmanager
def summarised(wrap):
    """`wrap` takes a function, and whether it is one round of `retry_lost_races`."""
    modules = [module for name, module in sys.modules.items() if name.startswith("ringi.")]
    functions = [
        (module, name, each)
        for module in modules
        for name, each in vars(module).items()
        if isinstance(each, FunctionType)
    ]
    with ExitStack() as stack:
        for module, name, each in functions:
            if each in _NAMED:
                stack.enter_context(mock.patch.object(module, name, wrap(each, False)))
        for each in {each for *_, each in functions if each.__code__ is _ROUNDS}:
            [cell] = each.__closure__
            stack.callback(setattr, cell, "cell_contents", cell.cell_contents)
            cell.cell_contents = wrap(cell.cell_contents, True)
        yield
