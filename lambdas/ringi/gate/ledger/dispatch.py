"""Dispatch a write: run the tool's code under its ledger claim, and record the outcome."""

from collections.abc import Callable
from dataclasses import replace

from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.later import Accepted
from ringi.definitions.tools.tool import AnyTool, Call, Effect, Progress, unheard
from ringi.gate.ledger import rules
from ringi.gate.ledger.acceptance import accept
from ringi.gate.ledger.entry import Entry, SettledBy
from ringi.gate.ledger.transitions import record
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import Returned, run_tool


def dispatch(
    deployment: CallServices,
    tool: AnyTool,
    effect: Effect,
    entry: Entry,
    args: Arguments,
    deadline: float,
    progress: Progress = unheard,
    traceparent: str = "",
) -> tuple[Entry, Failure | None]:
    """Run the tool's function under a claim that has just been stored."""
    context = replace(context_of(entry, progress), traceparent=traceparent)
    returned = run_tool(tool, args, context, lambda: deadline - deployment.now())
    now = deployment.now()
    by: SettledBy = "retry" if entry.retries else "tool"
    if not isinstance(returned, Failure):
        if isinstance(returned.value, Accepted):
            return accept(deployment, effect, entry, returned.value), None
        return record(deployment, entry, happened(returned, now, by)), None
    failure = returned
    # A certain failure settles only a first attempt. If a retry fails, the attempt before it may
    # still have taken effect.
    if failure.certain and not entry.retries:
        failed = record(
            deployment, entry, lambda e: rules.failed(e, now, by, failure.code, failure.message)
        )
        return failed, failure

    def doubted(latest: Entry) -> Entry:
        return rules.doubted(latest.but(message=failure.doubt), effect, now, failure.code)

    return record(deployment, entry, doubted), failure


def happened(returned: Returned, now: float, by: SettledBy) -> Callable[[Entry], Entry]:
    """The transition that marks an entry done. It applies even if the result cannot be stored."""
    value = returned.value
    if isinstance(value, Failure):
        note = f"The action was done, but its result is not available. {value.message}"
        return lambda entry: rules.done(entry, now, by, None, note)
    return lambda entry: rules.done(entry, now, by, value, returned.note)


def context_of(entry: Entry, progress: Progress = unheard) -> Call:
    return Call(
        caller=entry.caller,
        run_id=entry.run_id,
        **entry.attributes.model_dump(),
        progress=progress,
        key=str(entry.effect),
        original=entry.original,
        idempotency_key=entry.idempotency_key,
        reference=entry.acceptance.reference if entry.acceptance else "",
    )
