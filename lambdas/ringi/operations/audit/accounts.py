"""Who allowed a call and what they saw: an approval's record, held against sealed events. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from pydantic import ValidationError

from ringi.core.audit_events import Event, actor_of, keyed_digest
from ringi.definitions.tools.tool import FOLLOWS
from ringi.gate.approvals.events import CHOICES, STAGES, comment_digest, route_of
from ringi.gate.approvals.progress import Vote
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.statuses import Choice
from ringi.wire.values import JsonObject

CLOSINGS = {
    "approval.approved": "approved",
    "approval.confirmed_by_requester": "approved",
    "approval.rejected": "rejected",
    "approval.sent_back": "sent_back",
    "approval.expired": "expired",
    "approval.withdrawn": "withdrawn",
    "approval.stale": "stale",
}


@dataclass(frozen=True)
class Seen:
    """All that the sealed digest covers."""

    tool: str
    arguments: JsonObject
    key: str | None
    preview: JsonObject
    requester: str
    reasons: list[str]
    model_says: str
    # The summary, labels and units that the tool described the call with.
    description: JsonObject | None


@dataclass(frozen=True)
class Decision:
    """Who, what and when come from the sealed event. What they saw is None once it is erased."""

    user: str | None
    decision: Choice
    at: str
    saw: Seen | None = None
    # What an edit made of it.
    made: Seen | None = None
    comment: str | None = None
    # False for a vote that release 0.1.0 recorded, whose comment comes from the record alone.
    comment_sealed: bool = False
    stage: str | None = None
    on_behalf_of: str | None = None
    # The stages that an edit sent the call through.
    route: list[JsonObject] | None = None


@dataclass
class Account:
    approval_id: str
    status: str
    erased: bool
    requested: Seen | None = None
    # The stages that the call was first sent through, from the sealed event.
    route: list[JsonObject] | None = None
    decisions: list[Decision] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)


def account_of(approval_id: str, record: Approval | None, trail: Sequence[Event]) -> Account:
    events = [e for e in trail if e.call_id == approval_id and e.type.startswith("approval.")]
    status = next((CLOSINGS[e.type] for e in events if e.type in CLOSINGS), "pending")
    account = Account(approval_id, status, erased=_was_erased(events))
    cast = votes_cast(events)
    if not record:
        account.mismatches.append("The approval's record is gone, though its events are not.")
    else:
        account.mismatches += _mismatches(record, status, events, cast)
    content = record if record and not record.erased and not account.mismatches else None
    account.requested = _seen(content, 0) if content else None
    account.route = next((_route(e) for e in events if e.type == "approval.requested"), None)
    account.decisions = [_decision(event) for event in cast]
    if content:
        pairs = zip(account.decisions, content.votes, strict=True)
        account.decisions = [_with_content(decision, content, vote) for decision, vote in pairs]
    return account


def votes_cast(events: Sequence[Event]) -> list[Event]:
    """One event for each vote on one approval, in order."""
    votes: dict[str, Event] = {}
    # An edit that also approves has two events, and is one vote.
    for event in sorted(events, key=lambda event: event.type != "approval.edited"):
        if event.type in CHOICES:
            votes.setdefault(event.id.rpartition("/")[0], event)
    return sorted(votes.values(), key=lambda event: (len(event.id.rpartition("/")[0]), event.id))


def _was_erased(events: Sequence[Event]) -> bool:
    return any(event.type == "approval.erased" for event in events)


def _decision(event: Event) -> Decision:
    at = datetime.fromtimestamp(event.at, UTC).isoformat()
    stage, represented = (event.detail.get(name) for name in ("stage", "on_behalf_of"))
    return Decision(
        event.actor.user if event.actor else None,
        CHOICES[event.type],
        at,
        comment_sealed="comment_digest" in event.detail,
        stage=str(stage) if stage else None,
        on_behalf_of=str(represented) if represented else None,
        route=_route(event) if event.type == "approval.edited" else None,
    )


def _route(event: Event) -> list[JsonObject] | None:
    """One that cannot be read is left out here, and the verifier reports it."""
    try:
        stages = STAGES.validate_json(str(event.detail.get("route")))
    except ValidationError:
        return None
    return [stage.model_dump(mode="json") for stage in stages]


def _with_content(decision: Decision, record: Approval, vote: Vote) -> Decision:
    voted_for = _seen(record, vote.version)
    if vote.choice != "edit":
        return replace(decision, saw=voted_for, comment=vote.comment)
    before = _seen(record, vote.version - 1)
    return replace(decision, saw=before, made=voted_for, comment=vote.comment)


def _mismatches(
    record: Approval, status: str, events: Sequence[Event], cast: Sequence[Event]
) -> list[str]:
    found = []
    if not (asked := next((each for each in events if each.type == "approval.requested"), None)):
        found.append("No sealed event says that this approval was asked for.")
    elif asked.actor != actor_of(record.requester):
        found.append("The record names another requester or client than the sealed event does.")
    if record.status != status:
        found.append(f"The record says {record.status}, and the sealed events say {status}.")
    if len(record.votes) != len(cast):
        found.append(f"The record has {len(record.votes)} votes, and the trail has {len(cast)}.")
    found += [
        f"Vote {number} in the record is not the sealed one, {event.id}."
        for number, (vote, event) in enumerate(zip(record.votes, cast, strict=False), 1)
        if not _is_same_vote(vote, event)
    ]
    found += [
        f"The route in the record is not the sealed one, at {event.id}."
        for event in events
        if event.type in ("approval.requested", "approval.edited") and not _has_route(record, event)
    ]
    if record.erased != _was_erased(events):
        said = "is" if record.erased else "is not"
        return [*found, f"The record {said} marked as erased, and the sealed events disagree."]
    if record.erased:
        return found
    found += [
        f"The comment of vote {number} in the record is not the sealed one, {event.id}."
        for number, (vote, event) in enumerate(zip(record.votes, cast, strict=False), 1)
        if "comment_digest" in event.detail
        and event.detail["comment_digest"] != comment_digest(record, vote)
    ]
    edits = sum(event.type == "approval.edited" for event in events)
    if len(record.versions) != edits + 1:
        return [*found, f"The record has {len(record.versions)} versions after {edits} edits."]
    return found + [
        f"What the record holds is not what was shown at {event.id}."
        for event in events
        if not _was_shown(record, event)
    ]


def _is_same_vote(vote: Vote, event: Event) -> bool:
    sealed = (event.actor, CHOICES[event.type], event.detail.get("version"))
    represented = vote.on_behalf_of.user if vote.on_behalf_of else None
    is_same = (actor_of(vote.by), vote.choice, vote.version) == sealed
    return is_same and represented == event.detail.get("on_behalf_of")


def _has_route(record: Approval, event: Event) -> bool:
    """A version that the record lacks is reported as a difference of its own."""
    version = event.detail.get("version")
    if not (isinstance(version, int) and 0 <= version < len(record.versions)):
        return True
    return route_of(record.versions[version].requirement) == event.detail.get("route")


def _was_shown(record: Approval, event: Event) -> bool:
    version = event.detail.get("version")
    return (
        isinstance(version, int)
        and 0 <= version < len(record.versions)
        and record.shown_digest(version) == event.detail.get("shown_digest")
    )


def ran_as_approved(
    record: Approval, claim: Event, ledger_arguments: JsonObject | None = None
) -> list[str]:
    """The claim's sealed digest ties the approved arguments to the ledger's."""
    if record.erased or not record.versions:
        return []
    approved = _approved_for(record, claim)
    # A further effect names the one that it follows, and the ledger keeps only the tool's own.
    own = approved and {name: value for name, value in approved.items() if name != FOLLOWS}
    sources = {"approval's record": [approved, own]}
    sources |= {} if ledger_arguments is None else {"ledger": [ledger_arguments]}
    return [
        f"The arguments in the {source} are not those that ran."
        for source, forms in sources.items()
        if claim.arguments_digest not in {keyed_digest(record.digest_key, each) for each in forms}
    ]


def _approved_for(record: Approval, claim: Event) -> JsonObject | None:
    """The arguments that the approval allows this claim. For a procedure, those of one step."""
    if not record.is_procedure:
        return record.current.arguments
    key, tool = EffectKey.parse(claim.resource), claim.detail.get("tool")
    undone = str(key.undone_key) if key and key.undone_key else None
    for step in record.current.preview["steps"]:
        if (step["tool"], step["key"]) == (tool, claim.resource):
            return dict(step["arguments"])
        if (step["undo"], step["key"]) == (tool, undone):
            return dict(step["undo_arguments"])
    return None


def _seen(record: Approval, version: int) -> Seen:
    shown = record.versions[version]
    return Seen(
        tool=record.call.tool,
        arguments=shown.arguments,
        key=record.effect_key,
        preview=shown.preview,
        requester=record.requester.user,
        reasons=[reason.message for reason in shown.requirement.reasons],
        model_says=record.model_says,
        description=shown.description.model_dump() if shown.description else None,
    )
