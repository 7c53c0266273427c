"""One ledger entry, held against its sealed trail and its approval's record. Pure.

Who, why and when come from the events. The ledger gives only what no event holds, and the sealed
claim's digest vouches for its arguments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from ringi.core.audit_events import Detail, Event, actor_of, keyed_digest
from ringi.gate.approvals.events import CHOICES
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.operations.audit.accounts import CLOSINGS, account_of, ran_as_approved, votes_cast
from ringi.operations.audit.effect_states import STATES, latest_change
from ringi.operations.audit.verification.report import Report
from ringi.wire.effect_report import Check, ReportedEffect, ReportedVote

# An entry and its event each read the clock, a moment apart.
CLOCK_SLACK_SECONDS = 60


@dataclass(frozen=True)
class CheckedTrail:
    report: Report
    # By time, without those that failed the check.
    events: Sequence[Event]


def reported(
    entry: Entry, trail: CheckedTrail, approval: Approval | None, zone: tzinfo
) -> ReportedEffect:
    def moment(event: Event | None) -> datetime | None:
        return datetime.fromtimestamp(event.at, zone) if event else None

    of_call = [event for event in trail.events if event.call_id == entry.call_id]
    own = [event for event in of_call if event.resource == str(entry.effect)]
    claim, change = _last(own, "effect.claimed"), latest_change(own)
    approval_id = _text(claim.detail.get("approval")) if claim else entry.approval_id
    of_approval = [event for event in trail.events if approval_id and event.call_id == approval_id]
    closing = next((e for e in of_approval if CLOSINGS.get(e.type) == "approved"), None)
    decided, asked = _last(of_call, "policy.decided"), _last(of_approval, "approval.requested")
    ruling = _ruling(of_call)
    settling = change if change and STATES[change.type] in ("done", "failed") else None
    corrections = [event for event in own if event.type == "effect.corrected"]
    settler = corrections[-1] if corrections else settling
    undone = _last(own, "effect.undone")
    check, problems = _verdict(entry, trail, own, approval)
    settled_at = moment(settling)
    if not claim and entry.settled_at:
        settled_at = datetime.fromtimestamp(entry.settled_at, zone)
    requester = claim.actor if claim and claim.actor else entry.caller
    return ReportedEffect(
        key=str(entry.effect),
        check=check,
        problems=problems,
        tool=entry.tool,
        agent=entry.agent,
        arguments=None if entry.is_erased else entry.arguments,
        requester=requester.user,
        client=requester.client,
        decision="review" if approval_id else _text(ruling.get("decision")),
        rules=_listed(ruling.get("rules")),
        reasons=_listed(asked.detail.get("reasons")) if asked else [],
        policy=_text(ruling.get("policy")),
        published=_listed(ruling.get("published")),
        votes=_votes(of_approval, None if check == "failed" else approval, zone),
        outcome=entry.state,
        error=_text(settling.detail.get("error")) if settling else None,
        settled_by="operator" if corrections else _settled_by(settling),
        settled_by_user=settler.actor.user if settler and settler.actor else None,
        corrections=len(corrections),
        reference=entry.acceptance.reference if entry.acceptance else None,
        attempt=entry.claim,
        procedure=_procedure(decided, trail.events),
        undoes=str(entry.effect.undone_key) if entry.effect.undone_key else None,
        undo_key=_text(undone.detail.get("undo")) if undone else None,
        requested_at=moment(decided),
        approved_at=moment(closing),
        claimed_at=datetime.fromtimestamp(claim.at if claim else entry.claimed_at, zone),
        settled_at=settled_at,
        undone_at=moment(undone),
        run_id=entry.run_id,
        approval_id=approval_id,
        idempotency_key=entry.idempotency_key,
    )


def _last(events: Sequence[Event], kind: str) -> Event | None:
    return next((event for event in reversed(events) if event.type == kind), None)


def _text(value: Detail) -> str | None:
    return str(value) if value else None


def _listed(value: Detail) -> list[str]:
    return str(value).split(",") if value else []


def _settled_by(settling: Event | None) -> str | None:
    return _text(settling.detail.get("settled_by")) if settling else None


def _ruling(of_call: Sequence[Event]) -> dict[str, Detail]:
    """The policy's last word on the call. Release 0.1.0 recorded no rule and no digest."""
    rulings = [event for event in of_call if event.type.startswith("policy.")]
    rulings.sort(key=lambda event: (event.type == "policy.rejudged", event.id.endswith("/final")))
    return rulings[-1].detail if rulings else {}


