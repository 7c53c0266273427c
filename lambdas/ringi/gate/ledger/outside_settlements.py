"""Settle an effect on the word of a machine, such as the function behind a vendor's webhook."""

from dataclasses import dataclass

from ringi.core.errors import Conflicting, NotFound
from ringi.core.storage.store import LostRace, retry_lost_races
from ringi.definitions.tools.later import Failed
from ringi.gate.ledger import rules
from ringi.gate.ledger.claim_names import Claim, ClaimName, EarlySettlement, NameKind
from ringi.gate.ledger.entry import Entry, entry_key
from ringi.gate.ledger.statements import Contradiction, Statement
from ringi.gate.ledger.transitions import transition
from ringi.gate.services import CallServices
from ringi.wire.settlements import SettlementOutcome


@dataclass(frozen=True)
class Taken:
    outcome: SettlementOutcome
    # None while no claim has the reference.
    entry: Entry | None = None


def as_stated(entry: Entry, statement: Statement, now: float) -> Entry:
    if statement.happened:
        changed = rules.done(entry, now, "service", statement.result)
    else:
        message = statement.message or Failed().message
        changed = rules.failed(entry, now, "service", "not_performed", message)
    return changed.but(settled_by_user=statement.by.user)


def contradicted(entry: Entry, statement: Statement, claim: int) -> Entry:
    if entry.is_erased:
        statement = statement.but(result=None, message=None)
    known = entry.contradiction
    said = known.statement if known and known.claim == claim else None
    if said and statement.agrees_with(said.happened, said.result):
        return entry
    return entry.but(contradiction=Contradiction(statement=statement, claim=claim))


@retry_lost_races
def take_settlement(
    deployment: CallServices, tool: str, kind: NameKind, name: ClaimName, statement: Statement
) -> Taken:
    blank = EarlySettlement(name=name.name)
    found = deployment.store.read([name.key(), blank.key()])
    name = found.latest(name)
    if not name.claim and kind == "reference":
        return _keep_for_its_claim(deployment, tool, found.latest(blank), statement)
    if not name.claim or name.claim.tool != tool:
        raise NotFound(f"effect of {tool} with this {kind.replace('_', ' ')}")
    if name.shared:
        detail = "Several attempts were given this reference. Name one by its idempotency key."
        raise Conflicting("ambiguous_reference", detail)
    return _apply(deployment, name.claim, statement)


def _keep_for_its_claim(
    deployment: CallServices, tool: str, early: EarlySettlement, statement: Statement
) -> Taken:
    if early.closed:
        raise LostRace("The tool returned this reference between the two reads")
    if not (first := early.statement):
        deployment.commit([early.but(tool=tool, statement=statement)])
    elif not statement.agrees_with(first.happened, first.result):
        if not early.contradicting:
            deployment.commit([early.but(contradicting=statement)])
        raise _refusal()
    return Taken("kept")


def _apply(deployment: CallServices, claim: Claim, statement: Statement) -> Taken:
    if not (entry := deployment.store.get(entry_key(claim.effect))):
        raise NotFound("effect")
    now = deployment.now()
    # A key passes to a later claim only after a certain failure.
    has_failed = entry.claim > claim.number or entry.state == "failed" or entry.early_failure
    if has_failed or entry.state == "done":
        if statement.agrees_with(not has_failed, entry.result):
            return Taken(
                "repeated" if entry.settled or entry.claim > claim.number else "kept", entry
            )
        if (changed := contradicted(entry, statement, claim.number)) != entry:
            deployment.commit(transition(entry, changed, now, statement.by))
        raise _refusal()
    if statement.happened or entry.acceptance or rules.is_quiet(entry, now):
        changed = as_stated(entry, statement, now)
        deployment.commit(transition(entry, changed, now, statement.by))
        return Taken("settled", changed)
    # The tool may still be sending requests, so its key cannot be freed yet.
    due_at = entry.due_at if entry.state == "pending" else entry.quiet_at
    deployment.commit([changed := entry.but(early_failure=statement, due_at=due_at)])
    return Taken("kept", changed)


def _refusal() -> Conflicting:
    detail = "This contradicts what is already known of the effect. It is kept for the operators."
    return Conflicting("contradicted", detail)
