"""Who may see and decide an approval, and what a vote does to it. Pure.

`acts_for` is always the people whose deputy the caller is now, as `deputies.acting_for` gives them.
"""

from collections.abc import Sequence

from ringi.core.errors import Conflicting, Forbidden
from ringi.core.identity import is_operator, is_pool_user, same_person
from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.approvals.record import Approval, Version
from ringi.gate.requirements import Requirement, combined
from ringi.wire.callers import Caller
from ringi.wire.statuses import ApprovalStatus, Choice
from ringi.wire.values import JsonObject

MAX_EDITS = 10
# The choices that end a call, with the status that each leaves.
TURNED_DOWN: dict[Choice, ApprovalStatus] = {"reject": "rejected", "send_back": "sent_back"}


def may_decide(
    caller: Caller, approval: Approval, now: float, acts_for: Sequence[Caller] = ()
) -> bool:
    """Whether the open stage is the caller's, whatever the status. They may have voted in it."""
    progress = approval.progress
    return any(progress.admits(caller, person, now) for person in (None, *acts_for))


def awaits(caller: Caller, approval: Approval, now: float, acts_for: Sequence[Caller] = ()) -> bool:
    """Whether it is pending, and the caller's vote would count."""
    progress = approval.progress
    if approval.status_at(now) != "pending" or caller.user in progress.used:
        return False
    free = [person for person in acts_for if person.user not in progress.used]
    return may_decide(caller, approval, now, free)


def acting_as(
    caller: Caller, approval: Approval, now: float, acts_for: Sequence[Caller]
) -> Caller | None:
    """The person on whose behalf the caller would vote. None if they vote in their own right."""
    progress = approval.progress
    if progress.admits(caller, None, now):
        return None
    admitted = [person for person in acts_for if progress.admits(caller, person, now)]
    return min(admitted, key=lambda person: person.user in progress.used, default=None)


def may_see(
    caller: Caller, approval: Approval, now: float, acts_for: Sequence[Caller] = ()
) -> bool:
    if caller.toolbox is not None or caller.tenant != approval.call.tenant:
        return False
    if is_operator(caller) or same_person(caller, approval.requester):
        return True
    if not is_pool_user(caller):
        return False
    has_voted = any(caller.user in vote.names for vote in approval.votes)
    # A deputy stands in only for what can still be decided.
    stands_in = approval.status_at(now) == "pending" and may_decide(caller, approval, now, acts_for)
    return has_voted or stands_in or _is_on_the_route(caller, approval, now)


def _is_on_the_route(person: Caller, approval: Approval, now: float) -> bool:
    progress = approval.progress
    until = min(now, approval.decided_at or approval.expires_at)
    closed_at = (votes[-1].at for votes in progress.agreed if votes)
    asked = [(progress, until), *zip(progress.earlier, closed_at, strict=False)]
    return any(stage.deciders.include(person, at) for stage, at in asked) or any(
        person.user in (stage.people or ())
        or (stage.groups and set(stage.groups) <= set(person.groups))
        for stage in progress.required.stages
    )


def counts(approval: Approval, vote: Vote) -> bool:
    """Whether a vote counts: it is for the latest version, by someone whose turn it was.

    So an edit voids earlier votes. It counts as the editor's vote if the first stage is theirs.
    """
    return not vote.agrees or approval.progress.stage_of(vote) is not None


def satisfies(approval: Approval, required: Requirement) -> bool:
    """Whether the people who approved would also meet `required`, which may be a newer policy's."""
    met = approval.current.requirement
    required = required.with_people({s.name: s.people for s in met.stages if s.people})
    is_covered = met.is_route and (
        required.is_default or combined([met, required]).stages == met.stages
    )
    if is_covered and approval.progress.is_complete:
        return True
    agreed = (vote for votes in approval.progress.agreed for vote in votes)
    start = Progress(required=required, requester=approval.requester, opened_at=approval.started_at)
    return start.after(agreed).is_complete


def is_current(approval: Approval, digest: str) -> bool:
    return digest == approval.digest()


def is_repeated_edit(
    approval: Approval, by: Caller, digest: str, arguments: JsonObject | None, now: float
) -> bool:
    latest = len(approval.versions) - 1
    return (
        approval.status_at(now) in ("pending", "approved")
        and latest > 0
        and (digest, arguments) == (approval.digest(-2), approval.current.arguments)
        and any(v.choice == "edit" and v.version == latest for v in _votes_of(approval, by))
    )


def is_repeat(
    approval: Approval, vote: Vote, digest: str, edit: JsonObject | None, acts_for: Sequence[Caller]
) -> bool:
    """Whether this decision adds nothing to the record, as when a client sends its request again.

    A new comment would be lost behind a success, so a decision that brings one is refused instead.
    """
    by, status = vote.by, approval.status_at(vote.at)
    own = _votes_of(approval, by)
    if vote.choice == "edit":
        recorded = is_repeated_edit(approval, by, digest, edit, vote.at)
    elif not is_current(approval, digest):
        return False
    elif vote.agrees:
        counted = any(each.agrees and counts(approval, each) for each in own)
        recorded = counted and status in ("pending", "approved")
    else:
        recorded = status == TURNED_DOWN[vote.choice] and approval.votes[-1] in own
    if not recorded:
        # Someone else decided the same way first. That is harmless, unless the caller has a comment
        # or believes that their vote from before an edit still stands.
        same_way = status == TURNED_DOWN.get(vote.choice, "approved") and vote.choice != "edit"
        has_nothing_to_hear = not (vote.comment or own)
        return same_way and has_nothing_to_hear and may_decide(by, approval, vote.at, acts_for)
    if vote.comment and not approval.erased and vote.comment not in (each.comment for each in own):
        detail = "You have already voted, and that vote stands. This comment was not added to it."
        raise Conflicting("already_voted", detail)
    return True


