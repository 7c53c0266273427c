"""Whether a call may start now. Pure."""

import math
from dataclasses import dataclass

from ringi.definitions.limits import Rate
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.record import CallRecord
from ringi.gate.calls.reports import Phase, Report
from ringi.gate.calls.results import HELD, OUT_OF_TIME, Result, denied, unsuccessful
from ringi.gate.limits.breakers import Circuit
from ringi.gate.limits.pauses import Pause
from ringi.gate.limits.rates import Window
from ringi.gate.runs.record import Run

PAUSED = denied("paused", "An operator has paused this. It did not run.")
_CIRCUIT_OPEN = denied("circuit_open", "This tool's service keeps failing, so it was not called.")


@dataclass(frozen=True, kw_only=True)
class CallSnapshot:
    call: CallRecord
    run: Run
    report: Report
    pauses: tuple[Pause, ...]
    circuit: Circuit
    # The rate limit that this attempt counts against, with its window. Only a call's first attempt
    # counts.
    rate: Rate | None
    window: Window | None
    # The run began before a restore from backup, which may have undone a rejection.
    restored: bool = False
    # The version of the tenant's published policy that is in force.
    policy_version: int = 0

    @property
    def paused(self) -> bool:
        return any(pause.paused for pause in self.pauses)

    @property
    def live(self) -> bool:
        run, call, place = self.run, self.call, self.call.step_of
        if run.open_step != call.ref.step or (run.leaving and not (place and place.is_undo)):
            return False
        # A procedure's step may run only while the run's cursor names it.
        its_turn = run.procedure is not None and run.procedure.open_call == call.ref.id
        return its_turn or not (place and call.grant)


def is_due(snapshot: CallSnapshot, phase: Phase) -> bool:
    """Whether the call still needs this phase. False for a late, duplicate or forged request."""
    call, report = snapshot.call, snapshot.report
    if not snapshot.live or report.result or call.refusal or call.result or call.begun:
        return False
    return call.grant is not None if phase == "run" else not (call.grant or report.findings)


def runs_once(tool: AnyTool, call: CallRecord) -> bool:
    """Whether a call must never be retried: it may act, and has no ledger entry."""
    may_act = not (tool.read_only or isinstance(tool, Procedure))
    return bool(call.grant and not tool.effect and may_act)


def is_approved(call: CallRecord) -> bool:
    """Whether people approved the call.

    An open breaker delays such a call, and denies any other.
    """
    return bool(call.grant and call.grant.approval_id)


def must_be_judged_again(tool: AnyTool, snapshot: CallSnapshot) -> bool:
    """Whether the tenant has published since the gate step granted the call.

    A call that was granted as it was proposed has not waited. A procedure's own function only
    checks it, and the gate judges each of its steps.
    """
    call = snapshot.call
    by_the_gate_step = bool(call.step_of or (call.grant and call.grant.use_by))
    is_outdated = snapshot.report.is_outdated(call, snapshot.policy_version)
    return by_the_gate_step and is_outdated and not isinstance(tool, Procedure)


def refusal(snapshot: CallSnapshot, now: float) -> Result | None:
    grant, rate, window = snapshot.call.grant, snapshot.rate, snapshot.window
    if snapshot.paused:
        return PAUSED
    if snapshot.restored:
        return denied("restored", "The records were restored from a backup. Ask again.")
    if grant and grant.use_by is not None and now > grant.use_by:
        if not grant.approval_id:
            return OUT_OF_TIME
        message = "The approval was not used in time. The call did not run."
        return unsuccessful("expired", "approval_expired", message)
    if snapshot.circuit.state(now) == "open":
        return HELD if is_approved(snapshot.call) else _CIRCUIT_OPEN
    if rate and window and (seconds := window.wait(rate, now)):
        message = f"This tool was called too often. There is room in {math.ceil(seconds)} seconds."
        return denied("rate_limited", message)
    return None
