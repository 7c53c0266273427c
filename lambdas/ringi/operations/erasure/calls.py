"""Erase the calls of a run that has ended, while their tools may still be running."""

from collections.abc import Sequence

from ringi.core.storage.receipts import IN_FLIGHT_SECONDS
from ringi.core.storage.records import partition, tool_scope
from ringi.core.storage.store import Change, Delete, Store, retry_lost_races
from ringi.definitions.agents import all_tools
from ringi.gate.calls.progress import Progress
from ringi.gate.calls.proposal import Proposal, proposals_of
from ringi.gate.calls.record import CallRecord, CallRef
from ringi.gate.calls.reports import Report
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.events.text import erase_live_text

# Each takes two of a transaction's 100 changes.
CALLS_AT_A_TIME = 50


def may_still_write(run: AgentRun, now: float) -> bool:
    """Whether a function that saw the run live may still be running."""
    return run.ended_at is None or now < run.ended_at + IN_FLIGHT_SECONDS


def erase_calls(store: Store, refs: Sequence[CallRef], *, in_flight: bool) -> None:
    partitions = sorted({ref.partition for ref in refs})
    # Erase the calls first, so that a delivery which starts or retries after this has nothing to
    # run.
    for name in partitions:
        store.erase(CallRecord, name)
    if not in_flight:
        for name in partitions:
            store.erase(Report, name)
        return
    for first in range(0, len(refs), CALLS_AT_A_TIME):
        _blank_reports(store, refs[first : first + CALLS_AT_A_TIME])
    for name in partitions:
        store.erase_bodies_between(Report, name, "", "")


@retry_lost_races
def _blank_reports(store: Store, refs: Sequence[CallRef]) -> None:
    """Overwrite reports with blank ones.

    A tool that is still running could create a deleted report again. Against a blank one, its
    conditional write fails.
    """
    found = store.read(Report(ref=ref).key().abridged() for ref in refs)
    changes: list[Change] = []
    for ref in refs:
        revision = found.latest(Report(ref=ref)).revision
        changes += [Report(ref=ref, revision=revision), Delete(Progress(ref=ref).key())]
    store.commit(changes)


def erase_strays(deployment: CallServices, run: AgentRun) -> None:
    """Erase data that was written while an earlier erasure ran.

    The run's messages are gone by then, so this finds the data from the run's record alone.
    """
    store, in_flight = deployment.store, may_still_write(run, deployment.now())
    store.erase_uploads(run.tenant, run.id, final=not in_flight)
    # An erasure under release 0.1.0 removes the messages, and knows nothing of proposals.
    if run.calls:
        store.erase(Proposal, proposals_of(run.tenant, run.id))
    if run.status != "cancelled":
        return
    erase_live_text(store, run.tenant, run.id)
    # Release 0.1.0 stored no receipts and left no blank reports.
    agent = deployment.catalog.agents.get(run.agent)
    for tool in dict.fromkeys([*agent.tools, *all_tools([agent])]) if agent and run.calls else ():
        name = partition(run.tenant, tool_scope(tool.name), run.id)
        store.erase(CallRecord, name)
        if in_flight:
            store.erase_bodies_between(Report, name, "", "")
        else:
            store.erase(Report, name)
