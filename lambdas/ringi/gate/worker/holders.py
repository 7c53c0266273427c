"""Ask the ledger whether an earlier effect holds a write's key.

If one does, the write replays its result, conflicts with it, or waits until it is settled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from ringi.core.errors import NotYet
from ringi.core.storage.store import retry_lost_races
from ringi.core.telemetry import logger
from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.tool import AnyTool, Checked, Effect
from ringi.gate.calls.earlier_steps import open_version
from ringi.gate.calls.reports import Findings, Repetition
from ringi.gate.calls.results import STALE, Result, Watch, denied, watched
from ringi.gate.ledger.changed_inputs import digests_of
from ringi.gate.ledger.entities import looks_personal
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.ledger.mcp_defaults import under_earlier_entity
from ringi.gate.ledger.places import Place, find_place
from ringi.gate.ledger.secret import read_secret
from ringi.gate.ledger.series import Series, was_undone_directly
from ringi.gate.ledger.settlement import settle
from ringi.gate.ledger.undo_marks import Undoing
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import facts_of
from ringi.gate.worker import attempts, conflicts, further_effects, reversals
from ringi.gate.worker.admission import CallSnapshot
from ringi.gate.worker.attempts import Ending, failed_with

T = TypeVar("T")

_NO_SECRET = denied(
    "entity_secret_missing",
    "The secret that protects personal details in the ledger is missing. The call did not run.",
)


@dataclass(frozen=True, kw_only=True)
class Write:
    tool: AnyTool
    effect: Effect
    args: Arguments
    # A failed precondition is reported only if no earlier effect holds the key. That effect may be
    # the very reason why it failed.
    checked: Checked | Failure
    deadline: float


@dataclass(frozen=True)
class Held:
    """An earlier effect that is not yet settled blocks the write."""

    entry: Entry
    # None if this call repeats that one, and so takes its outcome.
    conflict: Result | None


@dataclass(frozen=True, kw_only=True)
class Free:
    """No earlier effect stands in the way."""

    # The write, with its entity as the ledger already knows it.
    write: Write
    place: Place
    findings: Findings
    key: EffectKey
    # The version that a new effect would take now. A granted call may have been pinned to another.
    present: str | None
    # For a step whose key has an open version: the real one, which its check has just returned.
    began_from: str | None = None


@retry_lost_races
def consult(
    deployment: CallServices, snapshot: CallSnapshot, write: Write, pinned: str | None
) -> Ending | Held | Free:
    """`pinned` is the version of a granted call's key."""
    call, checked, effect = snapshot.call, write.checked, write.effect
    args = under_earlier_entity(deployment.store, write.tool, effect, write.args, call.caller)
    write, secret = replace(write, args=args), None
    if effect.personal or looks_personal(write.args.entity):
        known = deployment.store.latest(KnownOperations())
        if not (secret := read_secret(deployment.wiring.bucket, known)):
            logger.error("The secret for personal entities is missing, or has been replaced")
            watch = snapshot.report.watch
            return Ending(watch=watch) if watch else Ending(result=_NO_SECRET)
    place, present = _read_place(deployment, snapshot, write, secret, pinned)
    key = place.key.but(version=pinned or present or "")
    digests = digests_of(args, write.tool, place)
    if call.undoing and call.undoing.original:
        return _consult_for_undo(deployment, snapshot, write, place, call.undoing, digests)
    if call.undoing and reversals.earlier_undo(deployment.store, call.undoing):
        return Ending(result=reversals.ALREADY_UNDONE)
    history = place.history
    is_further = bool(effect.again and Series.of(history).standing)
    holder: Entry | Result | None
    if place.rival:
        holder = place.rival
    elif args.follows and not further_effects.named_effect(history, args.follows):
        holder = further_effects.NO_SUCH_EFFECT
    elif is_further:
        holder = further_effects.obstacle(history, args.follows, digests, call.caller)
    else:
        holder = history.holder(effect, key.version, digests, snapshot.run)
    if isinstance(holder, Result):
        return Ending(result=holder)
    if holder:
        if holder.is_undone and not place.rival:
            return Ending(result=STALE)
        if holder.is_being_undone or holder.effect in call.undone_first:
            return Ending(result=reversals.BEING_UNDONE)
        conflict = (
            conflicts.of_spelling(holder, call.caller, write.tool)
            if place.rival
            else conflicts.of_key(holder, call.caller, effect, digests)
        )
        if not holder.settled:
            return Held(holder, conflict)
        # An outcome that someone only reported can be corrected, until a call has been given it.
        if not (conflict or holder.acted_on or holder.settled_by in ("tool", "retry")):
            deployment.commit([holder.but(acted_on=True)])
        replay = Watch(effect=holder.effect, claim=holder.claim, own=False)
        result = conflict or watched(replay, holder)
        if is_further and not conflict:
            result = further_effects.with_latest_key(result, history)
        return Ending(result=result)
    # The undo of a repeatable effect may already have changed the version.
    if any(entry.is_being_undone for entry in history.held[-1:]):
        return Ending(result=reversals.BEING_UNDONE)
    if isinstance(checked, Failure):
        return failed_with(checked)
    repetition: Repetition | None = (
        "again" if is_further else "redo" if was_undone_directly(history) else None
    )
    findings = Findings(
        effect=key,
        preview=dict(checked.preview),
        people=checked.people,
        facts=facts_of(checked),
        repetition=repetition,
    )
    free = Free(write=write, place=place, findings=findings, key=key, present=present)
    if not (pinned and call.step_of and key.was_checked_at(open_version(call.ref))):
        return free
    # Any version will do, unless another effect has already begun from it.
    if history.last_done and history.last_done.effect.version == present:
        return Ending(result=STALE)
    return replace(free, present=pinned, began_from=str(checked.version))


