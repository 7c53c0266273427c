"""A route, its votes and the earlier requests on its entity, as a client is shown them."""

from ringi.core.identity import same_person
from ringi.entrypoints.api.common import moment
from ringi.gate import decisions, deputies
from ringi.gate.approvals import votes
from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.approvals.record import Approval, Version
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.approvals import EarlierRequest, EditPreview, StageState, StageView, VoteView
from ringi.wire.callers import Caller


def vote_views(approval: Approval) -> list[VoteView]:
    progress = approval.progress
    return [
        VoteView(
            user=vote.by.user,
            decision=vote.choice,
            at=moment(vote.at),
            comment=vote.comment,
            counts=not vote.agrees or stage is not None,
            voided=vote.version < len(approval.versions) - 1,
            stage=stage.name if stage else None if vote.agrees else progress.stage.name,
            on_behalf_of=vote.on_behalf_of.user if vote.on_behalf_of else None,
        )
        for vote in approval.votes
        for stage in [progress.stage_of(vote)]
    ]


def stage_views(progress: Progress, now: float, *, pending: bool) -> list[StageView]:
    """For an approval that is no longer pending, `now` is when it closed."""
    views = []
    for number, stage in enumerate(progress.required.stages):
        agreed = progress.agreed[number] if number <= progress.index else ()
        is_done, is_current = len(agreed) == stage.approvers, number == progress.index
        state: StageState = "open" if pending else "stopped"
        if is_done or not is_current:
            state = "done" if is_done else "ahead"
        stood = progress.earlier[number] if is_done else progress if is_current else None
        deciders = stood.deciders if stood else None
        too_few = bool(stage.fallback) and len(stage.people or ()) < stage.approvers
        views.append(
            StageView(
                name=stage.name,
                state=state,
                approvers=stage.approvers,
                groups=list(stage.groups),
                people=list(stage.people or ()),
                fallback=stage.fallback if (stood.falls_back if stood else too_few) else None,
                agreed=[vote.by.user for vote in agreed],
                escalate_to=stage.escalation.to if stage.escalation else None,
                escalates_at=moment(deciders.escalates_at) if deciders else None,
                escalated=deciders is not None
                and deciders.has_escalated(agreed[-1].at if is_done else now),
            )
        )
    return views


def edit_preview(
    deployment: GateServices, caller: Caller, approval_id: str, edit: Version
) -> EditPreview:
    approval, now = decisions.get_approval(deployment, caller, approval_id), deployment.now()
    represented = votes.acting_as(caller, approval, now, deputies.acting_for(deployment, caller))
    vote = Vote(by=caller, choice="edit", at=now, version=0, on_behalf_of=represented)
    changed = edit.arguments != approval.current.arguments
    restarted = Progress(required=edit.requirement, requester=approval.requester, opened_at=now)
    progress = (restarted if changed else approval.progress).after([vote])
    stage = progress.stage_of(vote)
    return EditPreview(
        arguments=edit.arguments,
        preview=edit.preview,
        summary=edit.description.summary if edit.description else None,
        changed=changed,
        routed=progress.required.is_route,
        route=stage_views(progress, now, pending=True),
        counts_at=stage.name if stage else None,
    )


def earlier_views(
    caller: Caller, approval: Approval, earlier: list[Approval], now: float
) -> list[EarlierRequest]:
    """A requester is not shown what other people have asked for."""
    is_requester = same_person(caller, approval.requester)
    return [
        EarlierRequest(
            id=each.id,
            requester=each.requester.user,
            status=each.status_at(now),
            tool=each.call.tool,
            arguments=each.current.arguments,
            created_at=moment(each.created_at),
            votes=vote_views(each),
        )
        for each in earlier
        if not is_requester or votes.may_see(caller, each, now)
    ]