def _votes_of(approval: Approval, person: Caller) -> list[Vote]:
    return [vote for vote in approval.votes if same_person(vote.by, person)]


def require_own_vote(decided: Approval, by: Caller) -> None:
    """For a page or a message that will say "Your decision is recorded".

    The gate accepts a decision that agrees with someone else's earlier one, and stores nothing.
    """
    if not _votes_of(decided, by):
        raise Conflicting("already_decided", "Someone else decided first.")


def has_a_voided_vote(approval: Approval, person: Caller) -> bool:
    """Whether they agreed to the call before an edit, and have not voted since."""
    own = _votes_of(approval, person)
    return bool(own) and own[-1].version < len(approval.versions) - 1


def require_open(
    approval: Approval, by: Caller, digest: str, now: float, acts_for: Sequence[Caller] = ()
) -> None:
    status, has_voted = approval.status_at(now), bool(_votes_of(approval, by))
    is_theirs = may_decide(by, approval, now, acts_for)
    # Someone who has taken part hears what happened since, even if the open stage is not theirs.
    if not (is_theirs or has_voted):
        raise _why_not(approval, by, now, acts_for)
    note, extra = "", dict[str, int]()
    if has_a_voided_vote(approval, by):
        note = f" Your earlier vote no longer counts, because {_what_voided_votes(approval)}."
        extra = {"vote_voided": True}
    match status:
        case "expired":
            detail = "This approval has expired, and the call was denied."
            raise Conflicting("expired", detail + note, **extra)
        case "withdrawn":
            detail = "This approval was withdrawn, and the call will not run."
            raise Conflicting("withdrawn", detail + note, **extra)
        case "stale":
            detail = "An undo has changed what this call acts on, so it will not run."
            raise Conflicting("stale", detail + note, **extra)
        case "approved" | "rejected" | "sent_back":
            how, last = status.replace("_", " "), approval.votes[-1].by.user
            detail = f"This call was already {how} by {last}."
            raise Conflicting("already_decided", detail + note, **extra)
    if not is_current(approval, digest):
        detail = "The digest is not that of the call as it now stands. Read the approval again."
        raise Conflicting("stale_digest", detail + note, **extra)
    if not is_theirs:
        raise _why_not(approval, by, now, acts_for)


def _what_voided_votes(approval: Approval) -> str:
    if approval.current.reopened_at:
        return "a newer policy asks for more"
    editor = next(vote.by.user for vote in reversed(approval.votes) if vote.choice == "edit")
    return f"{editor} edited the call"


def may_edit(caller: Caller, approval: Approval) -> bool:
    return _is_editor(caller, approval) and not (
        approval.keyed_by_arguments or approval.is_procedure or approval.changes_policy
    )


def _is_editor(caller: Caller, approval: Approval) -> bool:
    """Only its requester may edit a plan.

    Otherwise an approver could rewrite someone's plan, and then approve the writes that they
    themselves had put in it.
    """
    return not approval.current.requirement.or_requester or same_person(caller, approval.requester)


def require_editor(approval: Approval, by: Caller) -> None:
    if not _is_editor(by, approval):
        raise Forbidden("not_the_requester", "Only its requester may edit a plan.")


def _why_not(approval: Approval, by: Caller, now: float, acts_for: Sequence[Caller]) -> Forbidden:
    progress = approval.progress
    if progress.required.by_requester:
        return Forbidden("not_the_requester", "Only the requester can confirm this call.")
    if same_person(by, approval.requester):
        return Forbidden("own_request", "Nobody can decide their own request.")
    deciders, stage = progress.deciders, progress.stage.name
    if by.user in progress.used:
        detail = f"You count once in a route, so someone else must decide the stage {stage}."
        return Forbidden("already_counted", detail)
    for person in (by, *acts_for):
        short = progress.stage_left_short({by.user, person.user})
        if short and progress.is_independent(person) and deciders.include(person, now):
            detail = (
                f"One person counts once in a route, and this vote would leave too few people for "
                f"the stage {short.name}. Someone else must vote now."
            )
            return Forbidden("needed_later", detail)
    if not progress.required.is_route:
        return Forbidden(
            "not_an_approver", f"An approver must be in: {', '.join(deciders.groups)}."
        )
    who = [*deciders.people, *filter(None, [" and ".join(deciders.groups)])]
    return Forbidden("not_an_approver", f"The open stage is {stage}, for: {', '.join(who)}.")


def voted(approval: Approval, vote: Vote, edit: Version | None, must_end_at: float) -> Approval:
    """`must_end_at` is the run's last moment, which no stage can outlast."""
    versions = (*approval.versions, edit) if edit else approval.versions
    if sum(not version.reopened_at for version in versions) > 1 + MAX_EDITS:
        raise Conflicting("too_many_edits", f"A call can be edited at most {MAX_EDITS} times.")
    before = approval.progress
    if vote.choice == "approve" and (spent := vote.names & before.used):
        detail = f"{min(spent)} already counts in this approval, so this vote was not added."
        raise Conflicting("already_voted", detail)
    vote = vote.but(version=len(versions) - 1)
    approval = approval.but(versions=versions, votes=(*approval.votes, vote))
    if not vote.agrees:
        return approval.closed(TURNED_DOWN[vote.choice], vote.at)
    after = approval.progress
    if after.is_complete:
        return approval.closed("approved", vote.at)
    if after.required.is_route and (edit or after.index != before.index):
        return approval.with_its_stage_opened(must_end_at)
    return approval
