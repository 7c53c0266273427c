"""Seal audit events from the table's stream.

The stream gives each event as it was first written, and sealing from it delays no run.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ringi.core import telemetry
from ringi.core.errors import TryAgain
from ringi.core.storage.store import LostRace, retry_lost_races
from ringi.operations.audit.seals import SEAL_FORMAT, Seal, chain
from ringi.operations.audit.stored_events import StoredEvent, read_stored, stored_event, trail_of
from ringi.operations.audit.vault import THREADS, StoredSeal, Vault
from ringi.wire.values import JsonObject

MAX_EVENTS_PER_SEAL = 500
# A repeated delivery is looked for only so far back. Sealing an event twice does no harm.
RECENT_SEALS = 8
FIRST_OF_A_RUN = "run/run.requested"


def seal_stream(vault: Vault, records: Sequence[JsonObject]) -> None:
    """Raises if any trail is left unsealed, so that Lambda delivers the batch again."""
    trails: dict[tuple[str, str], list[StoredEvent]] = defaultdict(list)
    for record in records:
        change = record["dynamodb"]
        trail = trail_of(change["Keys"])
        if trail and record["eventName"] == "INSERT":
            written_at = change["ApproximateCreationDateTime"]
            trails[trail].append(stored_event(change["NewImage"], written_at))
        elif not _is_expiry(record, time.time()):
            tenant, run_id = trail or (None, None)
            telemetry.measure(
                "An audit item was changed",
                {"AuditItemsChanged": 1},
                change=record["eventName"],
                tenant=tenant,
                run_id=run_id,
            )

    def attempt(trail: tuple[str, str]) -> bool:
        try:
            seal_events(vault, *trail, trails[trail])
        except Exception as error:
            telemetry.log_error("A trail could not be sealed", error, run_id=trail[1])
            return False
        return True

    with ThreadPoolExecutor(THREADS) as pool:
        failures = list(pool.map(attempt, trails)).count(False)
    telemetry.measure("A batch was handled", {"SealFailures": failures})
    if failures:
        raise TryAgain(f"{failures} trails could not be sealed")


def _is_expiry(record: JsonObject, now: float) -> bool:
    ttl = record["dynamodb"].get("OldImage", {}).get("ttl", {}).get("N")
    return record["eventName"] == "REMOVE" and ttl is not None and float(ttl) <= now


def seal_from_table(vault: Vault, table: str, tenant: str, trail: str) -> int:
    """For events that left the stream unsealed, after an outage of over a day."""
    sealed = _sealed_ids(vault.read(vault.slots(tenant, trail)))
    events = [e for e in read_stored(table, tenant, trail, time.time()) if e.id not in sealed]
    for first in range(0, len(events), MAX_EVENTS_PER_SEAL):
        seal_events(vault, tenant, trail, events[first : first + MAX_EVENTS_PER_SEAL])
    return len(events)


def seal_events(vault: Vault, tenant: str, trail: str, events: Sequence[StoredEvent]) -> None:
    # A run's first event nearly always finds no seal, so don't pay to list them. If there is one,
    # S3 refuses to replace it. If someone has hidden it, the verifier reports two first seals.
    if any(event.id == FIRST_OF_A_RUN for event in events):
        with suppress(LostRace):
            return _seal_after(vault, tenant, trail, events, [])
    return _seal_after_the_latest(vault, tenant, trail, events)


@retry_lost_races
def _seal_after_the_latest(
    vault: Vault, tenant: str, trail: str, events: Sequence[StoredEvent]
) -> None:
    recent = vault.read(vault.slots(tenant, trail)[-RECENT_SEALS:])
    _seal_after(vault, tenant, trail, events, recent)


def _seal_after(
    vault: Vault,
    tenant: str,
    trail: str,
    events: Sequence[StoredEvent],
    recent: Sequence[StoredSeal],
) -> None:
    sealed, fresh = _sealed_ids(recent), []
    for event in events:
        if event.id not in sealed:
            sealed.add(event.id)
            fresh.append(event)
    if not fresh:
        return
    fresh.sort(key=lambda event: event.at)
    # Before the seal, so that a crash between the two cannot leave a seal that nothing lists.
    if not recent:
        vault.note_beginning(tenant, trail, fresh[0].at or time.time())
    number = recent[-1].number if recent else 0
    last = next((kept.seal for kept in recent if kept.number == number), None)
    previous, links = last.head if last else "", tuple(event.link() for event in fresh)
    vault.add(
        Seal(
            format=SEAL_FORMAT,
            deployment=vault.wiring.deployment_id,
            tenant=tenant,
            trail=trail,
            number=number + 1,
            sealed_at=time.time(),
            previous=previous,
            events=links,
            head=chain(previous, links),
        )
    )
    telemetry.measure("audit.sealed", {"EventsSealed": len(links)}, tenant=tenant, run_id=trail)


def _sealed_ids(seals: Sequence[StoredSeal]) -> set[str]:
    return {link.id for kept in seals if kept.seal for link in kept.seal.events}
