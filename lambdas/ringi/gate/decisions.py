"""What an approver may do: read, and approve, reject, send back or edit."""

import uuid

from ringi.core.errors import Conflicting, Invalid, NotFound, ToolError
from ringi.core.storage.store import Change, LostRace, retry_lost_races, unchanged
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate import deputies
from ringi.gate.approvals import events, votes
from ringi.gate.approvals.descriptions import describe
from ringi.gate.approvals.progress import Vote
from ringi.gate.approvals.record import Approval, Version, approval_key
from ringi.gate.approvals.standings import require_unpaused
from ringi.gate.calls.provenance import Provenance
from ringi.gate.calls.record import call_key
from ringi.gate.calls.results import DEFINITION_CHANGED, Result
from ringi.gate.calls.sentences import message_in_japanese
from ringi.gate.calls.tool_requests import DraftRequest, GateServices
from ringi.gate.grants import waiting_for
from ringi.gate.policy import Circumstances, Denial, Permit, judge
from ringi.gate.published.records import InForce
from ringi.gate.published.sets import sets_in_force
from ringi.gate.requirements import People, Requirement, combined
from ringi.gate.routes import staffed, why_impassable
from ringi.gate.run_endings import end_run
from ringi.gate.runs.record import Run, run_key
from ringi.gate.runs.task_tokens import try_to_wake
from ringi.wire.callers import Caller
from ringi.wire.codes import RelayedCode
from ringi.wire.statuses import Choice
from ringi.wire.values import JsonObject


def get_approval(deployment: GateServices, caller: Caller, approval_id: str) -> Approval:
    key = approval_key(caller.tenant, approval_id)
    approval = deployment.store.get(key)
    if not approval:
        raise NotFound("approval")
    now = deployment.now()
    if votes.may_see(caller, approval, now):
        return approval
    if votes.may_see(caller, approval, now, deputies.acting_for(deployment, caller)):
        return approval
    raise NotFound("approval")


def _acts_for(deployment: GateServices, caller: Caller, approval: Approval) -> list[Caller]:
    return [person for person, _ in _mandates(deployment, caller, approval)]


def _mandates(
    deployment: GateServices, caller: Caller, approval: Approval
) -> list[tuple[Caller, deputies.Appointment]]:
    """Whom the caller may decide for as a deputy. Nobody, if they may decide it themselves."""
    in_own_right = votes.may_decide(caller, approval, deployment.now())
    return [] if in_own_right else deputies.mandates(deployment, caller)


def decide(
    deployment: GateServices,
    caller: Caller,
    approval_id: str,
    *,
    choice: Choice,
    digest: str,
    arguments: JsonObject | None = None,
    comment: str | None = None,
) -> Approval:
    edit, comment = None, comment if comment and comment.strip() else None
    if choice == "send_back" and not comment:
        raise Invalid("comment_required", "Say in a comment what the requester should change.")
    if choice == "edit":
        approval = get_approval(deployment, caller, approval_id)
        judged = _judge_edit(deployment, caller, approval, arguments)
        canonical = judged.args.canonical if isinstance(judged, Permit) else None
        if votes.is_repeated_edit(approval, caller, digest, canonical, deployment.now()):
            edit = approval.current
        elif canonical == approval.current.arguments and votes.is_current(approval, digest):
            choice = "approve"
        else:
            acts_for = _acts_for(deployment, caller, approval)
            votes.require_open(approval, caller, digest, deployment.now(), acts_for)
            edit = _checked_edit(deployment, approval, judged)
    approval, run, has_new_expiry = _store_vote(
        deployment, caller, approval_id, choice, digest, edit, comment
    )
    # The execution waits until the expiry that it last read, so it must hear of a new stage's.
    if has_new_expiry or not run.approvals:
        try_to_wake(deployment, run)
    return approval


