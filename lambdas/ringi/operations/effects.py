"""What an operator may do to the ledger."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from ringi.core.audit_events import event_of_no_run
from ringi.core.errors import Conflicting, Invalid, NotFound
from ringi.core.identity import require_operator
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.store import retry_lost_races
from ringi.core.values import canonical_json, digest
from ringi.definitions.agents import all_tools
from ringi.gate.ledger import rules
from ringi.gate.ledger.claim_names import NameKind, claim_name
from ringi.gate.ledger.entities import key_form
from ringi.gate.ledger.entry import EVERY_STATE, Entry, State, effects_in, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.ledger.secret import read_secret
from ringi.gate.ledger.transitions import expire_lease, transition
from ringi.gate.runs.executions import RunServices
from ringi.gate.services import CallServices
from ringi.gate.undos import repair_undo
from ringi.gate.waiting_runs import try_to_wake_waiting_runs
from ringi.operations.stated_results import operators_result
from ringi.wire.callers import Caller
from ringi.wire.values import Json

_WHO = {
    "tool": "its tool",
    "retry": "a retry",
    "lookup": "its lookup",
    "operator": "an operator",
    "service": "a back end",
}
DID_NOT_HAPPEN = "An operator confirmed that this action did not happen."


def list_effects(
    deployment: CallServices,
    caller: Caller,
    state: State | None,
    cursor: str | None,
    limit: int,
    *,
    questioned: bool = False,
    idempotency_key: str | None = None,
    reference: str | None = None,
) -> Page[Entry]:
    require_operator(caller)
    states = [state] if state else EVERY_STATE
    named = _named(deployment, caller.tenant, idempotency_key, reference)

    def wanted(entry: Entry) -> bool:
        has_key = named is not None or idempotency_key in (None, entry.idempotency_key)
        return entry.state in states and has_key and (entry.is_questioned or not questioned)

    if named is not None:
        return Page(list(filter(wanted, named))[:limit], None)
    shelves = [each for each in states if each == "in_doubt" or not questioned]
    listings = [effects_in(caller.tenant, each) for each in shelves]
    if state != "in_doubt":
        listings.append(effects_in(caller.tenant, "questioned"))
    return read_page(
        deployment.store, Entry, listings, cursor=cursor, limit=limit, back=True, wanted=wanted
    )


def _named(
    deployment: CallServices, tenant: str, idempotency_key: str | None, reference: str | None
) -> list[Entry] | None:
    """The effects that have had a claim with these names. None if the listing must be searched."""
    names: dict[NameKind, str | None] = {"idempotency_key": idempotency_key, "reference": reference}
    if not (given := {kind: name for kind, name in names.items() if name is not None}):
        return None
    store, tools = deployment.store, all_tools(deployment.catalog.agents.values())
    operations = {*store.latest(KnownOperations()).retired}
    operations |= {tool.effect.operation for tool in tools if tool.effect}
    matches = []
    for kind, name in given.items():
        keys = [claim_name(tenant, operation, kind, name).key() for operation in operations]
        found = store.existing(keys)
        matches.append({entry_key(each.claim.effect) for each in found if each.claim})
    entries = set.intersection(*matches)
    # Release 0.1.0 stored no names, so one of its keys is found only by reading every effect.
    if not entries and reference is None and re.fullmatch("[0-9a-f]{32}", idempotency_key or ""):
        return None
    records = filter(None, map(store.read(key.abridged() for key in entries).get, entries))
    return sorted(records, key=lambda entry: -entry.claimed_at)


def get_effect(deployment: CallServices, caller: Caller, key_or_id: str) -> Entry:
    require_operator(caller)
    if not (entry := find_effect(deployment, caller.tenant, key_or_id)):
        raise NotFound("effect")
    return entry


def find_effect(deployment: CallServices, tenant: str, key_or_id: str) -> Entry | None:
    effect = EffectKey.parse(key_or_id)
    if not effect or effect.tenant != tenant:
        return None
    return deployment.store.get(entry_key(effect)) or _by_personal_entity(deployment, effect)


def _by_personal_entity(deployment: CallServices, typed: EffectKey) -> Entry | None:
    """An operator knows a customer's address, and not the digest that stands for it in a key."""
    known = deployment.store.latest(KnownOperations())
    if not (known.secret_fingerprint and (secret := read_secret(deployment.wiring.bucket, known))):
        return None
    entity = key_form(typed.tenant, typed.entity, secret=secret).entity
    return deployment.store.get(entry_key(typed.but(entity=entity)))


