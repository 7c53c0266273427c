"""Controls: with any one of these guards taken out, some schedule has to break a promise."""

from dataclasses import replace
from unittest import mock

from ringi.definitions.catalog import Catalog
from ringi.gate.calls.results import NO_ANSWER
from ringi.gate.grants import judge
from ringi.gate.ledger import rules
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.outside_settlements import Taken, as_stated
from ringi.gate.ledger.transitions import record, transition
from tests.simulation.agents import AGENTS

_PROGRESS, _PROCEDURES = "ringi.gate.approvals.progress", "ringi.gate.procedures"


def _give_up(deployment, seen, **_):
    """A lookup that finds no outcome frees the key of an accepted effect."""
    now = deployment.now()
    return record(deployment, seen, lambda e: rules.failed(e, now, "lookup", "not_performed", ""))


def _believe(deployment, claim, statement):
    """A settlement applies to whichever claim holds the key now."""
    entry, now = deployment.store.get(entry_key(claim.effect)), deployment.now()
    if not entry.settled:
        deployment.commit(transition(entry, as_stated(entry, statement, now), now))
    return Taken("settled", entry)


GUARDS = {
    "fence": ("ringi.gate.ledger.rules.moved_past", lambda entry, seen: entry.settled),
    "quiet-time": ("ringi.gate.ledger.rules.is_quiet", lambda entry, now: entry.state != "pending"),
    "key-memory": ("ringi.gate.ledger.rules.key_is_remembered", lambda *_: True),
    "decision-digest": ("ringi.gate.approvals.votes.is_current", lambda *_: True),
    "grant-digest": ("ringi.gate.worker.claims.is_what_was_granted", lambda *_: True),
    "live-run": ("ringi.gate.worker.admission.CallSnapshot.live", True),
    "attaching": ("ringi.loop.toolbox_calls.start.intent_of", lambda *_: None),
    "wake": ("ringi.operations.reconciler.wake", lambda *_: None),
    "last-wake": ("ringi.operations.reconciler.wake", lambda *_: None),
    "counted-once": (f"{_PROGRESS}.Vote.names", property(lambda _: set())),
    "not-the-requester": (f"{_PROGRESS}.Progress.is_independent", lambda *_: True),
    "later-stages": (f"{_PROGRESS}.Progress._later_stages", ()),
    "escalation-time": (f"{_PROGRESS}.Deciders.has_escalated", lambda *_: True),
    "edit-keeps-stages": ("ringi.gate.decisions.combined", lambda needs: needs[-1]),
    "deputy-period": ("ringi.gate.deputies.Appointment.is_active", lambda *_: True),
    "stays-accepted": ("ringi.gate.ledger.settlement._not_yet", _give_up),
    "settled-claim": ("ringi.gate.ledger.outside_settlements._apply", _believe),
    "undo-is-done": ("ringi.gate.ledger.entry.Entry.is_undone", property(lambda e: bool(e.undo))),
    "again-review": ("ringi.gate.grants.replace", lambda given, **_: given),
    "halting": (f"{_PROCEDURES}.progress._Turn._halt", lambda turn, _: turn._record(NO_ANSWER)),
    "renewal": (f"{_PROCEDURES}.rules.needs_new_approval", lambda *_: False),
    "hand-over": ("ringi.gate.runs.procedures.ProcedureRecord.handed_over", lambda own, *_: [own]),
    "open-share": ("ringi.gate.run_endings._amounts_freed", lambda d, r, own, s: own.release()),
    "undoing": (f"{_PROCEDURES}.progress.needs_undoing", lambda _: False),
}


def _whatever_is_deployed(deployment, agent, tool, arguments, given):
    """A call that waited is judged by the release under which it was proposed."""
    first = replace(deployment, catalog=Catalog({agent: AGENTS["lookup"]}))
    return judge(first, agent, tool, arguments, given)


# For clocks, indexes, late commits, repeatable effects, delegation and redeploys. The first three
# are not in Ringi: each breaks something that Ringi assumes of a downstream or of DynamoDB.
FURTHER_GUARDS = {
    "skew-margin": ("tests.simulation.bank.Bank.margin", 0),
    "index-catches-up": ("tests.simulation.memory.MemoryStore.catches_up", False),
    "late-conditions": ("tests.simulation.memory.MemoryStore.checks_late_commits", False),
    "once-in-a-request": ("ringi.gate.ledger.rules._happened_during", lambda *_: False),
    "children-end-first": ("ringi.gate.runs.record.Run.open_below", ()),
    "actions-below": ("ringi.loop.conversation.history.actions_below", lambda _: []),
    "todays-definitions": ("ringi.gate.grants.judge", _whatever_is_deployed),
}
ALL_GUARDS = GUARDS | FURTHER_GUARDS


def without(guard):
    return mock.patch(*ALL_GUARDS[guard])
