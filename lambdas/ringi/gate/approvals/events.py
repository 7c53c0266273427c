"""The audit events of a route and its votes. Pure.

Together they prove a route with no other record: who had to agree, and in what right each person
voted. A comment appears only as a keyed digest, so the trail holds none of its text.
"""

from datetime import UTC, datetime

from pydantic import TypeAdapter

from ringi.core.audit_events import Detail, Event, EventType, keyed_digest
from ringi.core.identity import same_person
from ringi.gate.approvals.progress import Vote
from ringi.gate.approvals.record import Approval
from ringi.gate.requirements import RequiredStage, Requirement
from ringi.wire.statuses import Choice

STAGES = TypeAdapter(tuple[RequiredStage, ...], config={"defer_build": True})
# The events that record a vote.
CHOICES: dict[str, Choice] = {
    "approval.edited": "edit",
    "approval.rejected": "reject",
    "approval.sent_back": "send_back",
    "approval.voted": "approve",
    "approval.approved": "approve",
    "approval.confirmed_by_requester": "approve",
}


def route_of(required: Requirement) -> str | None:
    """The stages as JSON, or None for a plain review."""
    if not required.is_route:
        return None
    return STAGES.dump_json(required.stages, exclude_defaults=True).decode()


def comment_digest(approval: Approval, vote: Vote) -> str | None:
    return keyed_digest(approval.digest_key, {"comment": vote.comment}) if vote.comment else None


def requested(approval: Approval, now: float) -> Event:
    required = approval.current.requirement
    detail = {
        "approvers": required.approvers,
        "reasons": ",".join(reason.code for reason in required.reasons),
        **_route(approval),
        **_open_stage(approval),
    }
    return approval.event("approval.requested", now, approval.requester, **detail)


def of_the_open_stage(approval: Approval, kind: EventType, now: float) -> Event:
    """An event that Ringi records by itself, so that the stage's people can be told."""
    detail = _open_stage(approval)
    if approval.escalated:
        detail["escalated_to"] = approval.progress.deciders.escalate_to
    return approval.event(kind, now, None, **detail)


def with_due_notices(approval: Approval, now: float) -> tuple[Approval, list[Event]]:
    """Escalate and remind, each once in a stage. Neither decides anything."""
    events = []
    if (at := approval.escalates_at) is not None and now >= at:
        approval = approval.but(escalated=True)
        events.append(of_the_open_stage(approval, "approval.escalated", now))
    if not approval.reminded and now >= approval.remind_at:
        approval = approval.but(reminded=True)
        events.append(of_the_open_stage(approval, "approval.expiring", now))
    return approval, events


def of_vote(before: Approval, decided: Approval, appointment: str | None) -> list[Event]:
    """`appointment` is the id of the appointment under which a deputy voted."""
    vote = decided.votes[-1]
    kinds: list[EventType] = ["approval.edited"] if vote.choice == "edit" else []
    if decided.status == "rejected":
        kinds.append("approval.rejected")
    elif decided.status == "sent_back":
        kinds.append("approval.sent_back")
    elif decided.status == "approved":
        own = same_person(vote.by, decided.requester)
        kinds.append("approval.confirmed_by_requester" if own else "approval.approved")
    detail: dict[str, Detail] = {"comment_digest": comment_digest(decided, vote)}
    if vote.on_behalf_of:
        detail |= {"on_behalf_of": vote.on_behalf_of.user, "appointment": appointment}
    if decided.is_routed:
        detail |= {"stage": before.progress.stage.name, "held": _groups_held(decided, vote)}
    if vote.choice == "edit":
        detail |= _route(decided)
    events = [decided.event(k, vote.at, vote.by, **detail) for k in kinds or ["approval.voted"]]
    if has_opened_a_stage(before, decided):
        events.append(of_the_open_stage(decided, "approval.stage_opened", vote.at))
    return events


def has_opened_a_stage(before: Approval, decided: Approval) -> bool:
    """Whether the last vote put the call to other people, or to the same ones afresh."""
    if decided.status != "pending" or not decided.is_routed:
        return False
    old, new = before.progress, decided.progress
    others = (old.index, old.deciders) != (new.index, new.deciders)
    return others or decided.votes[-1].choice == "edit"


def _route(approval: Approval) -> dict[str, Detail]:
    route = route_of(approval.current.requirement)
    return {"route": route} if route else {}


def _open_stage(approval: Approval) -> dict[str, Detail]:
    """A user's name can hold a comma but no space, and a group's name can hold neither."""
    progress = approval.progress
    deciders = progress.deciders
    detail: dict[str, Detail] = {"groups": " ".join(deciders.groups)}
    if not approval.is_routed:
        return detail
    return detail | {
        "stage": progress.stage.name,
        "people": " ".join(name for name in deciders.people if name not in progress.used),
        "used": " ".join(sorted(progress.used)),
        "expires_at": datetime.fromtimestamp(approval.expires_at, UTC).isoformat("T", "seconds"),
    }


def _groups_held(approval: Approval, vote: Vote) -> str:
    """Those of the route's groups that the voter, or the person they stood in for, was in."""
    named = {group for version in approval.versions for group in version.requirement.groups}
    return " ".join(group for group in (vote.on_behalf_of or vote.by).groups if group in named)
