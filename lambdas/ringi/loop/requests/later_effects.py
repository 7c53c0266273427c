"""Whether an effect has followed a toolbox's call, so that an identical call is no retry of it.

After "scale to 3" and "stop", another "scale to 3" is a new wish. If "stop" came first, it is a
retry. Where a wrong answer would repeat an effect, only a certain order counts.
"""

from collections.abc import Sequence

from ringi.definitions.catalog import POLICY_TOOLBOX
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.results import EFFECT_DONE, EFFECT_UNKNOWN, NOT_FINAL, Result
from ringi.gate.ledger.done_effects import latest_done, places_of
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall
from ringi.wire.procedures import StepView

# A run's record must fit in its item, since no role may keep one in the bucket. These take 7 KB.
MOST_CLAIMS = 200


def may_repeat(tool: AnyTool | None) -> bool:
    """Whether the ledger could let a second, identical call of this tool act again."""
    return isinstance(tool, Procedure) or bool(tool and tool.effect and tool.effect.repeatable)


def is_asked_afresh(run: AgentRun) -> bool:
    """An undo or a policy may be asked for again at once. Its key stops a second effect."""
    return bool(run.undoes) or run.agent == POLICY_TOOLBOX


def claims_so_far(
    deployment: CallServices, run: AgentRun, call: ProposedCall, result: Result
) -> tuple[str, ...] | None:
    """For a run that is about to end: its `claims_by_its_end`.

    `result` was read first. So a claim that is missing here began after the call's own effects.
    """
    if is_asked_afresh(run) or not _may_repeat(deployment, run, call):
        return None
    outcomes = [result.outcome, *(step.outcome for step in result.steps)]
    if any(outcome in NOT_FINAL for outcome in outcomes):
        return None
    keys = tuple(
        entry.idempotency_key
        for entity in _entities(call, result)
        for place in places_of(deployment, run.caller, entity)
        for entry in place.entries_read
        if entry.run_id != run.id
    )
    return keys if len(keys) <= MOST_CLAIMS else None


def is_overtaken(
    deployment: CallServices, run: AgentRun, call: ProposedCall, result: Result
) -> bool:
    """For a run that has ended: whether its effect has an undo, or another has followed it."""
    latest = [
        entry
        for entity in _entities(call, result)
        for entry in latest_done(deployment, run.caller, entity)
    ]
    standing = {result.key, *(step.key for step in result.steps if step.outcome in EFFECT_DONE)}
    if any(entry.undo and str(entry.effect) in standing for entry in latest):
        return True
    others = [e for e in latest if e.run_id != run.id and str(e.effect) not in standing]
    if not others:
        return False
    own = _own_effects(deployment, run, result) if _may_repeat(deployment, run, call) else []
    if own:
        margin = deployment.options.lease_margin_seconds
        return any(_certainly_follows(entry, own, run, margin) for entry in others)
    # A new call would repeat nothing, so the clocks are good enough.
    if result.steps or result.error == "stale":
        # What stopped the call may have been done while it waited.
        return any((entry.settled_at or 0) > run.created_at for entry in others)
    return any(
        (entry.settled_at or 0) > (run.ended_at or 0)
        and entry.idempotency_key not in (run.claims_by_its_end or ())
        for entry in others
    )


def _certainly_follows(entry: Entry, own: Sequence[Entry], run: AgentRun, margin: float) -> bool:
    """Whether `entry` was claimed after all of `own` were done. Clocks differ by up to `margin`."""
    if not all(each.settled for each in own):
        return False
    # The ledger puts the claims of one operation in order, and `entry` is the latest that is done.
    if own[-1].run_id == run.id and entry.effect.partition == own[-1].effect.partition:
        return True
    if run.claims_by_its_end is None:
        return entry.claimed_at > max(each.settled_at or 0 for each in own) + margin
    # An old claim is not listed if, for example, its tool was not deployed at the time.
    is_old = entry.claimed_at + margin < (run.ended_at or 0)
    return not is_old and entry.idempotency_key not in run.claims_by_its_end


def _own_effects(deployment: CallServices, run: AgentRun, result: Result) -> list[Entry]:
    """The effects that the call made or replayed, or may yet make, in the order of its steps."""
    parts: list[Result | StepView] = [result, *result.steps]
    # The key of a conflict, or one that was claimed again after a failure, is another call's.
    shared = {each.key for each in parts if each.outcome in ("replayed", *EFFECT_UNKNOWN)}
    keys = filter(None, (EffectKey.parse(each.key) for each in parts if each.key))
    return [
        entry
        for entry in deployment.store.existing([entry_key(key).abridged() for key in keys])
        if entry.state != "failed" and (entry.run_id == run.id or str(entry.effect) in shared)
    ]


def _may_repeat(deployment: CallServices, run: AgentRun, call: ProposedCall) -> bool:
    return may_repeat(deployment.catalog.allowed_tool(run.agent, call.ref.tool))


def _entities(call: ProposedCall, result: Result) -> list[str]:
    return sorted(set(filter(None, [call.entity, *(step.entity for step in result.steps)])))
