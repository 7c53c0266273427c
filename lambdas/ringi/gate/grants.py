"""Ask people about a proposal's checked calls, and turn their decisions into grants."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ringi.core.storage.store import Change, retry_lost_races, unchanged
from ringi.definitions.policy import seconds_to_decide
from ringi.definitions.tools.arguments import Arguments
from ringi.gate.approvals import events
from ringi.gate.approvals.comments import comments_of
from ringi.gate.approvals.descriptions import describe
from ringi.gate.approvals.earlier import note_requests, with_earlier
from ringi.gate.approvals.holds import Approved
from ringi.gate.approvals.record import Approval, Version, approval_key
from ringi.gate.approvals.votes import satisfies
from ringi.gate.calls.proposal import Proposal
from ringi.gate.calls.record import GRANT_SECONDS, CallRecord, CallRef, Grant, call_key
from ringi.gate.calls.reports import Findings, Report
from ringi.gate.calls.results import (
    DEFINITION_CHANGED,
    NO_ANSWER,
    OUT_OF_TIME,
    STALE,
    WITHHELD,
    Result,
    unsuccessful,
    watched,
)
from ringi.gate.limits.breakers import Circuit
from ringi.gate.policy import Denial, Permit, deployed_policy, judge, ruling_of
from ringi.gate.proposals import circumstances_of
from ringi.gate.published.records import InForce
from ringi.gate.requirements import Requirement, combined
from ringi.gate.routes import staffed, why_impassable
from ringi.gate.rulings import Ruling
from ringi.gate.runs.record import Run, referenced_run
from ringi.gate.services import CallServices
from ringi.gate.undos import announce_undo
from ringi.wire.reasons import Reason
from ringi.wire.values import JsonObject

# How often the reconciler checks a waiting run, in case its execution has died unnoticed.
LOOK_IN_SECONDS = 900
SENT_BACK = unsuccessful(
    "sent_back",
    "sent_back",
    "An approver sent this call back, and it did not run. Their comment says what to change. "
    "Tell the user. It may be asked for again with those changes.",
)
POLICY_CHANGED = Reason(
    code="policy_changed",
    message="A newer policy asks for more than was agreed, so this needs approval again.",
    message_ja="新しいポリシーで必要な承認が増えたため、あらためて承認が必要です。",
)


@dataclass(frozen=True)
class Verdict:
    """Wait until `wait_until`, or else run `granted` in this order."""

    wait_until: float | None = None
    granted: list[CallRef] = field(default_factory=list)
    # Set with `wait_until`: the run, and the approvals that it waits for. If there are no
    # approvals, it waits for a circuit breaker to close.
    waiting: Run | None = None
    approvals: list[Approval] = field(default_factory=list)


class NoProposal(Exception):
    """The run's open step has no stored proposal."""

    def __init__(self, run: Run) -> None:
        self.run = run


@dataclass(frozen=True)
class Steps:
    """What a procedure's steps add to its own call."""

    # These take the place of the call's own findings. Their preview lists the steps.
    findings: Findings
    # Each step's stages already have the people whom that step's check named.
    required: Requirement | None
    # The same without the default group, for a procedure whose own route stands in for that.
    beside_a_route: Requirement | None
    reasons: tuple[Reason, ...] = ()
    # Set if a newer policy denies one of the steps.
    refusal: Result | None = None
    ruling: Ruling | None = None


@dataclass(frozen=True, kw_only=True)
class _Case:
    run: Run
    proposal: Proposal
    call: CallRecord
    findings: Findings
    approval: Approval | None
    steps: Steps | None
    in_force: InForce
    # The end of the run's working time. A call that needs no approval must start before it.
    working_until: float
    # When the last of the step's approvals closed. No call of the step could start before that.
    waited_until: float


