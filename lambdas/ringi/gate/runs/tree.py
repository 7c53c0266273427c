"""A run and its delegated runs. A change to one also updates its ancestors' summary of it."""

from collections.abc import Iterable, Sequence

from ringi.core.storage.records import Key
from ringi.core.storage.store import Change, Store
from ringi.gate.runs.record import AnyRun, Run, run_key


def read_runs(store: Store, kind: type[AnyRun], tenant: str, ids: Iterable[str]) -> list[AnyRun]:
    keys = [Key(kind, run_key(tenant, run_id).partition) for run_id in ids]
    return store.existing(keys)


def read_ancestors(store: Store, run: AnyRun) -> list[AnyRun]:
    """The root first."""
    return read_runs(store, type(run), run.tenant, (ancestor.id for ancestor in run.ancestors))


def read_below(store: Store, run: AnyRun) -> list[AnyRun]:
    return read_runs(store, type(run), run.tenant, run.below)


def carried_up(store: Store, changes: Sequence[Change]) -> Sequence[Change]:
    """The changes, plus each ancestor whose summary of a changed run needs updating."""
    runs = {change.id: change for change in changes if isinstance(change, Run)}
    if not (children := [run for run in runs.values() if run.ancestors]):
        return changes
    absent = {ancestor.id for child in children for ancestor in child.ancestors} - set(runs)
    first = children[0]
    read = {run.id: run for run in read_runs(store, type(first), first.tenant, sorted(absent))}
    runs |= read
    for child in children:
        for ancestor in child.ancestors:
            if ancestor.id in runs:
                runs[ancestor.id] = _with_share_of(runs[ancestor.id], child)
    changed = (run for run in runs.values() if run != read.get(run.id))
    return [*changed, *(change for change in changes if not isinstance(change, Run))]


def _with_share_of(ancestor: Run, child: Run) -> Run:
    share = child.share(ancestor.below.get(child.id))
    run = ancestor.but(below={**ancestor.below, child.id: share})
    waits = run.all_approvals or any(each.held for each in run.below.values())
    return run if run.ended else run.but(status="waiting" if waits else "running")
