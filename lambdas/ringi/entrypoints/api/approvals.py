"""Routes for approvals."""

from collections.abc import Sequence
from typing import Self

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError

from ringi.core.identity import is_operator, same_person
from ringi.entrypoints.api.common import Body, Id, asking, moment
from ringi.entrypoints.api.earlier_effects import earlier_effects
from ringi.entrypoints.api.route_views import earlier_views, edit_preview, stage_views, vote_views
from ringi.gate import decisions, deputies
from ringi.gate.approvals import votes
from ringi.gate.approvals.descriptions import PLAN, Description
from ringi.gate.approvals.earlier import read_earlier
from ringi.gate.approvals.origins import origins_of
from ringi.gate.approvals.reasons import reasons_of
from ringi.gate.approvals.record import Approval
from ringi.gate.approvals.standings import Standing, read_standings
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.limits.pauses import Pause
from ringi.gate.published.diffs import diff_from
from ringi.loop.conversation.requests import Request, read_requests
from ringi.wire.approvals import MAX_COMMENT_CHARACTERS, ApprovalView, EditPreview, PauseNotice
from ringi.wire.callers import Caller
from ringi.wire.statuses import Choice
from ringi.wire.values import JsonObject

router = Router()


class Decision(Body):
    decision: Choice
    # The `digest` of the approval as it was shown. If the call has changed, the request fails.
    digest: str = Field(max_length=128)
    # For an edit, and only for an edit: all of the new arguments.
    arguments: JsonObject | None = None
    # The requester and the model hear it.
    comment: str | None = Field(None, max_length=MAX_COMMENT_CHARACTERS)

    @model_validator(mode="after")
    def _arguments_go_with_an_edit(self) -> Self:
        if (self.decision == "edit") != (self.arguments is not None):
            raise PydanticCustomError("edit", "Send arguments with an edit, and only with an edit")
        return self


class TriedEdit(Body):
    digest: str = Field(max_length=128)
    arguments: JsonObject


def approval_view(deployment: GateServices, caller: Caller, approval: Approval) -> ApprovalView:
    return views_of(deployment, caller, [approval])[0]


def views_of(
    deployment: GateServices,
    caller: Caller,
    approvals: Sequence[Approval],
    acts_for: Sequence[Caller] | None = None,
) -> list[ApprovalView]:
    """Reads what the views need in batches, so use it for any list.

    Pass `acts_for` if you have already read whose deputy the caller is.
    """
    if acts_for is None:
        now = deployment.now()
        pending = (each for each in approvals if each.status_at(now) == "pending")
        is_all_theirs = all(votes.may_decide(caller, each, now) for each in pending)
        acts_for = () if is_all_theirs else deputies.acting_for(deployment, caller)
    standings = read_standings(deployment, approvals)
    requests = read_requests(deployment.store, approvals)
    earlier = read_earlier(deployment.store, approvals)
    return [
        _view(
            deployment,
            caller,
            each,
            standings[each.id],
            requests.get(each.id),
            earlier[each.id],
            acts_for,
        )
        for each in approvals
    ]


def _view(
    deployment: GateServices,
    caller: Caller,
    approval: Approval,
    standing: Standing,
    request: Request | None,
    earlier: list[Approval],
    acts_for: Sequence[Caller],
) -> ApprovalView:
    result = standing.result
    now, progress = deployment.now(), approval.progress
    current, status = approval.current, approval.status_at(now)
    can_decide = status == "pending" and votes.may_decide(caller, approval, now, acts_for)
    represented = votes.acting_as(caller, approval, now, acts_for) if can_decide else None
    closed_at = min(now, approval.decided_at or now, approval.expires_at)
    agent = deployment.catalog.agents.get(approval.agent)
    undone = approval.effect.undone_key if approval.effect else None
    words = current.description or (PLAN if current.requirement.or_requester else Description())
    return ApprovalView(
        id=approval.id,
        run_id=approval.call.run_id,
        root_run_id=approval.root_id or approval.call.run_id,
        agent=approval.agent,
        toolbox=agent.name if agent and not agent.has_model else None,
        tool=approval.call.tool,
        arguments=current.arguments,
        original_arguments=approval.versions[0].arguments if approval.was_edited else None,
        key=approval.effect_key,
        preview=current.preview,
        steps=approval.planned_steps,
        diff=_diff(deployment, approval),
        digest=approval.digest(),
        status=status,
        requester=approval.requester,
        reasons=reasons_of(approval),
        untrusted_sources=list(approval.untrusted_sources),
        model_says=approval.model_says,
        approvers_needed=current.requirement.approvers,
        approver_groups=list(progress.deciders.groups),
        by_requester=current.requirement.by_requester,
        or_requester=current.requirement.or_requester,
        votes=vote_views(approval),
        can_decide=can_decide,
        can_edit=can_decide and votes.may_edit(caller, approval),
        created_at=moment(approval.created_at),
        expires_at=moment(approval.expires_at),
        decided_at=moment(approval.decided_at),
        erased=approval.erased,
        stage=progress.stage.name if status == "pending" else None,
        earlier=earlier_views(caller, approval, earlier, now),
        routed=current.requirement.is_route,
        route=stage_views(progress, closed_at, pending=status == "pending"),
        awaits_you=votes.awaits(caller, approval, now, acts_for),
        on_behalf_of=represented.user if represented else None,
        your_vote_voided=votes.has_a_voided_vote(approval, caller),
        undoes=str(undone) if undone else None,
        earlier_effects=earlier_effects(deployment, caller, approval),
        summary=words.summary,
        labels=words.labels,
        units=words.units,
        request=request.text if request else None,
        request_attachments=request.attachments if request else [],
        outcome=result.outcome if result else None,
        outcome_error=result.error if result and result.outcome != "pending" else None,
        outcome_message=standing.sentence if status != "pending" else None,
        call_status=standing.status,
        origins=origins_of(approval),
        key_taken=standing.key_taken,
        paused=_pause_notice(standing.pause, caller, approval) if standing.pause else None,
    )


def _diff(deployment: GateServices, approval: Approval) -> list[str]:
    if not approval.changes_policy or approval.erased:
        return []
    given = approval.current.arguments
    return diff_from(deployment.store, approval.call.tenant, given["replaces"], given["text"])


def _pause_notice(pause: Pause, caller: Caller, approval: Approval) -> PauseNotice:
    """An operator writes the reason for colleagues, and the requester may be a customer."""
    is_staff = is_operator(caller) or not same_person(caller, approval.requester)
    return PauseNotice(kind=pause.kind, name=pause.name, reason=pause.reason if is_staff else None)


@router.get("/v1/approvals/<approval_id>", summary="Read an approval")
def show(approval_id: Id) -> ApprovalView:
    return approval_view(*asking(router), decisions.get_approval(*asking(router), approval_id))


@router.post("/v1/approvals/<approval_id>/decision", summary="Approve, reject, send back or edit")
def decide(approval_id: Id, body: Decision) -> ApprovalView:
    decided = decisions.decide(
        *asking(router),
        approval_id,
        choice=body.decision,
        digest=body.digest,
        arguments=body.arguments,
        comment=body.comment,
    )
    return approval_view(*asking(router), decided)


@router.post(
    "/v1/approvals/<approval_id>/edit-preview",
    summary="Check an edit, and see who must then agree; it decides nothing",
)
def preview_edit(approval_id: Id, body: TriedEdit) -> EditPreview:
    edit = decisions.try_edit(*asking(router), approval_id, body.digest, body.arguments)
    return edit_preview(*asking(router), approval_id, edit)
