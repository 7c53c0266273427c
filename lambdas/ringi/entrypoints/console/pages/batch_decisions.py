"""Read the calls that were ticked in the inbox, and decide them at once."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from markupsafe import Markup

from ringi.core.errors import Invalid, Refused
from ringi.entrypoints.api.approvals import views_of
from ringi.entrypoints.api.batch_decisions import Batch
from ringi.entrypoints.api.problems import refusal_for
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.inbox_address import InboxAddress
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.approvals.votes import require_own_vote
from ringi.gate.batch_decisions import decide_each
from ringi.gate.inbox.listing import Inbox
from ringi.wire.approvals import ApprovalView
from ringi.wire.inbox import MAX_DECISIONS

router = Router()

# A field's name is one of these, and then an approval's id.
PICKED, DIGEST = "pick-", "digest-"
# A longer call must be decided on its own page. A hundred of them would not fit into one response.
MAX_CALL_BYTES = 24_000


def _fields(visit: Visit, prefix: str) -> dict[str, str]:
    fields = visit.form.items()
    found = {name.removeprefix(prefix): text for name, text in fields if name.startswith(prefix)}
    if len(found) > MAX_DECISIONS:
        raise Invalid("too_many_selected", "Too many are selected.", most=MAX_DECISIONS)
    return {approval_id[:64]: text for approval_id, text in found.items()}


def _visible(visit: Visit, inbox: Inbox, ids: list[str]) -> list[Approval]:
    names = [approval_key(visit.asking[1].tenant, approval_id).partition for approval_id in ids]
    return [approval for approval in inbox.read(names) if approval and inbox.may_see(approval)]


def _call(visit: Visit, approval: ApprovalView) -> Markup:
    """The parts of its own page. Here each part appears many times, so it cannot keep its id."""
    original = approval.original_arguments
    changes = None if original is None else forms.changes(original, approval.arguments)
    part = page(visit, "parts/batch_call.html", approval=approval, changes=changes)
    return Markup(str(part.body).replace(' id="', ' data-part="'))


def _review(visit: Visit, ids: list[str], refusal: Refused | None = None) -> Html:
    inbox = Inbox(*visit.asking)
    approvals = _visible(visit, inbox, ids)
    waiting = {approval.id for approval in approvals if inbox.awaits_vote(approval)}
    views = views_of(*visit.asking, approvals, inbox.acts_for)
    calls = {view.id: _call(visit, view) for view in views if view.id in waiting}
    calls = {key: call for key, call in calls.items() if len(call.encode()) <= MAX_CALL_BYTES}
    return page(
        visit,
        "batch.html",
        refusal,
        address=InboxAddress.carried_by(visit),
        shown=[view for view in views if view.id in calls],
        too_long=[view for view in views if view.id in waiting and view.id not in calls],
        gone=[view for view in views if view.id not in waiting],
        calls=calls,
    )


@router.post("/decisions/review")
def review() -> Html:
    """Shows each call whole, with the digest that its decision will carry. It decides nothing."""
    visit = visit_of(router)
    return _review(visit, list(_fields(visit, PICKED)))


@router.get("/decisions")
@router.get("/decisions/review")
def opened_again() -> Html:
    visit = visit_of(router)
    return redirect(visit.url(InboxAddress.carried_by(visit).path()))


def _why_not_recorded(visit: Visit, outcome: Approval | Exception) -> Refused | None:
    if isinstance(outcome, Exception):
        return refusal_for(outcome)
    try:
        require_own_vote(outcome, visit.asking[1])
    except Refused as refusal:
        return refusal
    return None


@router.post("/decisions")
def decide() -> Html:
    visit = visit_of(router)
    digests, address = _fields(visit, DIGEST), InboxAddress.carried_by(visit)
    choice, comment = visit.form.get("decision"), visit.form.get("comment", "").strip() or None
    ballots = [
        {"id": approval_id, "digest": digest, "decision": choice, "comment": comment}
        for approval_id, digest in digests.items()
    ]
    try:
        if choice == "send_back" and not comment:
            raise Invalid("comment_required", "Say what should change.")
        batch = parsed(Batch, {"decisions": ballots})
    except Invalid as refusal:
        return _review(visit, list(digests), refusal)
    outcomes = decide_each(*visit.asking, [each.ballot() for each in batch.decisions])
    failed = {
        each.id: why
        for each, outcome in zip(batch.decisions, outcomes, strict=True)
        if (why := _why_not_recorded(visit, outcome))
    }
    if not failed:
        return redirect(visit.url(address.path(), sent=len(outcomes)))
    approvals = _visible(visit, Inbox(*visit.asking), list(failed))
    return page(
        visit,
        "batch_results.html",
        address=address,
        recorded=len(outcomes) - len(failed),
        failed=failed,
        approvals={view.id: view for view in views_of(*visit.asking, approvals)},
    )
