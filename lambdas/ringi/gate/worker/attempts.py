"""Record one attempt at a call: its report, span, audit event and effect on the breaker."""

from dataclasses import dataclass, replace

from ringi.core.audit_events import EventType
from ringi.core.errors import NotYet
from ringi.core.spans import Boundary, Span, SpanStatus, elapsed_ms
from ringi.core.storage.store import Change, LostRace, retry_lost_races, unchanged
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.record import CallRef, call_key
from ringi.gate.calls.reports import Attempt, Findings, Report
from ringi.gate.calls.results import NO_FAILURES, Result, Watch, errored
from ringi.gate.calls.tool_requests import CallRequest
from ringi.gate.limits.breakers import Circuit
from ringi.gate.limits.pauses import agent_pause, tool_pause
from ringi.gate.limits.rates import tool_window
from ringi.gate.published.records import InForce
from ringi.gate.runs.record import run_key
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import CRASHED, TIMED_OUT, Failure
from ringi.gate.worker import admission
from ringi.gate.worker.admission import CallSnapshot

MAX_CRASHES = 3
# After a call of this length, what it first read of the breaker is too old to decide on.
SLOW_CALL_SECONDS = 0.25
_LIMITS = {"paused", "circuit_open", "rate_limited", "amount_cap", "timeout"}


@dataclass(frozen=True, kw_only=True)
class Ending:
    """How an attempt ended: with a final result, with findings, or watching the ledger."""

    result: Result | None = None
    findings: Findings | None = None
    watch: Watch | None = None
    failure: Failure | None = None
    # The tool's own function ran, so this says something about its service's health.
    ran: bool = False
    # How long that function ran.
    seconds: float = 0
    # The call goes back to the gate, to wait for the breaker or to be judged again.
    held: bool = False


def failed_with(failure: Failure, *, ran: bool = False) -> Ending:
    return Ending(result=errored(failure.code, failure.words), failure=failure, ran=ran)


def cut_off(tool: AnyTool, failure: Failure, *, ran: bool = False) -> Ending:
    """End a call that cannot be retried, and that may have taken effect despite its failure."""
    unknown = "anything was sent" if tool.sends else "the call took effect"
    message = f"{failure.message} It is unknown whether {unknown}."
    result = errored(failure.code, message).but(uncertain=True)
    return Ending(result=result, failure=failure, ran=ran)


def _read_snapshot(deployment: CallServices, request: CallRequest) -> CallSnapshot | None:
    ref = request.call
    blank_pauses = (agent_pause(ref.tenant, request.agent), tool_pause(ref.tenant, ref.tool))
    in_force = InForce(tenant=ref.tenant)
    blanks = (Report(ref=ref), Circuit(tenant=ref.tenant, tool=ref.tool), in_force, *blank_pauses)
    keys = [call_key(ref), run_key(ref.tenant, ref.run_id), *(blank.key() for blank in blanks)]
    found = deployment.store.read(keys)
    call, run = found.get(call_key(ref)), found.get(run_key(ref.tenant, ref.run_id))
    if not call or not run or call.agent != request.agent:
        return None
    report, agent = found.latest(Report(ref=ref)), deployment.catalog.agents.get(call.agent)
    rate = agent.policy.rate_limits.get(ref.tool) if agent and not report.attempts else None
    above = [agent_pause(ref.tenant, ancestor.agent) for ancestor in run.ancestors]
    if above:
        found = found.updated(deployment.store.read(pause.key() for pause in above))
    window = tool_window(call.caller, call.agent, ref.tool) if rate else None
    return CallSnapshot(
        call=call,
        run=run,
        report=report,
        pauses=tuple(map(found.latest, (*blank_pauses, *above))),
        circuit=found.latest(Circuit(tenant=ref.tenant, tool=ref.tool)),
        window=window.as_in(deployment.store.read(window.keys())) if window else None,
        rate=rate,
        restored=deployment.options.is_before_a_restore(run.requested_at),
        policy_version=found.latest(in_force).version,
    )


@retry_lost_races
def begin(
    deployment: CallServices, tool: AnyTool, request: CallRequest, deadline: float
) -> CallSnapshot | None:
    """Store the start of an attempt, and return what was read, or None if it cannot start.

    A call that has already claimed its key is returned with no new attempt, so that the caller can
    follow the claim.
    """
    if not (snapshot := _read_snapshot(deployment, request)):
        return None
    report, now = snapshot.report, deployment.now()
    if report.attempt:
        left_running = report.attempts == 1 and now < (snapshot.run.first_attempt_until or 0)
        if (left_running or not request.retried) and now < report.attempt.deadline:
            raise NotYet("Another delivery is serving this call")
        _record_death(deployment, tool, snapshot, report.attempt)
        raise LostRace("Start again from what was just stored")
    if report.own_claim and not report.result:
        return snapshot
    if not admission.is_due(snapshot, request.phase):
        return None
    if admission.must_be_judged_again(tool, snapshot):
        deployment.commit([report.but(held_at=now)])
        return None

    probe = snapshot.circuit.state(now) == "half_open"
    attempt = Attempt(
        number=report.attempts + 1,
        phase=request.phase,
        started_at=now,
        deadline=deadline,
        probe=probe,
    )
    report = report.but(attempts=attempt.number, attempt=attempt)
    if refusal := admission.refusal(snapshot, now):
        # A call that waits on an earlier call's effect keeps that outcome, not this refusal.
        if report.watch:
            return None
        if refusal.is_held:
            deployment.commit([snapshot.report.but(held_at=now)])
            return None
        ending = Ending(result=refusal)
        deployment.commit(_closing(replace(snapshot, report=report), attempt, ending, now))
        return None
    changes: list[Change] = [report]
    # This call makes no claim, so require the run to be unchanged here. A cancellation then either
    # stops the attempt or sees that it has started.
    if admission.runs_once(tool, snapshot.call):
        changes.append(unchanged(snapshot.run))
    if snapshot.rate and snapshot.window:
        changes += snapshot.window.admit(snapshot.rate, now, report.ref.id)
    circuit = snapshot.circuit.probing(deadline)
    deployment.commit([*changes, circuit] if probe else changes)
    return replace(
        snapshot, report=report.stored(), circuit=circuit.stored() if probe else snapshot.circuit
    )


