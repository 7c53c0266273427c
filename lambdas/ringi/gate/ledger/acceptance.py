"""Record that a downstream has accepted an effect, and will finish it later."""

from ringi.core.storage.store import Change, retry_lost_races
from ringi.definitions.tools.later import Accepted
from ringi.definitions.tools.tool import Effect
from ringi.gate.ledger import rules
from ringi.gate.ledger.claim_names import EarlySettlement, claim_name
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.outside_settlements import as_stated, contradicted
from ringi.gate.ledger.transitions import note_late_result, transition
from ringi.gate.services import CallServices


@retry_lost_races
def accept(deployment: CallServices, effect: Effect, seen: Entry, answer: Accepted) -> Entry:
    """Store the reference, and apply any settlement that arrived before the tool returned."""
    name = claim_name(seen.effect.tenant, seen.effect.operation, "reference", answer.reference)
    blank = EarlySettlement(name=name.name)
    found = deployment.store.read([seen.key(), name.key(), blank.key()])
    entry, early, now = found.latest(seen), found.latest(blank), deployment.now()
    if entry.fence != seen.fence or entry.state == "failed":
        note_late_result(deployment, seen, entry)
        return entry
    if entry.acceptance:
        return entry
    accepted = rules.accepted(entry, effect, now, answer)
    if entry.state == "done":
        accepted = entry.but(acceptance=accepted.acceptance)
    statements = [entry.early_failure]
    # One that was sent before this claim began must be about something else.
    if early.tool == entry.tool and early.statement and early.statement.at >= entry.claimed_at:
        statements += [early.statement, early.contradicting]

    changes: list[Change] = transition(entry, accepted, now)
    latest = accepted
    for statement in filter(None, statements):
        if not latest.settled:
            changed = as_stated(latest, statement, now)
        elif statement.agrees_with(latest.state == "done", latest.result) or (
            latest.contradiction != entry.contradiction
        ):
            continue
        else:
            changed = contradicted(latest, statement, entry.claim)
        changes += transition(latest, changed, now, statement.by)
        latest = changed
    deployment.commit(
        [
            latest,
            *(change for change in changes if not isinstance(change, Entry)),
            found.latest(name).naming(entry),
            blank.but(revision=early.revision, closed=True),
        ]
    )
    return latest
