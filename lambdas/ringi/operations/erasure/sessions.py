"""Erase a session's messages, attachments, attributes, calls and live text."""

from itertools import groupby

from ringi.core.audit_events import event_of_no_run
from ringi.core.storage.store import Change, Delete, retry_lost_races
from ringi.core.values import digest
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.proposal import Proposal, proposals_of
from ringi.gate.inbox.index import erase_entries_without_approval
from ringi.gate.run_endings import end_run
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.tree import read_below
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.attachments import Content
from ringi.loop.conversation.attributes import SessionAttributes
from ringi.loop.conversation.messages import (
    Message,
    read_messages,
    read_proposals,
    refs_with_records,
    turn_range,
)
from ringi.loop.events.text import erase_live_text
from ringi.loop.memory.record import erase_of_run
from ringi.loop.requests.intents import intent_of
from ringi.loop.session import Session
from ringi.operations.erasure.calls import erase_calls, may_still_write
from ringi.operations.erasure.contents import empty
from ringi.operations.erasure.sweeps import (
    LateCalls,
    LateMessages,
    file_range,
    sweep_early,
    sweep_later,
)
from ringi.wire.callers import Caller

# API Gateway gives up after 29 seconds.
WORKING_SECONDS = 20


def erase_session(deployment: RunServices, by: Caller, session: Session, until: float) -> bool:
    """False if time ran out. Whatever stops it, doing it again finishes the job."""
    store, last = deployment.store, _hide_turns(deployment, by, session)
    for turn, messages in groupby(read_messages(store, session.name, 0, last), lambda m: m.turn):
        # Take the run's id from the last message. The first may be a recap that a later run wrote.
        *_, latest = messages
        _erase_turn(deployment, by, session, turn, latest.run_id)
        if deployment.now() >= until:
            return False
    _erase_the_rest(deployment, session, last)
    sweep_early(store, session.tenant, session.name)
    sweep_later(deployment, session, LateMessages(session=session.name, last_turn=last))
    return True


def _erase_the_rest(deployment: RunServices, session: Session, last: int) -> None:
    for kind, (start, end) in (
        (Message, turn_range(0, last)),
        (Content, file_range(session.name, last)),
    ):
        deployment.store.erase(kind, session.name, start=start, end=end)


@retry_lost_races
def _hide_turns(deployment: RunServices, by: Caller, seen: Session) -> int:
    """Hide all turns so far from any new turn. Returns the number of the last hidden turn."""
    session = deployment.store.latest(seen)
    # A request may have uploaded the next turn's attachments and not yet committed. Skip that
    # turn's number, so that they can be erased without touching a later turn.
    last = session.turns + 1 if session.is_root else session.turns
    changes: list[Change] = [
        session.but(turns=last, erased_turns=last, first_turn=last + 1, latest_run=None),
        Delete(SessionAttributes(session=session.name).key()),
    ]
    if session.erased_turns < session.turns:
        # Audit only a digest, because the client chose the session id and it could hold personal
        # data.
        name = digest(session.name)[:32]
        subject = f"{name}/{session.turns}"
        now = deployment.now()
        changes.append(
            event_of_no_run(
                "session.erased", by, now, f"session:{name}", subject, user=session.user
            )
        )
    deployment.commit(changes)
    return last


def _erase_turn(deployment: RunServices, by: Caller, root: Session, turn: int, run_id: str) -> None:
    # Once the run has ended it stores no further message, so what is read next is all there is.
    run = end_run(deployment, agent_run_key(root.tenant, run_id), "cancelled", "cancelled", by=by)
    # The model step of any run in a tree may be renewing the records of all.
    in_flight = bool(run and may_still_write(run, deployment.now()))
    for child in read_below(deployment.store, run) if run else ():
        its = Session(tenant=root.tenant, user=root.user, agent=child.agent, id=child.session_id)
        last = _hide_turns(deployment, by, its)
        _erase_stray_entries(deployment, child)
        _erase_run(deployment, by, root, its.name, child.turn, child.id, in_flight=in_flight)
        _erase_the_rest(deployment, its, last)
        if in_flight:
            sweep_later(deployment, root, LateMessages(session=its.name, last_turn=last))
        if child.remembered:
            erase_of_run(deployment.store, child)
    if run and not run.has_model:
        _erase_intent(deployment, run)
    if run and run.remembered:
        erase_of_run(deployment.store, run)
    if run:
        _erase_stray_entries(deployment, run)
    _erase_run(deployment, by, root, root.name, turn, run_id, in_flight=in_flight)


def _erase_stray_entries(deployment: RunServices, run: AgentRun) -> None:
    if run.status != "succeeded":
        calls = read_proposals(deployment.store, run.session, run.turn)
        keys = [approval_key(run.tenant, call.ref.id) for call in calls]
        erase_entries_without_approval(deployment.store, keys)


def _erase_intent(deployment: RunServices, run: AgentRun) -> None:
    """Its key is a digest of the call's arguments, which could be found by guessing."""
    for call in read_proposals(deployment.store, run.session, run.turn):
        intent = intent_of(run.caller, run.agent, call)
        if intent and deployment.store.latest(intent).run_id == run.id:
            deployment.commit([Delete(intent.key())])


def _erase_run(
    deployment: RunServices,
    by: Caller,
    root: Session,
    session: str,
    turn: int,
    run_id: str,
    *,
    in_flight: bool,
) -> None:
    """Erase one run. Its messages go last, because a retry needs them to find everything else."""
    store = deployment.store
    proposals = read_proposals(store, session, turn)
    refs = refs_with_records(store, proposals)
    if in_flight:
        partitions = tuple(sorted({ref.partition for ref in refs}))
        sweep_later(deployment, root, LateCalls(run_id=run_id, partitions=partitions))
    for proposal in proposals:
        # Empty a plan's approval too. It restates the request, and no effect needs it as evidence.
        if proposal.is_plan:
            empty(deployment, by, approval_key(root.tenant, proposal.ref.id))
    if any(proposal.gated for proposal in proposals):
        store.erase(Proposal, proposals_of(root.tenant, run_id))
    # The calls of a procedure's steps are found through its own call, so that must go after them.
    own = [proposal.ref for proposal in proposals]
    for some in ([ref for ref in refs if ref not in own], own):
        erase_calls(store, some, in_flight=in_flight)
    store.erase_uploads(root.tenant, run_id, final=not in_flight)
    erase_live_text(store, root.tenant, run_id)
    start, end = turn_range(turn, turn)
    store.erase(Message, session, start=start, end=end)