def try_edit(
    deployment: GateServices, caller: Caller, approval_id: str, digest: str, arguments: JsonObject
) -> Version:
    """Preview an edit: the call with its defaults filled in and checked. No vote is stored."""
    approval = get_approval(deployment, caller, approval_id)
    acts_for = _acts_for(deployment, caller, approval)
    votes.require_open(approval, caller, digest, deployment.now(), acts_for)
    judged = _judge_edit(deployment, caller, approval, arguments)
    return _checked_edit(deployment, approval, judged)


def _judge_edit(
    deployment: GateServices, caller: Caller, approval: Approval, arguments: JsonObject | None
) -> Permit | Denial:
    votes.require_editor(approval, caller)
    return _judge_again(deployment, approval, arguments, facts=None)


def _judge_again(
    deployment: GateServices,
    approval: Approval,
    arguments: JsonObject | None,
    facts: JsonObject | None,
) -> Permit | Denial:
    reasons = approval.current.requirement.reasons
    in_force, line = _policy_for(deployment, approval)
    given = Circumstances(
        published=sets_in_force(deployment, in_force, line),
        caller=approval.requester,
        untrusted_sources=approval.untrusted_sources,
        provenance=approval.provenance or Provenance(),
        plan_turned_down=any(reason.code == "plan_turned_down" for reason in reasons),
        repetition=approval.repetition,
        facts=facts,
    )
    return judge(deployment, approval.agent, approval.call.tool, arguments, given)


def _policy_for(deployment: GateServices, approval: Approval) -> tuple[InForce, list[str]]:
    """The tenant's version in force, and the agents whose calls this one counts as."""
    tenant = approval.call.tenant
    blank, key = InForce(tenant=tenant), run_key(tenant, approval.call.run_id)
    found = deployment.store.read([blank.key(), key])
    run = found.get(key)
    return found.latest(blank), run.line_of_agents if run else [approval.agent]


@retry_lost_races
def _store_vote(
    deployment: GateServices,
    caller: Caller,
    approval_id: str,
    choice: Choice,
    digest: str,
    edit: Version | None,
    comment: str | None,
) -> tuple[Approval, Run, bool]:
    """The approval and its run afterwards, and whether the approval's expiry has moved."""
    approval, now = get_approval(deployment, caller, approval_id), deployment.now()
    key = run_key(caller.tenant, approval.call.run_id)
    if not (run := deployment.store.get(key)):
        raise NotFound("approval")
    mandates = _mandates(deployment, caller, approval)
    acts_for = [person for person, _ in mandates]
    vote = Vote(
        by=caller,
        choice=choice,
        at=now,
        version=len(approval.versions) - 1,
        comment=comment,
        on_behalf_of=votes.acting_as(caller, approval, now, acts_for),
    )
    if votes.is_repeat(approval, vote, digest, edit.arguments if edit else None, acts_for):
        return approval, run, False
    votes.require_open(approval, caller, digest, now, acts_for)
    if deployment.options.is_before_a_restore(run.requested_at):
        end_run(deployment, run_key(run.tenant, run.root_id), "cancelled", "restored")
        raise Conflicting("withdrawn", "A restore from backup has made this approval void.")
    if choice in ("approve", "edit"):
        require_unpaused(deployment.store, approval)
    if approval.id not in run.approvals:
        raise LostRace("The approval was closed between the two reads")
    decided = votes.voted(approval, vote, edit, run.must_end_at)
    if decided.status != "pending" or decided.is_routed:
        others = [approval_key(caller.tenant, other) for other in run.approvals]
        found = deployment.store.read(other for other in others if other != approval.key())
        latest = (decided if key == approval.key() else found.get(key) for key in others)
        run = waiting_for(deployment, run, [a for a in latest if a and a.status == "pending"])
    # Write the run even if it is unchanged, so that this commit fails if the run was cancelled
    # after we read it.
    changes: list[Change] = [decided, run]
    appointment = next((each for person, each in mandates if person == vote.on_behalf_of), None)
    if appointment:
        changes.append(unchanged(appointment))
    recorded = events.of_vote(approval, decided, appointment.id if appointment else None)
    deployment.commit([*changes, *recorded])
    return decided, run, decided.expires_at != approval.expires_at