def _procedure(decided: Event | None, events: Sequence[Event]) -> str | None:
    if not (decided and (call_id := decided.detail.get("procedure"))):
        return None
    whole = _last([event for event in events if event.call_id == call_id], "policy.decided")
    return _text(whole.detail.get("tool")) if whole else None


def _votes(events: Sequence[Event], approval: Approval | None, zone: tzinfo) -> list[ReportedVote]:
    cast = votes_cast(events)
    counted = [event.detail.get("version") == cast[-1].detail.get("version") for event in cast]
    # Only the record says whether an editor was one of those who had to agree.
    if approval and len(approval.votes) == len(cast):
        agreed = [vote for stage in approval.progress.agreed for vote in stage]
        counted = [vote in agreed for vote in approval.votes]
    return [
        ReportedVote(
            user=event.actor.user if event.actor else "",
            decision=CHOICES[event.type],
            at=datetime.fromtimestamp(event.at, zone),
            stage=_text(event.detail.get("stage")),
            on_behalf_of=_text(event.detail.get("on_behalf_of")),
            counted=counts,
        )
        for event, counts in zip(cast, counted, strict=True)
    ]


def _verdict(
    entry: Entry, trail: CheckedTrail, own: Sequence[Event], approval: Approval | None
) -> tuple[Check, list[str]]:
    report = trail.report
    problems = [problem.message for problem in report.problems]
    if report.expired and not problems:
        return "expired", ["Retention has removed events of its run."]
    if problems := [*problems, *_differences(entry, trail.events, own, approval)]:
        return "failed", problems
    calls = (f"{entry.call_id}/", f"{entry.approval_id}/")
    if any(each.event.startswith(calls) for each in report.unsealed):
        return "unsealed", ["Its latest events have no seal yet."]
    return "verified", []


def _differences(
    entry: Entry, events: Sequence[Event], own: Sequence[Event], approval: Approval | None
) -> Iterator[str]:
    if not (claim := _last(own, "effect.claimed")):
        yield "No sealed event says that this run claimed the effect."
        return
    state = STATES[(latest_change(own) or claim).type]
    if entry.state != state:
        yield f"The ledger says {entry.state}, and the trail says {state}."
    requested = _last(events, "run.requested")
    is_same = {
        "tool": claim.detail.get("tool") == entry.tool,
        "requester": claim.actor == actor_of(entry.caller),
        "agent": requested is not None and requested.resource == f"agent:{entry.agent}",
        "approval": claim.detail.get("approval") == entry.approval_id,
        "time": abs(claim.at - entry.claimed_at) <= CLOCK_SLACK_SECONDS,
    }
    for what in (what for what, same in is_same.items() if not same):
        yield f"The ledger gives another {what} than the trail does."
    if entry.is_undone != bool(_last(own, "effect.undone")):
        yield "The ledger and the trail disagree on whether it was undone."
    digest = keyed_digest(entry.digest_key, entry.arguments)
    if not entry.is_erased and digest != claim.arguments_digest:
        yield "The arguments in the ledger are not those that ran."
    if approval_id := _text(claim.detail.get("approval")):
        account = account_of(approval_id, approval, events)
        yield from account.mismatches
        if account.status != "approved":
            yield "The effect was claimed, but no sealed event approves it."
        elif approval:
            yield from ran_as_approved(approval, claim)
