"""Work out each call's current result from its grant, its tool's report and the ledger."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ringi.core.storage.records import Key, Record
from ringi.core.storage.store import Found, Store
from ringi.gate.calls.record import CallRecord, CallRef, call_key
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import HELD, NO_ANSWER, PENDING, Result, denied, errored, watched
from ringi.gate.ledger.entry import entry_key
from ringi.gate.runs.record import Run, run_key

_CUT_OFF = errored("run_ended", "The run ended while this call was running. Its result is unknown.")
_INTERRUPTED = errored("partly_done", "The run ended while this procedure was taking its steps.")
_ENDED_FIRST = denied("run_ended", "The run ended before this call ran. It did not happen.")


@dataclass(frozen=True)
class CallState:
    result: Result
    report: Report
    call: CallRecord | None = None
    run: Run | None = None


@dataclass(frozen=True)
class ReadAhead:
    """A read of `call_keys(refs)` that went with another read, to save a request."""

    refs: Sequence[CallRef]
    found: Found

    def covers(self, refs: Sequence[CallRef], whole: bool) -> bool:
        is_cut = any(self.found.latest(Report(ref=ref)).is_abridged for ref in refs)
        return set(refs) <= set(self.refs) and not (whole and is_cut)


def call_keys(refs: Sequence[CallRef], *, whole: bool = False) -> list[Key[Record]]:
    return [
        key
        for ref in refs
        for key in (call_key(ref), _report_key(ref, whole), run_key(ref.tenant, ref.run_id))
    ]


def read_calls(
    store: Store,
    refs: Sequence[CallRef],
    *,
    closing: Run | None = None,
    whole: bool = False,
    ahead: ReadAhead | None = None,
) -> dict[CallRef, CallState]:
    """Read the state of each call. Unless `whole` is set, a long result is only its excerpt.

    Pass `closing` for a run that is closing its step. Its calls that have no result are then
    reported as unanswered, not as pending.
    """
    if ahead and ahead.covers(refs, whole):
        found = ahead.found
    else:
        found = store.read(call_keys(refs, whole=whole))
    # A batch read is not atomic, so a call may have claimed its key after we read its report and
    # before its run ended. No claim can follow the end, so a second read is final.
    if unsure := [ref for ref in refs if _cut_short(ref, found)]:
        keys = (key for ref in unsure for key in (call_key(ref), _report_key(ref, whole)))
        found = found.updated(store.read(keys))
    states = {}
    for ref in refs:
        report, run = found.latest(Report(ref=ref)), found.get(run_key(ref.tenant, ref.run_id))
        call = found.get(call_key(ref))
        if run and not run.ended and call and report.is_held(call):
            otherwise = HELD
        elif closing and ref.run_id == closing.id:
            otherwise = NO_ANSWER
        elif run and not run.ended:
            otherwise = PENDING
        elif call and call.begun:
            otherwise = _INTERRUPTED
        else:
            otherwise = _CUT_OFF if _runs_unfenced(call, report) else _ENDED_FIRST
        states[ref] = CallState(_result(call, report, otherwise), report, call, run)
    return states


def _report_key(ref: CallRef, whole: bool) -> Key[Report]:
    key = Report(ref=ref).key()
    return key if whole else key.abridged()


def _cut_short(ref: CallRef, found: Found) -> bool:
    run, call = found.get(run_key(ref.tenant, ref.run_id)), found.get(call_key(ref))
    report = found.latest(Report(ref=ref))
    return bool(run and run.ended and call and not call.refusal) and not report.result


def _runs_unfenced(call: CallRecord | None, report: Report) -> bool:
    """Whether a call that is not a write had started, and so may still be running.

    The end of a run stops a write from claiming its key. Other calls have no such fence.
    """
    unkeyed = call and call.grant and not (call.grant.version or call.step_tools)
    return bool(report.attempt and unkeyed)


def _result(call: CallRecord | None, report: Report, otherwise: Result) -> Result:
    if call and call.refusal:
        return call.refusal
    # While the step is open, a call that waits on another call's claim may still make its own. So
    # only its own claim says anything about its result.
    watch = report.own_claim if otherwise is PENDING else report.watch
    result = (call and call.result) or report.result
    result = result or (watched(watch, None) if watch else otherwise)
    if otherwise is HELD and call:
        result = result.but(approval_id=call.ref.id)
    if call and call.grant and call.grant.summary:
        result = result.but(summary=call.grant.summary)
    if call and call.grant and call.grant.approval_id:
        edited = call.arguments if call.grant.edited else None
        return result.but(
            approval_id=call.grant.approval_id, arguments=edited, comment=call.grant.comment
        )
    return result


def ask_the_ledger(store: Store, results: Iterable[Result], *, whole: bool = False) -> Found:
    keys: list[Key[Record]] = [entry_key(r.watch.effect) for r in results if r.watch]
    return store.read(key if whole else key.abridged() for key in keys)


def up_to_date(result: Result, ledger: Found) -> Result:
    """Refresh an unknown outcome from the ledger, which may have settled it since."""
    if not result.watch:
        return result
    now = watched(result.watch, ledger.get(entry_key(result.watch.effect)))
    return now.but(
        approval_id=result.approval_id,
        arguments=result.arguments,
        comment=result.comment,
        summary=result.summary,
    )
