"""Find out what became of an effect that is not settled, by its lookup or by a safe retry."""

from ringi.core.errors import ToolError
from ringi.core.storage.store import retry_lost_races
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.later import Accepted, Failed
from ringi.definitions.tools.tool import AnyTool, Effect
from ringi.gate.ledger import rules
from ringi.gate.ledger.acceptance import accept
from ringi.gate.ledger.dispatch import context_of, dispatch, happened
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.lookups import Unclear, look_up
from ringi.gate.ledger.outside_settlements import as_stated
from ringi.gate.ledger.statements import Statement
from ringi.gate.ledger.transitions import expire_lease, record
from ringi.gate.limits.pauses import agent_pause, pause_keys, tool_pause, unless_paused
from ringi.gate.services import CallServices
from ringi.gate.tool_code.runner import Returned

_INTERRUPTED = "The attempt was interrupted, and it is now certain that it did not happen."


def settle(
    deployment: CallServices, tool: AnyTool, effect: Effect, entry: Entry, deadline: float
) -> Entry:
    """Do what can be done now, without waiting, and return the entry as it then stands."""
    entry = expire_lease(deployment, entry)
    # A renamed tool's role cannot free an amount that was reserved under its old name.
    renamed = entry.reservation and entry.tool != tool.name
    if entry.state not in ("in_doubt", "accepted") or renamed:
        return entry
    if entry.early_failure:
        return _fail_once_quiet(deployment, entry, entry.early_failure)
    try:
        args = validate(tool, entry.arguments)
    except ToolError:
        return record(deployment, entry, rules.unasked)
    asked_at = deployment.now()
    found = look_up(tool, effect.lookup, args, context_of(entry)) if effect.lookup else Unclear()
    if isinstance(found, Returned):
        return record(deployment, entry, happened(found, deployment.now(), "lookup"))
    if isinstance(found, Failed):
        return _not_found(deployment, effect, entry, asked_at, found.message)
    if entry.acceptance:
        return _not_yet(deployment, entry, ask_again=not isinstance(found, Unclear))
    if isinstance(found, Accepted):
        return accept(deployment, effect, entry, found)
    # If the tool may be accepted, its lost answer may have said so. None then means "not yet".
    if found is None and not tool.may_accept:
        return _not_found(deployment, effect, entry, asked_at, _INTERRUPTED)

    now, lease_until = deployment.now(), deadline + deployment.options.lease_margin_seconds
    # Do not retry if the deployed definitions forbid the tool, or parse its arguments differently.
    as_granted = args.canonical == entry.arguments and deployment.catalog.reachable_tool(
        entry.agent, entry.tool
    )
    can_retry = as_granted and rules.may_retry(entry, effect, lease_until)
    may_yet_be_found = effect.lookup and not rules.is_quiet(entry, asked_at)
    if can_retry and rules.is_quiet(entry, now):
        if retry := _claim_retry(deployment, entry, effect, lease_until):
            return dispatch(deployment, tool, effect, retry, args, deadline)[0]
    elif not can_retry and isinstance(found, Unclear) and not may_yet_be_found:
        why = found.why or entry.message
        return record(deployment, entry, lambda e: e.but(due_at=None, message=why))
    return _schedule(deployment, entry, rules.next_try(entry, now))


def _fail_once_quiet(deployment: CallServices, seen: Entry, said: Statement) -> Entry:
    now = deployment.now()

    def conclude(entry: Entry) -> Entry:
        is_quiet = rules.is_quiet(entry, now)
        return as_stated(entry, said, now) if is_quiet else entry.but(due_at=entry.quiet_at)

    return record(deployment, seen, conclude)


def _not_yet(deployment: CallServices, seen: Entry, *, ask_again: bool) -> Entry:
    """An accepted effect is never sent again, and only an explicit failure frees its key."""
    now = deployment.now()

    def wait(entry: Entry) -> Entry:
        entry = rules.overdue(entry) if rules.is_overdue(entry, now) else entry
        if ask_again:
            return entry.but(due_at=rules.next_try(entry, now))
        return rules.unasked(entry)

    return record(deployment, seen, wait)


def _not_found(
    deployment: CallServices, effect: Effect, seen: Entry, asked_at: float, message: str
) -> Entry:
    now = deployment.now()

    def conclude(entry: Entry) -> Entry:
        # Once the downstream has forgotten the key, "not found" proves nothing. Leave the entry to
        # an operator.
        if not (entry.acceptance or rules.key_is_remembered(entry, effect, now)):
            return entry.but(due_at=None)
        if not rules.is_quiet(entry, asked_at):
            return entry.but(due_at=entry.quiet_at)
        return rules.failed(entry, now, "lookup", "not_performed", message)

    return record(deployment, seen, conclude)


def _schedule(deployment: CallServices, entry: Entry, due_at: float | None) -> Entry:
    return record(deployment, entry, lambda e: e.but(due_at=due_at))


@retry_lost_races
def _claim_retry(
    deployment: CallServices, seen: Entry, effect: Effect, lease_until: float
) -> Entry | None:
    tenant = seen.effect.tenant
    blanks = [agent_pause(tenant, agent) for agent in (*seen.above, seen.agent)]
    blanks.append(tool_pause(tenant, seen.tool))
    found = deployment.store.read([seen.key(), *pause_keys(blanks, seen.call_id)])
    entry = found.latest(seen)
    unpaused = unless_paused(deployment.store, found, blanks, seen.call_id)
    if rules.moved_past(entry, seen) or unpaused is None:
        return None
    retry = rules.retried(entry, effect, lease_until)
    event = retry.event("effect.retried", deployment.now())
    deployment.commit([retry, event, *unpaused])
    return retry