@retry_lost_races
def pass_gate(
    deployment: CallServices,
    reference: str,
    step: int,
    procedures: Mapping[CallRef, Steps] | None = None,
    *,
    only: CallRef | None = None,
) -> Verdict:
    """`only` is a call to pass in place of the proposal's calls."""
    key, store = referenced_run(reference), deployment.store
    tenant, _, run_id = reference.partition("/")
    proposal_key = Proposal(tenant=tenant, run_id=run_id, step=step).key()
    in_force = InForce(tenant=tenant)
    stored = store.read([key, proposal_key, in_force.key()])
    in_force = stored.latest(in_force)
    if not (run := stored.get(key)) or run.open_step != step or run.leaving:
        return Verdict()
    if not (proposal := stored.get(proposal_key)):
        raise NoProposal(run)
    refs = (only,) if only else proposal.calls
    found = store.read(
        key
        for ref in refs
        for key in (
            call_key(ref),
            Report(ref=ref).key().abridged(),
            approval_key(ref.tenant, ref.id),
            _circuit_of(ref).key(),
        )
    )
    reports = {ref: found.latest(Report(ref=ref)) for ref in refs}
    now, agent = deployment.now(), deployment.catalog.agents.get(run.agent)
    used_ms = run.working_ms + sum(report.working_ms for report in reports.values())
    working_until = now + ((agent.policy.timeout_ms if agent else 0) - used_ms) / 1000

    asked = filter(None, (found.get(approval_key(ref.tenant, ref.id)) for ref in refs))
    waited_until = max((min(a.decided_at or now, a.expires_at) for a in asked), default=now)

    changes: list[Change] = []
    pending: list[Approval] = []
    granted: list[CallRecord] = []
    for ref, report in reports.items():
        call = found.get(call_key(ref))
        steps = procedures.get(ref) if procedures else None
        # A procedure passes only with its steps. Without them, it already has its result.
        if not call or call.refusal or (ref.index in proposal.procedures and not steps):
            continue
        if not (findings := steps.findings if steps else report.findings):
            # The check gave no findings. Refuse the call now, or a check that finishes late could
            # open an approval after the run has moved on.
            if not (call.grant or report.result):
                unchecked = watched(report.watch, None) if report.watch else NO_ANSWER
                changes.append(call.but(refusal=unchecked))
            continue
        case = _Case(
            run=run,
            proposal=proposal,
            call=call,
            findings=findings,
            steps=steps,
            in_force=in_force,
            approval=found.get(approval_key(ref.tenant, ref.id)),
            working_until=working_until,
            waited_until=waited_until,
        )
        if report.is_outdated(call, in_force.version):
            following, ruling = _judged_afresh(deployment, case, report, now)
            # A delivery that is still running may use the old grant until this is committed.
            changes += [] if isinstance(following, CallRecord) else [unchanged(report)]
        elif call.grant:
            following, ruling = call, call.ruling
        else:
            following, ruling = _next_for(deployment, case, now)
        match following:
            case CallRecord() as ready:
                granted.append(ready.but(ruling=ruling))
            case Approval() as approval:
                pending.append(approval)
                if approval != case.approval:
                    changes += [approval, events.requested(approval, now)]
                    if (rejudged := call.rejudged(ruling, "checked", now)) or call.grant:
                        changes += [_ungranted(call, report).but(ruling=ruling), *rejudged]
            case Result() as refusal:
                changes += [*_refuse(case, refusal, now), *call.rejudged(ruling, "final", now)]

    approved = {
        call.ref: Approved(call, reports[call.ref], decided, found.latest(_circuit_of(call.ref)))
        for call in granted
        if (decided := found.get(approval_key(call.ref.tenant, call.ref.id)))
    }
    holds = {ref: until for ref, each in approved.items() if (until := each.held_until(now))}
    held_until = None if pending else max(holds.values(), default=None)
    # Writes run in the order in which they were proposed, so none is granted while any waits.
    if held_until:
        held = filter(None, (found.get(call_key(ref)) for ref in holds))
        changes += [call.but(held=True) for call in held if not call.held]
    elif not pending:
        granted = [approved[c.ref].released() if c.ref in approved else c for c in granted]
        for call in granted:
            if (before := found.get(call.key())) and call != before:
                changes += [call, *before.rejudged(call.ruling, "final", now)]
    if changes or held_until != run.held_until:
        note_requests(store, (each for each in pending if not each.revision))
        deployment.commit([waiting_for(deployment, run, pending, held_until), *changes])
    if wait_until := min((approval.expires_at for approval in pending), default=held_until):
        return Verdict(wait_until=wait_until, waiting=run, approvals=pending)
    return Verdict(granted=[call.ref for call in granted])