@retry_lost_races
def _checked_edit(deployment: GateServices, approval: Approval, judged: Permit | Denial) -> Version:
    """A refused edit leaves the approval as it was, so the approver can try another."""
    if isinstance(judged, Denial):
        raise _refused_edit(judged.result)
    # An edit is also a vote, so one member alone could publish a text of their own.
    if approval.changes_policy:
        raise Invalid("edit_changes_key", "A policy cannot be edited. Send it back, or reject it.")
    if approval.is_procedure:
        detail = "A procedure cannot be edited, since its steps follow from its arguments."
        raise Invalid("edit_changes_key", f"{detail} Send it back, or reject it.")
    if approval.keyed_by_arguments:
        detail = "This tool's arguments are its key, so they cannot be edited. Reject the call."
        raise Invalid("edit_changes_key", detail)
    tool = deployment.catalog.reachable_tool(approval.agent, approval.call.tool)
    if approval.effect and tool and judged.args.entity != (entity := _entity_of(tool, approval)):
        detail = f"An edit cannot change what the call acts on, which is {entity}."
        raise Invalid("edit_changes_key", detail)
    key = call_key(approval.call)
    if not (call := deployment.store.get(key)):
        raise NotFound("approval")
    name, arguments = f"-{uuid.uuid4().hex}", judged.args.canonical
    draft = call.but(revision=0, draft=name, arguments=arguments, grant=None, refusal=None)
    # Require the call to be unchanged. If it was erased after we read it, a draft would bring its
    # data back.
    deployment.commit([draft, unchanged(call)])
    checked = deployment.functions.check_draft(DraftRequest(call=draft.ref, draft=draft.draft))
    if checked.refusal:
        raise _refused_edit(checked.refusal)
    effect, version = approval.effect, checked.version
    if effect and version is not None and not effect.was_checked_at(version):
        raise Conflicting("stale", "What the call acts on has changed since it was proposed.")
    if judged.awaits_facts:
        judged = _judge_again(deployment, approval, arguments, checked.facts)
        if isinstance(judged, Denial):
            raise _refused_edit(judged.result)
    required = _after_an_edit(deployment, approval, judged.required, checked.people)
    asked_under = approval.current.policy_version
    # A newer policy never releases a call that waits, so an edit then cannot ask for less.
    if _policy_for(deployment, approval)[0].version != asked_under:
        required = combined([approval.current.requirement, required])
    return Version(
        policy_version=asked_under,
        facts=checked.facts,
        arguments=judged.args.canonical,
        preview=checked.preview,
        description=describe(tool, judged.args, checked.preview),
        requirement=required,
    )


def _after_an_edit(
    deployment: GateServices, approval: Approval, judged: Requirement | None, people: People
) -> Requirement:
    """Where there is a route, an edit can add stages to the original call's, and removes none.

    Otherwise a manager could lower an amount just enough to leave finance out.
    """
    original = approval.versions[0].requirement
    if not (original.is_route or (judged and judged.is_route)):
        return judged or (original if approval.is_routed else approval.current.requirement)
    edited = [staffed(deployment, judged, people, approval.requester)] if judged else []
    # The original's route stands in for the default group, as it did before the edit.
    edited = [each for each in edited if not each.is_default]
    required = combined([original, *edited])
    if refusal := why_impassable(required):
        raise _refused_edit(refusal)
    return required


def _entity_of(tool: AnyTool, approval: Approval) -> str:
    """Derive the entity from the arguments, because the key may hold only a digest of it."""
    try:
        return validate(tool, approval.current.arguments).entity
    except ToolError:
        raise _refused_edit(DEFINITION_CHANGED) from None


def _refused_edit(refusal: Result) -> Invalid:
    """The error is marked `refused_by`, because a tool's own code may equal one of Ringi's."""
    detail = f"The edit was refused. {refusal.message}"
    japanese = f"修正は受け付けられませんでした。{message_in_japanese(refusal) or refusal.message}"
    code = RelayedCode(refusal.error or "invalid_edit")
    return Invalid(code, detail, refused_by="tool", detail_ja=japanese)
