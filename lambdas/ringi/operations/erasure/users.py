"""Erase all of one user's data, except what the audit trail and deduplication need."""

import uuid
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel

from ringi.core.audit_events import event_of_no_run
from ringi.core.errors import Invalid
from ringi.core.identity import require_operator
from ringi.core.storage.items import is_large
from ringi.core.storage.pages import read_page
from ringi.core.storage.receipts import IN_FLIGHT_SECONDS
from ringi.core.storage.records import Listing, Record, position
from ringi.core.storage.store import Delete, retry_lost_races
from ringi.gate.approvals.record import Approval, approval_key, approvals_of
from ringi.gate.calls.copies import Copy, copies_of
from ringi.gate.calls.record import CallRef, call_key
from ringi.gate.deputies import erase_appointments
from ringi.gate.ledger.entry import Entry, effects_of, entry_key
from ringi.gate.run_endings import end_run
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import runs_of_user
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.messages import prompt_key
from ringi.loop.session import Session, session_of, unopened_sessions
from ringi.operations.erasure.calls import erase_strays
from ringi.operations.erasure.contents import empty
from ringi.operations.erasure.sessions import WORKING_SECONDS, erase_session
from ringi.operations.erasure.sweeps import LateResults, Sweep
from ringi.operations.slack.links import unlink
from ringi.operations.usage.counting import note_erasure
from ringi.operations.usage.stream import count_now_or_later
from ringi.wire.callers import Caller
from ringi.wire.statuses import ApprovalStatus

PAGE = 25


class Erasure(BaseModel):
    """What one request got through. With `next`, there is more."""

    runs: int = 0
    approvals: int = 0
    effects: int = 0
    # Their arguments are needed to settle them, so the reconciler erases each once it is settled.
    unsettled_effects: list[str] = []
    next: str | None = None


def erase_user(
    deployment: RunServices, by: Caller, user: str, reason: str, cursor: str | None
) -> Erasure:
    require_operator(by)
    now, erasure, erased = deployment.now(), Erasure(), set[str]()
    until = now + WORKING_SECONDS
    pages = _pages(deployment, Caller(tenant=by.tenant, user=user), cursor or "runs:")
    if not cursor:
        event = event_of_no_run(
            "operator.erased_user", by, now, f"user:{user}", uuid.uuid4().hex, reason=reason
        )
        deployment.commit([event])
        erase_appointments(deployment, by.tenant, user)
        unlink(deployment, by, user)
        note_erasure(deployment, by.tenant, user)
    # An effect that was claimed a moment ago may not be in the index yet.
    since = now - IN_FLIGHT_SECONDS
    for number, (erasure.next, records) in enumerate(pages):
        if number and deployment.now() >= until:
            break
        if not all(_erase(deployment, by, each, erasure, erased, until) for each in records):
            break
        _take_out_of_usage(deployment, by.tenant, records)
        unsettled = (each for each in records if isinstance(each, Entry) and not each.settled)
        since = min([since, *(entry.claimed_at for entry in unsettled)])
    else:
        if erase_copies(deployment, by, Caller(tenant=by.tenant, user=user), until):
            erasure.next = None
    if erasure.unsettled_effects or not erasure.next:
        finished_by = None if erasure.next else by
        job = LateResults(user=user, since=since, until=deployment.now(), by=finished_by)
        sweep = Sweep(tenant=by.tenant, subject=user, id=uuid.uuid4().hex, due_at=now, job=job)
        deployment.commit([sweep])
    return erasure


def erase_newest(
    deployment: RunServices, by: Caller, user: Caller, erased_at: float, until: float
) -> bool:
    """Erase what was too new for an index to list at the user's erasure. False if time ran out."""
    store, since = deployment.store, position(erased_at - IN_FLIGHT_SECONDS)

    def was_missed(record: Record) -> bool:
        match record:
            case AgentRun(created_at=created_at) if created_at <= erased_at:
                return store.get(prompt_key(record.session, record.turn)) is not None
            case Approval():
                return record.created_at <= erased_at and not record.erased
            case Session():
                return not record.turns
        return False

    # Unopened sessions have no time in their position. Effects have a sweep of their own.
    for part, after in (("runs", since), ("uploads", ""), ("approvals", since)):
        for _, records in _pages_of(deployment, *_parts(user)[part], after):
            for record in filter(was_missed, records):
                if deployment.now() >= until or not _erase(
                    deployment, by, record, Erasure(), set(), until
                ):
                    return False
            _take_out_of_usage(deployment, by.tenant, records)
    return True


