"""Keep code that must change nothing from running a write's body by calling it.

Such code runs before anyone has approved, or more than once, and the ledger knows nothing of it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ringi.core.errors import ToolError
from ringi.core.leftovers import Work, attributing, present_work
from ringi.wire.codes import call_error

A_PROCEDURE = "A procedure"


def require_that_writes_may_run(write: str) -> None:
    if not ((work := present_work()) and (who := work.changes_nothing)):
        return
    if who == A_PROCEDURE:
        message = f"{who} must not call {write} itself. Return Step({write}, …)."
        work.refusal = ToolError(call_error("invalid_steps"), message)
    else:
        message = f"{who} must not call the write {write}, so {write} did not run."
        work.refusal = ToolError(call_error("tool_failed"), message)
    raise work.refusal


@contextmanager
def refusing_writes(who: str) -> Iterator[None]:
    """For a developer's code that runs outside a tool's function. `who` begins the error."""
    work = Work(changes_nothing=who)
    with attributing(work):
        yield
    if work.refusal:
        raise work.refusal