def _consult_for_undo(
    deployment: CallServices,
    snapshot: CallSnapshot,
    write: Write,
    own: Place,
    undoing: Undoing,
    digests: set[str],
) -> Ending | Held | Free:
    place, key = reversals.place_of_undo(deployment.store, own, undoing), undoing.key
    earlier = place.history.entries.get(key.version)
    if earlier and not earlier.settled:
        return Held(earlier, reversals.conflict_in_flight(snapshot.call.caller, earlier))
    if earlier and earlier.state == "done":
        shown = reversals.as_shown_to(snapshot.call.caller, earlier, write.effect)
        return Ending(result=watched(Watch(effect=key, claim=earlier.claim, own=False), shown))
    margin = deployment.options.lease_margin_seconds
    if rival := reversals.rival_of_undo(own, place, undoing, digests, margin):
        conflict = reversals.conflict_with(rival)
        return Ending(result=conflict) if rival.settled else Held(rival, conflict)
    if isinstance(write.checked, Failure):
        return failed_with(write.checked)
    findings = Findings(
        effect=key,
        preview=dict(write.checked.preview),
        people=write.checked.people,
        facts=facts_of(write.checked),
    )
    return Free(write=write, place=place, findings=findings, key=key, present=key.version)


def past_any_holder(
    deployment: CallServices,
    snapshot: CallSnapshot,
    write: Write,
    attempt: Callable[[], Ending | Held | T],
) -> T | None:
    """Call `attempt`. If an unsettled effect blocks it, try to settle that and call it again.

    Returns None if the call's attempt has been ended here. Raises NotYet if the state machine
    should deliver the call again later.
    """
    step = attempt()
    if isinstance(step, Held):
        entry = settle(deployment, write.tool, write.effect, step.entry, write.deadline)
        # A later claim may have other arguments, so it is judged afresh.
        moved = entry.settled or entry.claim != step.entry.claim
        step = attempt() if moved else replace(step, entry=entry)
    if isinstance(step, Ending):
        attempts.end(deployment, write.tool, snapshot, step)
    elif not isinstance(step, Held):
        return step
    elif step.conflict:
        attempts.end(deployment, write.tool, snapshot, Ending(result=step.conflict))
    else:
        watch = Watch(effect=step.entry.effect, claim=step.entry.claim, own=False)
        result = watched(watch, step.entry) if step.entry.state == "accepted" else None
        attempts.end(deployment, write.tool, snapshot, Ending(watch=watch, result=result))
        come_back_for(step.entry)
    return None


def come_back_for(entry: Entry) -> None:
    """A run does not wait for an effect that was accepted, which may take days."""
    if entry.due_at is not None and not entry.acceptance:
        raise NotYet("The effect is not settled")


def _read_place(
    deployment: CallServices,
    snapshot: CallSnapshot,
    write: Write,
    secret: bytes | None,
    pinned: str | None,
) -> tuple[Place, str | None]:
    """The call's place in the ledger, and the version that a new effect would take now.

    The version is None if the effect is repeatable and its check failed.
    """
    call, findings, effect = snapshot.call, snapshot.report.findings, write.effect
    checked = write.checked.version if isinstance(write.checked, Checked) else None
    place = find_place(
        deployment.store,
        effect,
        call.caller,
        effect.ledger_entity(write.args.entity, call.caller),
        secret=secret,
        checked_as=findings.effect.entity if findings and findings.effect else None,
        versions=[str(version) for version in (checked, pinned) if version is not None],
    )
    if not effect.repeatable:
        series = Series.of(place.history)
        return place, series.next_version if effect.again else series.present_version
    return place, None if checked is None else place.history.version_for(str(checked))
