"""What an operator may do to the ledger."""

from pydantic import ValidationError

from ringi.core.audit_events import event_of_no_run
from ringi.core.errors import Conflicting, Invalid, NotFound
from ringi.core.identity import require_operator
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.store import retry_lost_races
from ringi.core.validation import describe
from ringi.core.values import canonical_json, digest
from ringi.gate.ledger import rules
from ringi.gate.ledger.entities import key_form
from ringi.gate.ledger.entry import Entry, State, effects_in, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.ledger.secret import read_secret
from ringi.gate.ledger.transitions import expire_lease, transition
from ringi.gate.runs.executions import RunServices
from ringi.gate.services import CallServices
from ringi.gate.waiting_runs import try_to_wake_waiting_runs
from ringi.wire.callers import Caller
from ringi.wire.values import Json

# In the order that entries pass through them, so that one which settles mid-read is not missed.
_EVERY_STATE: list[State] = ["pending", "accepted", "in_doubt", "done", "failed"]


def list_effects(
    deployment: CallServices, caller: Caller, state: State | None, cursor: str | None, limit: int
) -> Page[Entry]:
    require_operator(caller)
    states = [state] if state else _EVERY_STATE
    return read_page(
        deployment.store,
        Entry,
        [effects_in(caller.tenant, each) for each in states],
        cursor=cursor,
        limit=limit,
        back=True,
        wanted=lambda entry: entry.state in states,
    )


def get_effect(deployment: CallServices, caller: Caller, key_or_id: str) -> Entry:
    require_operator(caller)
    effect = EffectKey.parse(key_or_id)
    if effect and effect.tenant == caller.tenant:
        store = deployment.store
        if entry := store.get(entry_key(effect)) or _by_personal_entity(deployment, effect):
            return entry
    raise NotFound("effect")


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
) -> Entry:
    entry = get_effect(deployment, caller, key_or_id)
    if rules.lease_expired(entry, deployment.now()):
        expire_lease(deployment, entry)
        entry = get_effect(deployment, caller, key_or_id)
    now = deployment.now()
    if fence is not None and fence != entry.fence:
        raise Conflicting("stale_fence", "The effect has been attempted again since you looked.")
    if entry.settled:
        if happened == (entry.state == "done"):
            return entry
        raise Conflicting("already_settled", f"The effect is already settled as {entry.state}.")
    if entry.state == "pending" or not (happened or rules.is_quiet(entry, now)):
        free_at = entry.lease_until if happened else entry.quiet_at
        seconds = int(max(0, free_at - now)) + 1
        detail = f"The last attempt may still take effect. Look again in {seconds} seconds."
        raise Conflicting("may_still_land", detail, retry_after=seconds)
    if happened:
        changed = rules.done(entry, now, "operator", _valid_result(deployment, entry, result))
    else:
        message = "An operator confirmed that this action did not happen."
        changed = rules.failed(entry, now, "operator", "not_performed", message)
    deployment.commit(transition(entry, changed, now, caller, reason))
    try_to_wake_waiting_runs(deployment, changed)
    return changed


def _valid_result(deployment: CallServices, entry: Entry, result: Json) -> Json:
    if not (tool := deployment.catalog.tool(entry.tool)):
        return result
    try:
        valid = tool.output.model_validate_json(canonical_json(result), strict=True, extra="forbid")
    except ValidationError as error:
        detail = f"The result must be what {tool.name} returns. {describe(error)}."
        raise Invalid("invalid_result", detail) from None
    return valid.model_dump(mode="json")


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
    if head.open_version < int(following.version):
        key, now = str(following), deployment.now()
        event = event_of_no_run(
            "operator.opened_version", caller, now, key, digest(key)[:32], reason=reason
        )
        deployment.commit([head.but(open_version=int(following.version)), event])
    elif taken and taken.state != "failed":
        raise Conflicting("not_latest", f"Version {following.version} has already been used.")
    return following
