"""Which runs have an effect in doubt.

That is read from the ledger and never stored on the run, because an effect can fall into doubt, and
be settled, long after its run has ended.
"""

from collections.abc import Callable, Sequence

from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.records import position
from ringi.core.storage.store import Store
from ringi.gate.ledger.entry import Entry, effects_in
from ringi.gate.runs.tree import read_runs
from ringi.loop.agent_run import AgentRun

# A page of runs is compared with at most this many effects in doubt.
MOST_DOUBTS = 500


def doubts_of(store: Store, runs: Sequence[AgentRun]) -> dict[str, list[str]]:
    """By run id: the keys in doubt of the run and of those below it. The runs share a tenant."""
    roots = {each: run.id for run in runs for each in (run.id, *run.below)}
    doubts: dict[str, list[str]] = {run.id: [] for run in runs}
    if not runs:
        return doubts
    # A run claims its keys after it begins. The margin is for clocks that differ.
    first = position(min(run.created_at for run in runs) - 1)
    listing = effects_in(runs[0].tenant, "in_doubt")
    rows = store.listed(Entry, [listing], after=first, limit=MOST_DOUBTS, back=False)
    keys = [key.abridged() for _, key in rows]
    for entry in store.existing(keys):
        if entry.state == "in_doubt" and entry.run_id in roots:
            doubts[roots[entry.run_id]].append(str(entry.effect))
    return doubts


def runs_in_doubt(
    store: Store,
    tenant: str,
    *,
    cursor: str | None,
    down_to: str,
    limit: int,
    wanted: Callable[[AgentRun], bool],
) -> Page[AgentRun]:
    """Top-level runs, with the one that claimed a key last first.

    A page can be short. A run with several effects in doubt can be on more than one page.
    """
    page = read_page(
        store,
        Entry,
        [effects_in(tenant, "in_doubt")],
        cursor=cursor,
        down_to=down_to,
        limit=limit,
        back=True,
        wanted=lambda entry: entry.state == "in_doubt",
    )
    own = read_runs(store, AgentRun, tenant, dict.fromkeys(each.run_id for each in page.records))
    roots = read_runs(store, AgentRun, tenant, dict.fromkeys(run.root_id for run in own))
    return Page(list(filter(wanted, roots)), page.cursor)
