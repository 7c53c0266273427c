"""Use a write's grant to claim its key, in one transaction."""

from dataclasses import dataclass, replace

from ringi.core.errors import NotYet
from ringi.core.storage.store import CapReached, Change, retry_lost_races, unchanged
from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.tool import Checked
from ringi.gate.calls.record import Grant, call_digest
from ringi.gate.calls.reports import Findings
from ringi.gate.calls.results import STALE, Result, Watch, denied
from ringi.gate.ledger import rules
from ringi.gate.ledger.claim_names import name_by_idempotency_key
from ringi.gate.ledger.entities import hashed
from ringi.gate.ledger.entry import Entry, Head, idempotency_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KeyTrait, KnownOperations
from ringi.gate.ledger.mcp_defaults import earlier_entities
from ringi.gate.ledger.places import Place
from ringi.gate.ledger.secret import fingerprint
from ringi.gate.ledger.series import head_after
from ringi.gate.limits.pauses import pause_keys, unless_paused
from ringi.gate.published.records import InForce, unless_replaced
from ringi.gate.services import CallServices
from ringi.gate.worker import admission
from ringi.gate.worker.admission import CallSnapshot
from ringi.gate.worker.amounts import OVER_THE_CAP, additions_for, reservation_for
from ringi.gate.worker.attempts import Ending
from ringi.gate.worker.holders import Free, Held, Write, consult

_ROLLING_BACK = denied(
    "definition_changed", "An earlier release is being deployed. The call did not run. Ask again."
)


@dataclass(frozen=True)
class Claimed:
    entry: Entry
    snapshot: CallSnapshot
    # The ledger was restored from a backup, and may not know that this effect has happened.
    may_be_lost: bool


def is_what_was_granted(grant: Grant, tool: str, args: Arguments, findings: Findings) -> bool:
    if not grant.rests_on(findings.facts):
        return False
    if grant.approved_digest is None:
        return grant.approval_id is None
    actual = call_digest(tool, args.canonical, findings.key, findings.preview)
    return actual == grant.approved_digest


@retry_lost_races
def claim(
    deployment: CallServices, snapshot: CallSnapshot, write: Write, grant: Grant
) -> Ending | Held | Claimed:
    free = consult(deployment, snapshot, write, grant.version)
    if not isinstance(free, Free):
        return free
    write, place, key = free.write, free.place, free.key
    reserved = grant.reserved or reservation_for(deployment, snapshot.call, write.args)
    if isinstance(reserved, Result):
        return Ending(result=reserved)
    checked = snapshot.report.findings
    # Whoever granted the call must have known that it repeats an effect.
    moved_on = free.present != key.version or (
        free.findings.repetition != (checked.repetition if checked else None)
    )
    if moved_on or not is_what_was_granted(grant, write.tool.name, write.args, free.findings):
        return Ending(result=STALE)
    if not _declare_the_key(deployment, write, place, key):
        return Ending(result=_ROLLING_BACK)
    entry = _new_entry(deployment, snapshot, write, key, place)
    is_numbered = not (write.effect.repeatable or entry.original)
    history = place.history
    head = head_after(history, key.version) if is_numbered else history.claimed(key.version)
    entry = entry.but(reservation=reserved, began_from=free.began_from)
    return _commit(deployment, snapshot, place, head, entry)


def _declare_the_key(deployment: CallServices, write: Write, place: Place, key: EffectKey) -> bool:
    """Record any new form of key before using it, so that deployments blind to it are refused.

    Returns False if it is too late, because a rollback to 0.1.0 is already under way.
    """
    form, checked = place.form, write.checked
    version = checked.version if isinstance(checked, Checked) else None
    traits: dict[KeyTrait, bool] = {
        "per_caller": form.per_caller,
        "accepted": write.tool.may_accept,
        "undo": key.undone_key is not None,
        "personal": bool(form.secret) and write.effect.personal,
        "digest": bool(form.secret),
        "returned_version": write.effect.repeatable and key.version != version,
        "filled_defaults": bool(earlier_entities(write.effect, write.args)),
    }
    if present := [trait for trait, has in traits.items() if has]:
        known = deployment.store.latest(KnownOperations())
        if known.rolling_back:
            return False
        secret = fingerprint(form.secret) if form.secret else None
        if (changed := known.storing(key.operation, present, secret)) != known:
            deployment.commit([changed])
    return True


