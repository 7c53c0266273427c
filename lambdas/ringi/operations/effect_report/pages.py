"""Read a period's effects a page at a time, oldest first, and check each one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from ringi.core.audit_events import Event
from ringi.core.errors import Invalid
from ringi.core.identity import require_operator
from ringi.core.services import Services
from ringi.core.storage.records import Key, position
from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.ledger.entry import EVERY_STATE, Entry, effects_in
from ringi.operations.audit.export import Exporter, Trail
from ringi.operations.audit.seals import SEAL_FORMAT, Page, Scope, time_of
from ringi.operations.audit.vault import Vault, seal_wiring
from ringi.operations.audit.verification.keys import PublicKey
from ringi.operations.audit.verification.report import Line, Report
from ringi.operations.audit.verification.trails import TrailCheck
from ringi.operations.effect_report.rows import CheckedTrail, reported
from ringi.operations.periods import Period
from ringi.wire.callers import Caller
from ringi.wire.effect_report import EffectReport, ReportedEffect

# A page ends at the first row that would take it past this, well below Lambda's 6 MB.
PAGE_BYTES = 1_500_000

Place = tuple[str, Key[Entry]]


def places_in(
    deployment: Services, caller: Caller, period: Period, cursor: str | None, limit: int
) -> list[Place]:
    """The period's effects after the cursor, from the ledger's index alone."""
    require_operator(caller)
    if cursor and not re.fullmatch(r"[0-9]{14}[0-9a-f]{16}", cursor):
        raise Invalid("invalid_cursor", "The cursor is not one that a report returned as `next`.")
    after, until = max(cursor or "", position(period.begins_at)), position(period.ends_at)
    if after >= until:
        return []
    shelves = [effects_in(caller.tenant, each) for each in EVERY_STATE]
    shelves.append(effects_in(caller.tenant, "questioned"))
    # An entry that moves meanwhile can be on two shelves, so ask for enough to fill the page.
    rows = deployment.store.listed(
        Entry, shelves, after=after, until=until, limit=2 * limit, back=False
    )
    return list(dict.fromkeys(rows))[:limit]


def report_page(
    deployment: Services, caller: Caller, period: Period, cursor: str | None, limit: int
) -> EffectReport:
    places = places_in(deployment, caller, period, cursor, limit + 1)
    rows = _checked(deployment, caller.tenant, period, places[:limit])
    items, size, taken = list[ReportedEffect](), 0, 0
    for _, key in places[:limit]:
        if row := rows.pop(key, None):
            size += len(row.model_dump_json().encode())
            if items and size > PAGE_BYTES:
                break
            items.append(row)
        taken += 1
    return EffectReport(
        since=period.first,
        until=period.last,
        time_zone=str(period.zone),
        items=items,
        next=places[taken - 1][0] if taken < len(places) else None,
    )


def _checked(
    deployment: Services, tenant: str, period: Period, places: Sequence[Place]
) -> dict[Key[Entry], ReportedEffect]:
    if not places:
        return {}
    vault = Vault(seal_wiring())
    key = PublicKey(vault.public_key())
    rows = dict(_rows(deployment, vault, key, tenant, period, places))
    # An effect that is settled between the reads of its entry and its trail only seems to differ.
    again = [place for place in places if place[1] in rows and rows[place[1]].check == "failed"]
    return rows | dict(_rows(deployment, vault, key, tenant, period, again))


def _rows(
    deployment: Services,
    vault: Vault,
    key: PublicKey,
    tenant: str,
    period: Period,
    places: Sequence[Place],
) -> Iterator[tuple[Key[Entry], ReportedEffect]]:
    store = deployment.store
    found = store.read(each.abridged() for _, each in places)
    entries = [entry for _, each in places if (entry := found.get(each))]
    approvals = _approvals(store, tenant, entries)
    run_ids = list({entry.run_id for entry in entries})
    stored = Exporter(store, vault, deployment.wiring).read(tenant, run_ids)
    trails = {
        name: _verified(deployment, key, tenant, stored.get(name) or Trail(name, False, [], []))
        for name in run_ids
    }
    for entry in entries:
        approval = approvals.get(entry.approval_id)
        yield entry.key(), reported(entry, trails[entry.run_id], approval, period.zone)


def _approvals(
    store: Store, tenant: str, entries: Sequence[Entry]
) -> dict[str | None, Approval | None]:
    """One that cannot be read counts as gone, which fails only its own rows."""
    keys = {e.approval_id: approval_key(tenant, e.approval_id) for e in entries if e.approval_id}
    try:
        found = store.read(keys.values())
    except ValidationError:
        if len(entries) == 1:
            return {}
        singly = (_approvals(store, tenant, [entry]) for entry in entries)
        return {name: approval for each in singly for name, approval in each.items()}
    return {name: found.get(key) for name, key in keys.items()}


def _verified(deployment: Services, key: PublicKey, tenant: str, trail: Trail) -> CheckedTrail:
    """Check a trail as `ringi audit verify` would check its export."""
    values = [line for _, part in trail.parts() for line in part]
    page = Page(
        format=SEAL_FORMAT,
        deployment=deployment.wiring.deployment_id,
        tenant=tenant,
        scope=Scope(trail=trail.id),
        exported_at=deployment.now(),
        cursor=None,
        next=None,
        trails={trail.id: trail.extent},
        continues=None,
        lines=len(values),
        digest="",
    )
    report = Report(key_sha256=key.fingerprint)
    lines = [Line(*each) for each in enumerate(values, 1)]
    TrailCheck(key, report, page, False, trail.id, len(lines) + 1).run(lines)
    unsound, events = {problem.event for problem in report.problems}, []
    for stored in trail.events:
        if stored.id not in unsound and time_of(stored.document):
            # A later release may have written a type of event that this one does not know.
            with suppress(ValidationError):
                events.append(Event.model_validate(stored.document))
    return CheckedTrail(report, events)
