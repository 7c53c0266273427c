"""Keep an approval's entries right. `Deployment.commit` does this for every approval it stores."""

from collections.abc import Sequence
from contextlib import suppress

from ringi.core.storage.records import Key
from ringi.core.storage.store import Change, Delete, LostRace, Store
from ringi.core.telemetry import log_error
from ringi.gate.approvals.record import Approval
from ringi.gate.inbox.audiences import group_audiences_of
from ringi.gate.inbox.entries import FIRST_ENTRY, LAST_ENTRY, InboxEntry, entries_of

# DynamoDB's limit for one transaction.
MAX_CHANGES = 100


def commit_with_entries(store: Store, changes: Sequence[Change]) -> None:
    """Commit the changes together with the entries of each approval among them.

    The entries of a long reply do not fit into one transaction. New ones are then stored first, and
    old ones deleted last. So a crash can leave an entry too many, which readers skip, and never
    leaves one too few.
    """
    if not (approvals := [change for change in changes if isinstance(change, Approval)]):
        store.commit(changes)
        return
    added: list[Change] = []
    of_pending: list[Change] = []
    of_closed: list[Change] = []
    note_group_audiences(store, approvals)
    for approval in approvals:
        missing, outdated = difference(store, approval)
        added += missing
        (of_pending if approval.status == "pending" else of_closed).extend(outdated)
    room = max(0, MAX_CHANGES - len(changes))
    commit_in_parts(store, added[room:])
    together = [*added, *of_pending, *of_closed][:room]
    store.commit([*changes, *together])
    # A pending approval may need an old entry again, so its entries are never deleted late. They
    # go with its next change.
    try:
        commit_in_parts(store, [each for each in of_closed if each not in together])
    except Exception as error:
        log_error("Outdated entries of the inbox could not be deleted", error)


def difference(store: Store, approval: Approval) -> tuple[list[InboxEntry], list[Delete]]:
    """The entries that the approval lacks, and the deletion of those that it should not have."""
    name = approval.key().partition
    stored = [e.key() for e in store.query(InboxEntry, name, start=FIRST_ENTRY, end=LAST_ENTRY)]
    wanted = {entry.key(): entry for entry in entries_of(approval)}
    missing = [entry for key, entry in wanted.items() if key not in stored]
    return missing, [Delete(key) for key in stored if key not in wanted]


def erase_entries_without_approval(store: Store, keys: Sequence[Key[Approval]]) -> None:
    """A run can end after a long reply's first entries are stored, and before its approvals are."""
    found = store.read(keys)
    for key in keys:
        if not found.get(key):
            name = key.partition
            entries = store.query(InboxEntry, name, start=FIRST_ENTRY, end=LAST_ENTRY)
            commit_in_parts(store, [Delete(entry.key()) for entry in entries])


def note_group_audiences(store: Store, approvals: Sequence[Approval]) -> None:
    """Each is stored on its own, so that no item is in the transactions of many runs."""
    wanted = {each.key(): each for one in approvals for each in group_audiences_of(one)}
    found = store.read(wanted)
    for key in sorted(wanted, key=lambda key: key.sort):
        if not found.get(key):
            with suppress(LostRace):
                store.commit([wanted[key]])


def commit_in_parts(store: Store, changes: Sequence[Change]) -> None:
    for first in range(0, len(changes), MAX_CHANGES):
        store.commit(changes[first : first + MAX_CHANGES])