def _record_death(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, attempt: Attempt
) -> None:
    """Record an attempt whose function died. A crash may be tried again, and a timeout is not."""
    report, now = snapshot.report, deployment.now()
    failure = TIMED_OUT if now >= attempt.deadline else CRASHED
    ending = Ending(watch=report.watch, failure=failure)
    if not report.watch:
        if attempt.phase == "run" and admission.runs_once(tool, snapshot.call):
            ending = cut_off(tool, failure)
        elif failure is TIMED_OUT or attempt.number > MAX_CRASHES:
            ending = failed_with(failure)
    _finish(deployment, tool, snapshot, ending, min(now, attempt.deadline))


def end(deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, ending: Ending) -> None:
    """Store how the attempt ended, or the result of a claim that this delivery followed."""
    try:
        _finish(deployment, tool, snapshot, ending, deployment.now())
    except LostRace:
        raise NotYet("Another delivery took this call over") from None


def _closing(
    snapshot: CallSnapshot, attempt: Attempt | None, ending: Ending, now: float
) -> list[Change]:
    report, result = snapshot.report, ending.result
    latency_ms = elapsed_ms(attempt.started_at, now) if attempt else 0
    changes: list[Change] = [
        report.but(
            attempt=None,
            working_ms=report.working_ms + latency_ms,
            findings=ending.findings or report.findings,
            watch=ending.watch,
            result=result,
            held_at=now if ending.held else report.held_at,
        )
    ]
    # A check that passed is only the first half of its call, and gets no span of its own.
    if attempt and (result or ending.failure or (ending.watch and ending.watch.own)):
        changes.append(_span(report.ref, attempt, latency_ms, ending))
    if result and (kind := _event_type(ending, result)):
        changes.append(snapshot.call.event(kind, now, result.key, error=result.error))
    return changes


def _event_type(ending: Ending, result: Result) -> EventType | None:
    """The audit event for a result, or None if the policy or the ledger has already written one."""
    if result.outcome == "replayed":
        return "effect.replayed"
    if result.outcome == "conflict":
        return "effect.conflict"
    if result.outcome in NO_FAILURES or (ending.watch and ending.watch.own):
        return None
    return "limit.reached" if result.error in _LIMITS else "call.refused"


def _span(ref: CallRef, attempt: Attempt, latency_ms: int, ending: Ending) -> Span:
    status: SpanStatus = "ok"
    boundary: Boundary | None = None
    error = ending.result.error if ending.result else None
    if ending.failure:
        status, boundary = ending.failure.status, ending.failure.boundary
        error = ending.failure.code
    elif error:
        status = "denied"
        boundary = "downstream_api" if error == "circuit_open" else "permission"
    return Span(
        tenant=ref.tenant,
        run_id=ref.run_id,
        step=ref.step,
        index=ref.index,
        attempt=attempt.number,
        type="tool",
        target=ref.tool,
        started_at=attempt.started_at,
        latency_ms=latency_ms,
        status=status,
        error=error,
        boundary=boundary,
    )


def _finish(
    deployment: CallServices, tool: AnyTool, snapshot: CallSnapshot, ending: Ending, now: float
) -> None:
    """Commit the attempt's end and the breaker's update in one transaction.

    If another call has changed the breaker meanwhile, commit the two separately.
    """
    closing = _closing(snapshot, snapshot.report.attempt, ending, now)

    def news(circuit: Circuit) -> list[Change]:
        return _for_the_breaker(tool, replace(snapshot, circuit=circuit), ending, deployment.now())

    @retry_lost_races
    def tell_afresh() -> None:
        circuit = deployment.store.latest(snapshot.circuit)
        if changes := news(circuit):
            deployment.commit(changes)

    # A success has to end the streak of failures that other calls began while it ran. Otherwise a
    # busy tool's rare failures would count as being in a row.
    is_slow = ending.seconds >= SLOW_CALL_SECONDS
    together = news(deployment.store.latest(snapshot.circuit) if is_slow else snapshot.circuit)
    try:
        deployment.commit([*closing, *together])
    except LostRace:
        if not together:
            raise
        deployment.commit(closing)
        tell_afresh()


def _for_the_breaker(
    tool: AnyTool, snapshot: CallSnapshot, ending: Ending, now: float
) -> list[Change]:
    circuit, attempt = snapshot.circuit, snapshot.report.attempt
    if not attempt:
        return []
    if ending.failure and ending.failure.unhealthy:
        changed = circuit.failed(tool.breaker, now, probe=attempt.probe)
    elif ending.ran:
        changed = circuit.succeeded(probe=attempt.probe)
    else:
        changed = circuit.probing(0) if attempt.probe else circuit
    if changed == circuit:
        return []
    if changed.state(now) == "open" and (attempt.probe or circuit.open_until is None):
        event = snapshot.call.event("breaker.opened", now, failures=changed.failures)
        return [changed, event.but(id=f"{event.id}/{attempt.number}", actor=None)]
    return [changed]