def _new_entry(
    deployment: CallServices, snapshot: CallSnapshot, write: Write, key: EffectKey, place: Place
) -> Entry:
    failed = place.history.entries.get(key.version)
    call, claim = snapshot.call, failed.claim + 1 if failed else 1
    lease_until = write.deadline + deployment.options.lease_margin_seconds
    return Entry(
        revision=failed.revision if failed else 0,
        effect=key,
        state="pending",
        claim=claim,
        contradiction=failed.contradiction if failed else None,
        runs_to_wake=failed.runs_to_wake if failed else (),
        fence=failed.fence + 1 if failed else 1,
        tool=write.tool.name,
        agent=call.agent,
        above=tuple(ancestor.agent for ancestor in snapshot.run.ancestors),
        caller=call.caller,
        run_id=call.ref.run_id,
        call_id=call.ref.id,
        approval_id=call.grant.approval_id if call.grant else None,
        original=call.undoing.original if call.undoing else None,
        earlier_reversals=call.earlier_reversals,
        arguments=write.args.own,
        arguments_digest=hashed(write.args.own, place.form.secret),
        digest_key=call.digest_key,
        attributes=call.attributes,
        idempotency_key=idempotency_key(deployment.wiring.deployment_id, key, claim),
        reservation=None,
        claimed_at=place.history.time_of_claim(deployment.now(), snapshot.run),
        **rules.dispatch_times(write.effect, lease_until),
    )


def _commit(
    deployment: CallServices, snapshot: CallSnapshot, place: Place, head: Head, entry: Entry
) -> Ending | Claimed:
    """In one transaction: use the grant and claim the key.

    It requires the run to be live and unpaused, and the policy that granted it to be in force.
    """
    store, pauses = deployment.store, snapshot.pauses
    name = name_by_idempotency_key(entry)
    tenant, grant = snapshot.run.tenant, snapshot.call.grant
    fenced = pause_keys([*pauses, InForce(tenant=tenant)], entry.call_id)
    found = store.read([snapshot.run.key(), snapshot.report.key(), name.key(), *fenced])
    if found.latest(snapshot.report).revision != snapshot.report.revision:
        raise NotYet("Another delivery took this call over")
    snapshot = replace(snapshot, run=found.latest(snapshot.run))
    if not snapshot.live:
        return Ending()
    if (unpaused := unless_paused(store, found, pauses, entry.call_id)) is None:
        return Ending(result=admission.PAUSED)
    version = grant.policy_version if grant else 0
    if not (still_in_force := unless_replaced(store, found, tenant, version, entry.call_id)):
        return Ending(held=True)
    report = snapshot.report.but(watch=Watch(effect=entry.effect, claim=entry.claim, own=True))
    changes: list[Change] = [
        report,
        unchanged(snapshot.run),
        *unpaused,
        still_in_force,
        head,
        place.spellings,
        found.latest(name).naming(entry),
        entry,
        entry.event("effect.claimed", entry.claimed_at, entry.caller, approval=entry.approval_id),
    ]
    if entry.reservation and not (snapshot.call.grant and snapshot.call.grant.reserved):
        changes += additions_for(deployment, snapshot.call, entry.reservation)
    try:
        deployment.commit(changes)
    except CapReached:
        return Ending(result=OVER_THE_CAP)
    options, earlier = deployment.options, place.history.entries.get(entry.effect.version)
    # Since the restore, an operator may have said that it did not happen.
    cleared = (
        earlier
        and earlier.settled_by == "operator"
        and not options.is_before_a_restore(earlier.settled_at or 0)
    )
    may_be_lost = options.restored_at is not None and not cleared
    return Claimed(entry, replace(snapshot, report=report.stored()), may_be_lost)