def _circuit_of(ref: CallRef) -> Circuit:
    return Circuit(tenant=ref.tenant, tool=ref.tool)


def waiting_for(
    deployment: CallServices, run: Run, pending: list[Approval], held_until: float | None = None
) -> Run:
    now = deployment.now()
    ends = [each.expires_at for each in pending] + ([held_until] if held_until else [])
    since = min(now + LOOK_IN_SECONDS, *ends) if ends else now
    reminders = [each.remind_at for each in pending if not each.reminded]
    reminders += filter(None, (each.escalates_at for each in pending))
    return run.but(
        status="waiting" if ends else "running",
        approvals=tuple(approval.id for approval in pending),
        held_until=held_until,
        due_at=min([since + deployment.options.reconcile_after_seconds, *reminders]),
    )


def _ungranted(call: CallRecord, report: Report) -> CallRecord:
    return call.but(grant=None, held=False, released_at=report.held_at)


def _judged_afresh(
    deployment: CallServices, case: _Case, report: Report, now: float
) -> tuple[CallRecord | Approval | Result, Ruling | None]:
    """Like `_next_for`, for a call that has a grant from an older version of the policy."""
    following, ruling = _next_for(deployment, case, now)
    if isinstance(following, CallRecord) and following.grant and case.call.grant:
        grant = following.grant.but(use_by=case.call.grant.use_by)
        following = following.but(grant=grant, released_at=report.held_at)
    return following, ruling


def _next_for(
    deployment: CallServices, case: _Case, now: float
) -> tuple[CallRecord | Approval | Result, Ruling | None]:
    """The call with its grant, the approval that it waits for, or its refusal.

    With it comes the policy's ruling, if the call was judged again.
    """
    call, approval = case.call, case.approval
    if approval and (unapproved := _unless_approved(approval, now)):
        return unapproved, None
    if case.steps and case.steps.refusal:
        return case.steps.refusal, case.steps.ruling
    arguments = approval.current.arguments if approval else call.arguments
    edit = approval.current if approval and approval.was_edited else None
    given = circumstances_of(deployment, case.run, case.proposal, call.ref.index, case.in_force)
    given = replace(given, repetition=case.findings.repetition, facts=(edit or case.findings).facts)
    judged = judge(deployment, call.agent, call.ref.tool, arguments, given)
    ruling = ruling_of(judged, deployed_policy(deployment, call.agent), given)
    return _as_judged(deployment, case, arguments, judged, now), ruling


def _unless_approved(approval: Approval, now: float) -> Approval | Result | None:
    match approval.status_at(now):
        case "pending":
            return approval
        case "rejected":
            message = "An approver rejected this call. It did not run."
            comment = approval.votes[-1].comment
            return unsuccessful("rejected", "rejected", message).but(comment=comment)
        case "sent_back":
            return SENT_BACK.but(comment=approval.votes[-1].comment)
        case "stale":
            return STALE
        case "expired" | "withdrawn":
            message = "Nobody approved this call in time. It did not run."
            return unsuccessful("expired", "approval_expired", message)
    return None


