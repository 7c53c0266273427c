"""Close the approvals that wait for a version which an undo has ended.

This spares their approvers a vote on a call that cannot run. The ledger would refuse such a call in
any case, so an approval that is missed here only ends later.
"""

from ringi.core.storage.store import retry_lost_races
from ringi.gate.approvals.earlier import latest_about
from ringi.gate.approvals.record import Approval
from ringi.gate.approvals.taken_keys import calls_of, replayed_by
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.places import read_history
from ringi.gate.ledger.series import Series
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import run_key
from ringi.gate.runs.task_tokens import try_to_wake


def close_stale_approvals(deployment: RunServices, original: Entry, undone_at: float) -> None:
    """Call it before `original` is marked as undone, so that a crash leaves none of them open."""
    for approval in latest_about(deployment.store, original.effect):
        if approval.status == "pending" and _is_stale(deployment, approval, original, undone_at):
            _close(deployment, approval)


def _is_stale(
    deployment: RunServices, approval: Approval, original: Entry, undone_at: float
) -> bool:
    # The other items of a batch can still run.
    if approval.is_procedure and approval.current.preview.get("on_failure") == "continue":
        return False
    undone = original.effect
    own = [key for _, key in calls_of(approval) if key and key.partition == undone.partition]
    if undone in (*own, *replayed_by(approval)):
        return True
    if approval.created_at > undone_at or all(key.undone_key for key in own):
        return False
    tool = deployment.catalog.tool_of(undone.operation)
    if tool and tool.effect and tool.effect.repeatable:
        return True
    # It asks for a further effect, and none is left for that to follow.
    standing = Series.of(read_history(deployment.store, undone)).standing
    return [entry.effect for entry in standing] == [undone]


@retry_lost_races
def _close(deployment: RunServices, seen: Approval) -> None:
    approval, now = deployment.store.latest(seen), deployment.now()
    run = deployment.store.get(run_key(seen.call.tenant, seen.call.run_id))
    if not run or approval.status_at(now) != "pending":
        return
    others = tuple(each for each in run.approvals if each != approval.id)
    run = run.but(approvals=others)
    if not others:
        run = run.but(status="running", due_at=now + deployment.options.reconcile_after_seconds)
    stale = approval.closed("stale", now)
    deployment.commit([stale, stale.event("approval.stale", now), run])
    if not others:
        try_to_wake(deployment, run)
