"""Record that a downstream has accepted an effect, and will finish it later."""

from ringi.core.storage.store import retry_lost_races
from ringi.definitions.tools.later import Accepted
from ringi.definitions.tools.tool import Effect
from ringi.gate.ledger import rules
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.transitions import record
from ringi.gate.services import CallServices


@retry_lost_races
def accept(deployment: CallServices, effect: Effect, seen: Entry, accepted: Accepted) -> Entry:
    now = deployment.now()
    return record(deployment, seen, lambda entry: rules.accepted(entry, effect, now, accepted))