def _as_judged(
    deployment: CallServices,
    case: _Case,
    arguments: JsonObject,
    judged: Permit | Denial,
    now: float,
) -> CallRecord | Approval | Result:
    call, approval = case.call, case.approval
    if isinstance(judged, Denial):
        return judged.late_result
    if judged.args.canonical != arguments:
        return DEFINITION_CHANGED
    version = case.findings.effect.version if case.findings.effect else None
    policy_version = case.in_force.version
    if approval:
        if approval.current.policy_version != policy_version:
            needed = _requirement(deployment, case, judged.required)
            if needed and not satisfies(approval, needed):
                return _ask_again(deployment, case, approval, needed, now)
        elif judged.required and not satisfies(approval, judged.required):
            return DEFINITION_CHANGED
        grant = Grant(
            use_by=max(approval.expires_at, case.waited_until) + GRANT_SECONDS,
            version=version,
            approval_id=approval.id,
            approved_digest=approval.call_digest(),
            edited=arguments != approval.versions[0].arguments,
            comment=comments_of(approval),
            summary=approval.summary,
            facts=judged.facts,
            policy_version=policy_version,
        )
        return announce_undo(deployment, call) or call.but(arguments=arguments, grant=grant)
    if required := _requirement(deployment, case, judged.required):
        return why_impassable(required) or _ask(deployment, case, judged.args, required, now)
    if case.run.withholds(deployment.catalog.reachable_tool(call.agent, call.ref.tool)):
        return WITHHELD
    if case.working_until <= now:
        return OUT_OF_TIME
    tool = deployment.catalog.reachable_tool(call.agent, call.ref.tool)
    words = describe(tool, judged.args, case.findings.preview)
    grant = Grant(
        use_by=case.working_until,
        version=version,
        facts=judged.facts,
        policy_version=policy_version,
        summary=words.summary if words else None,
    )
    return announce_undo(deployment, call) or call.but(grant=grant)


def _requirement(
    deployment: CallServices, case: _Case, own: Requirement | None
) -> Requirement | None:
    if own:
        own = staffed(deployment, own, case.findings.people, case.call.caller)
    if not (case.steps and (parts := [each for each in (own, case.steps.required) if each])):
        return own
    together = combined(parts)
    if own and own.is_route:
        needed = [own, *filter(None, [case.steps.beside_a_route])]
        together = combined(needed).but(reasons=together.reasons)
    return together.but(reasons=(*case.steps.reasons, *together.reasons))


def _seconds_to_decide(deployment: CallServices, call: CallRecord) -> float:
    return seconds_to_decide(deployment.catalog.agents[call.agent].policy, deployment.options)


def _ask_again(
    deployment: CallServices, case: _Case, approval: Approval, needed: Requirement, now: float
) -> Approval | Result:
    """Ask for all that was asked before, and for what the newer policy adds."""
    required = combined([approval.current.requirement, needed])
    required = required.but(reasons=tuple(dict.fromkeys((POLICY_CHANGED, *required.reasons))))
    version = approval.current.but(
        requirement=required, policy_version=case.in_force.version, reopened_at=now
    )
    seconds = _seconds_to_decide(deployment, case.call)
    return why_impassable(required) or approval.reopened(version, seconds, case.run.must_end_at)


def _ask(
    deployment: CallServices, case: _Case, args: Arguments, required: Requirement, now: float
) -> Approval:
    call, seconds = case.call, _seconds_to_decide(deployment, case.call)
    tool, preview = (
        deployment.catalog.reachable_tool(call.agent, call.ref.tool),
        case.findings.preview,
    )
    version = Version(
        arguments=call.arguments,
        preview=preview,
        requirement=required,
        description=describe(tool, args, preview),
        policy_version=case.in_force.version,
    )
    approval = Approval(
        call=call.ref,
        agent=call.agent,
        root_id=case.run.root_id if case.run.ancestors else None,
        requester=call.caller,
        effect=case.findings.effect,
        is_procedure=case.steps is not None,
        entity=args.entity if case.findings.effect else None,
        versions=(version,),
        model_says=case.proposal.reason,
        untrusted_sources=case.proposal.untrusted_sources,
        provenance=case.proposal.provenance.get(call.ref.index),
        digest_key=call.digest_key,
        created_at=now,
        expires_at=max(now, min(now + seconds, case.run.must_end_at)),
    )
    approval = with_earlier(deployment.store, approval)
    return approval.with_its_stage_opened(case.run.must_end_at) if required.is_route else approval


def _refuse(case: _Case, refusal: Result, now: float) -> list[Change]:
    call, approval = case.call, case.approval
    refused = call.but(refusal=refusal.but(approval_id=approval.id if approval else None))
    if approval and approval.status == "pending":
        return [refused, approval.closed("expired", now), approval.event("approval.expired", now)]
    if approval and approval.status != "approved":
        return [refused]
    return [refused, call.event("call.refused", now, case.findings.key, error=refusal.error)]