@retry_lost_races
def resolve(
    deployment: RunServices,
    caller: Caller,
    key_or_id: str,
    *,
    happened: bool,
    result: Json,
    reason: str,
    fence: int | None,
    confirm_difference: bool = False,
) -> Entry:
    entry = get_effect(deployment, caller, key_or_id)
    if rules.lease_expired(entry, deployment.now()):
        expire_lease(deployment, entry)
        entry = get_effect(deployment, caller, key_or_id)
    now = deployment.now()
    require_fence(entry, fence)
    tool = deployment.catalog.tool(entry.tool)
    if entry.settled:
        with suppress(Invalid):
            said = operators_result(tool, entry, result, confirmed=True) if happened else None
            if (happened, said) == (entry.state == "done", entry.result):
                return entry
        raise settled_first(entry)
    if entry.state == "pending" or not (happened or rules.is_quiet(entry, now)):
        free_at = entry.lease_until if happened else entry.quiet_at
        raise may_still_land(free_at - now)
    if happened:
        result = operators_result(tool, entry, result, confirmed=confirm_difference)
        changed = rules.done(entry, now, "operator", result)
    else:
        changed = rules.failed(entry, now, "operator", "not_performed", DID_NOT_HAPPEN)
    changed = changed.but(settled_by_user=caller.user, settled_reason=reason)
    deployment.commit(transition(entry, changed, now, caller, reason))
    repair_undo(deployment, changed)
    try_to_wake_waiting_runs(deployment, changed)
    return changed


def require_fence(entry: Entry, fence: int | None) -> None:
    if fence is not None and fence != entry.fence:
        raise Conflicting("stale_fence", "The effect has been attempted again since you looked.")


def may_still_land(seconds_left: float) -> Conflicting:
    seconds = int(max(0, seconds_left)) + 1
    detail = f"The last attempt may still take effect. Look again in {seconds} seconds."
    return Conflicting("may_still_land", detail, retry_after=seconds)


def settled_first(entry: Entry) -> Conflicting:
    """Tells an operator who came first, so that their own finding is not lost unnoticed."""
    at = datetime.fromtimestamp(entry.settled_at or 0, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    who = entry.settled_by_user or _WHO[entry.settled_by or "tool"]
    why = f", saying {canonical_json(entry.settled_reason)}" if entry.settled_reason else ""
    detail = (
        f"The effect was already settled as {entry.state} by {who} at {at}{why}. "
        "Yours was not stored. If the record is wrong, correct it."
    )
    return Conflicting("already_settled", detail, user=who)


@retry_lost_races
def open_next_version(
    deployment: CallServices, caller: Caller, key_or_id: str, reason: str
) -> EffectKey:
    """Allow one more once-only effect on an entity. Repeating the request opens no further one."""
    entry = get_effect(deployment, caller, key_or_id)
    tool, effect = deployment.catalog.tool(entry.tool), entry.effect
    if not (tool and tool.effect) or tool.effect.repeatable or not effect.version.isdecimal():
        raise Conflicting("not_once_only", "Only a deployed once-only effect has a next version.")
    if entry.state != "done":
        raise Conflicting("not_done", f"The effect is {entry.state}. Only a done one has a next.")
    following = effect.but(version=str(int(effect.version) + 1))
    found = deployment.store.read([head_of(effect).key(), entry_key(following)])
    head, taken = found.latest(head_of(effect)), found.get(entry_key(following))
    # A further effect takes its version without opening it.
    is_taken = taken and taken.state != "failed"
    if not is_taken and head.open_version < int(following.version):
        key, now = str(following), deployment.now()
        event = event_of_no_run(
            "operator.opened_version", caller, now, key, digest(key)[:32], reason=reason
        )
        deployment.commit([head.but(open_version=int(following.version)), event])
    elif is_taken:
        raise Conflicting("not_latest", f"Version {following.version} has already been used.")
    return following