def _take_out_of_usage(deployment: RunServices, tenant: str, records: list[Record]) -> None:
    """The tenant's totals keep what these runs used, but no longer under the user's name."""
    run_ids = [each.id for each in records if isinstance(each, AgentRun)]
    count_now_or_later(deployment, tenant, run_ids)


def _parts(user: Caller) -> dict[str, tuple[type[Any], list[Listing]]]:
    """Runs come first, so that they are cancelled before they can add approvals or effects."""
    return {
        "runs": (AgentRun, [runs_of_user(user)]),
        "uploads": (Session, [unopened_sessions(user.tenant, user.user)]),
        "approvals": (
            Approval,
            [approvals_of(user, each) for each in get_args(ApprovalStatus)],
        ),
        "effects": (Entry, [effects_of(user)]),
    }


def _pages(
    deployment: RunServices, user: Caller, cursor: str
) -> Iterator[tuple[str, list[Record]]]:
    """Each page, with the cursor that reads it again."""
    parts = _parts(user)
    first, _, place = cursor.partition(":")
    if first not in parts:
        raise Invalid("invalid_cursor", "The cursor is not one that an erasure returned as `next`.")
    for name in list(parts)[list(parts).index(first) :]:
        for after, records in _pages_of(deployment, *parts[name], place if name == first else ""):
            yield f"{name}:{after}", records


def _pages_of(
    deployment: RunServices, kind: type[Any], listings: list[Listing], start: str
) -> Iterator[tuple[str, list[Record]]]:
    after: str | None = start
    while after is not None:
        page = read_page(
            deployment.store, kind, listings, cursor=after, limit=PAGE, back=False, wanted=bool
        )
        yield after, page.records
        after = page.cursor


def erase_copies(deployment: RunServices, by: Caller, user: Caller, until: float) -> bool:
    """Erase what operators' undos hold of the user's erased effects. False if time ran out."""
    store = deployment.store
    for copy in list(store.query(Copy, copies_of(user))):
        original = store.get(entry_key(copy.original).abridged())
        if original and not original.is_erased:
            continue
        if copy.whole_run or not _take_out_the_original(deployment, copy.call):
            run = store.get(agent_run_key(user.tenant, copy.call.run_id))
            if run and not _erase(deployment, by, run, Erasure(), set(), until):
                return False
            empty(deployment, by, approval_key(user.tenant, copy.call.id))
        deployment.commit([Delete(copy.key())])
    return True


@retry_lost_races
def _take_out_the_original(deployment: RunServices, ref: CallRef) -> bool:
    """The call then no longer counts as the undo. False if it is too large to erase in part."""
    if (call := deployment.store.get(call_key(ref))) and call.undoing:
        rest = call.but(undoing=call.undoing.but(original=None))
        if is_large(rest):
            return False
        if rest != call:
            deployment.commit([rest])
    deployment.store.erase_bodies(call_key(ref))
    return True


def _erase(
    deployment: RunServices,
    by: Caller,
    record: Record,
    erasure: Erasure,
    erased_sessions: set[str],
    until: float,
) -> bool:
    """False if time ran out."""
    match record:
        case AgentRun() as run:
            if not run.ended:
                run = end_run(deployment, run.key(), "cancelled", "cancelled", by=by) or run
            session = session_of(run)
            if run.session not in erased_sessions and not erase_session(
                deployment, by, session, until
            ):
                return False
            erased_sessions.add(run.session)
            erase_strays(deployment, run)
            erasure.runs += 1
        case Session():
            return erase_session(deployment, by, record, until)
        case Approval():
            erasure.approvals += empty(deployment, by, record.key())
        case Entry() if record.settled:
            erasure.effects += empty(deployment, by, record.key())
        case Entry():
            erasure.unsettled_effects.append(str(record.effect))
    return True
