"""Ask for a new approval of a procedure's remaining steps, once its approval has expired.

A newer policy that needs more than was agreed has the same effect. The request is a call of its
own, so it passes the gate as any other call does.
"""

from dataclasses import replace

from ringi.gate import grants
from ringi.gate.approvals.comments import joined
from ringi.gate.calls.record import CallRecord, CallRef, call_key
from ringi.gate.calls.results import DEFINITION_CHANGED, Result
from ringi.gate.procedures import rules
from ringi.gate.procedures.boundaries import under_approval
from ringi.gate.procedures.judge import Judge
from ringi.gate.procedures.policy_changes import steps_as_judged_now
from ringi.gate.procedures.records import plan_key, renewal_ref
from ringi.gate.runs.procedures import Cursor
from ringi.gate.runs.record import Run
from ringi.gate.services import CallServices
from ringi.wire.reasons import Reason

_APPROVED = Result(outcome="ok", message="The remaining steps were approved.")


def renew(
    deployment: CallServices, run: Run, cursor: Cursor, procedure: CallRef, judge: Judge
) -> grants.Verdict | None:
    """The wait for the new approval, or None once the cursor has moved."""
    store = deployment.store
    ref = renewal_ref(procedure, cursor.renewals + (not cursor.renewing))
    found = store.read([call_key(procedure), plan_key(procedure), call_key(ref)])
    first, plan = found.get(call_key(procedure)), found.get(plan_key(procedure))
    call = found.get(call_key(ref))
    if not (first and plan):
        deployment.commit([run.but(procedure=rules.given_up(cursor, DEFINITION_CHANGED.error))])
    elif not call:
        call = CallRecord(ref=ref, **first.model_dump(include=_SHARED))
        cursor = cursor.but(renewals=cursor.renewals + 1, renewing=True)
        deployment.commit([run.but(procedure=cursor), call])
    elif call.refusal:
        deployment.commit([run.but(procedure=rules.given_up(cursor, call.refusal.error))])
    elif call.grant:
        # If a deployment has since lifted the need for an approval, the grant rests on none.
        cursor = under_approval(deployment, cursor.but(renewing=False, approved_until=None), call)
        commented = _with_comment(first, call.grant.comment)
        deployment.commit([run.but(procedure=cursor), call.but(result=_APPROVED), *commented])
    else:
        steps = steps_as_judged_now(judge, first, plan)
        remaining = {ref: _remaining(steps, cursor, deployment.now())}
        verdict = grants.pass_gate(deployment, run.reference, ref.step, remaining, only=ref)
        return verdict if verdict.wait_until else None
    return None


_SHARED = {"agent", "caller", "arguments", "digest_key", "attributes", "trace", "ruling"}


def _with_comment(procedure: CallRecord, comment: str | None) -> list[CallRecord]:
    """The requester sees only the procedure's own call, so a renewal's comment is added to it."""
    if not (comment and (grant := procedure.grant)):
        return []
    return [procedure.but(grant=grant.but(comment=joined([grant.comment, comment])))]


def _remaining(steps: grants.Steps, cursor: Cursor, now: float) -> grants.Steps:
    preview = steps.findings.preview
    preview = preview | {"steps": preview["steps"][cursor.number - 1 :]}
    reason = Reason(
        code="procedure_resumed",
        message=(
            f"This procedure has come as far as step {cursor.number} of {cursor.steps}, and its "
            "approval has expired. The steps that remain need a new one."
        ),
        message_ja=(
            f"この手順は全 {cursor.steps} ステップのうちステップ {cursor.number} の手前まで進み、"
            "承認の期限が切れました。残りのステップには、あらためて承認が必要です。"
        ),
    )
    reason = reason if rules.needs_new_approval(cursor, now) else grants.POLICY_CHANGED
    return replace(steps, findings=steps.findings.but(preview=preview), reasons=(reason,))
