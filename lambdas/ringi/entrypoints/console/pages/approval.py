"""An approval's page, and deciding it."""

import json

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import Invalid, NotFound, Refused
from ringi.core.values import digest
from ringi.definitions.tools.schema import input_schema
from ringi.entrypoints.api.approvals import Decision, approval_view
from ringi.entrypoints.api.route_views import edit_preview
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate import decisions
from ringi.gate.approvals.votes import require_own_vote
from ringi.wire.approvals import ApprovalView

router = Router()


def _read(visit: Visit, approval_id: str) -> ApprovalView:
    return approval_view(*visit.asking, decisions.get_approval(*visit.asking, approval_id))


def _state_digest(approval: ApprovalView) -> str:
    warnings = [approval.key_taken, approval.paused is not None]
    return digest([approval.digest, approval.status, len(approval.votes), *warnings])[:16]


def _show(visit: Visit, approval_id: str, refusal: Refused | None = None) -> Html:
    approval = _read(visit, approval_id)
    original = approval.original_arguments
    return page(
        visit,
        "approval.html",
        refusal,
        approval=approval,
        state_digest=_state_digest(approval),
        changes=None if original is None else forms.changes(original, approval.arguments),
    )


@router.get("/approvals/<approval_id>")
@router.get("/approvals/<approval_id>/decision")
def show(approval_id: str) -> Html:
    return _show(visit_of(router), approval_id)


@router.get("/approvals/<approval_id>/live")
def news(approval_id: str) -> Html:
    """Only say that the approval changed. The call must not change as someone is approving it."""
    visit = visit_of(router)
    approval, seen = _read(visit, approval_id), visit.query.get("seen", "")
    moved = _state_digest(approval) != seen
    return page(visit, "parts/news.html", approval=approval, state_digest=seen, moved=moved)


@router.get("/approvals/<approval_id>/outcome/live")
def outcome(approval_id: str) -> Html:
    visit = visit_of(router)
    return page(visit, "approval/outcome.html", approval=_read(visit, approval_id))


@router.post("/approvals/<approval_id>/decision")
def decide(approval_id: str) -> Html:
    visit = visit_of(router)
    form, editing = visit.form, visit.form.get("decision") == "edit"
    try:
        arguments = forms.json_from(form.get("arguments", ""), "arguments") if editing else None
        decision = parsed(Decision, form | {"arguments": arguments})
        decided = decisions.decide(
            *visit.asking,
            approval_id,
            choice=decision.decision,
            digest=decision.digest,
            arguments=decision.arguments,
            comment=decision.comment,
        )
        require_own_vote(decided, visit.asking[1])
    except Refused as refusal:
        if editing and isinstance(refusal, Invalid):
            return _editor(visit, _read(visit, approval_id), refusal)
        return _show(visit, approval_id, refusal)
    return redirect(visit.url(f"/approvals/{approval_id}", sent=1))


def _fields(visit: Visit, approval: ApprovalView) -> list[forms.Field]:
    if not (tool := visit.deployment.catalog.allowed_tool(approval.agent, approval.tool)):
        raise NotFound("tool")
    return forms.fields_of(input_schema(tool), approval.arguments)


def _editor(visit: Visit, approval: ApprovalView, refusal: Refused | None = None) -> Html:
    if not approval.can_edit:
        return _show(visit, approval.id, refusal)
    return page(visit, "edit.html", refusal, approval=approval, fields=_fields(visit, approval))


@router.get("/approvals/<approval_id>/edit")
def edit(approval_id: str) -> Html:
    visit = visit_of(router)
    return _editor(visit, _read(visit, approval_id))


@router.post("/approvals/<approval_id>/edit")
def review(approval_id: str) -> Html:
    """Shows the difference. It decides nothing."""
    visit = visit_of(router)
    approval = _read(visit, approval_id)
    if "again" in visit.form:
        return _editor(visit, approval)
    fields = _fields(visit, approval)
    try:
        typed = forms.read_form(fields, visit.form, approval.arguments)
        edit = decisions.try_edit(*visit.asking, approval_id, visit.form.get("digest", ""), typed)
    except Invalid as refusal:
        return _editor(visit, approval, refusal)
    except Refused as refusal:
        return _show(visit, approval_id, refusal)
    return page(
        visit,
        "review.html",
        approval=approval,
        fields=fields,
        changes=forms.changes(approval.arguments, edit.arguments),
        preview=edit.preview,
        restart=edit_preview(*visit.asking, approval_id, edit),
        words=edit.description,
        arguments=json.dumps(edit.arguments),
    )
