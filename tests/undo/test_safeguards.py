"""Crashes, forged entries, erasure, deployments and bad definitions."""

import itertools
import json
from dataclasses import replace
from datetime import timedelta
from unittest import mock

import pytest

from ringi import Agent, DefinitionError, Effect, Policy, anyone, tool
from ringi.core.errors import NotYet
from ringi.definitions.catalog import Catalog
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.undos import repair_undo
from ringi.operations import effects
from ringi.operations.erasure.users import erase_user
from ringi.testing import Refused
from ringi.testing.driver import TaskFailed
from ringi.testing.engine import Crash
from tests.undo.office import AGAIN, ALICE, OPERATOR, Office, charge_back, outcome, refund

KEY = "tenant-a:ORD-1:refund-v1"
GATED = {"unattended": ["refund"], "approval_required": ["charge_back"]}


def stored(desk, key=KEY):
    return desk._store.get(entry_key(EffectKey.parse(key)))


def redeploy(desk, *agents):
    catalog = Catalog.of(agents, desk._options)
    desk._deployment = desk._engine.deployment = replace(desk._deployment, catalog=catalog)


def wait_for_the_reconciler(desk):
    for _ in range(3):
        desk.advance(timedelta(minutes=5))


@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
def test_a_crash_at_any_commit_leaves_the_mark_true(sandbox, landed):
    office = Office()
    desk = sandbox(office.agent)
    commit, take_step = desk._store.commit, desk._engine._take_step

    def step(task, retried):
        try:
            return take_step(task, retried)
        except Crash:
            raise TaskFailed("Runtime.ExitError") from None

    desk._engine._take_step = step
    for point in itertools.count(1):
        order, commits = f"ORD-{point}", itertools.count(1)
        key = refund(desk, order=order).calls[0].key

        def crashing(changes, commits=commits, point=point):
            # The first commit is the request's own.
            is_the_point = next(commits) == point + 1
            if landed or not is_the_point:
                commit(changes)
            if is_the_point:
                raise Crash

        with mock.patch.object(desk._store, "commit", crashing):
            desk.undo(key)
        wait_for_the_reconciler(desk)
        undos = office.log.count(("charge_back", order, 10_000))
        assert (undos, stored(desk, key).is_being_undone) in ((0, False), (1, False))
        assert outcome(refund(desk, order=order)) == ("created" if undos else "replayed")
        if next(commits) <= point + 1:
            break
    assert point > 8


def test_a_cancelled_undo_takes_its_mark_away(sandbox):
    desk = sandbox((office := Office()).agent)
    refund(desk)

    def cancel_once_granted(request):
        if request.phase == "run":
            run = mock.Mock(id=request.call.run_id, caller=ALICE)
            desk.cancel(run)
            raise NotYet("Cancelled")
        return mock.MagicMock()

    with mock.patch.object(desk._engine, "around_delivery", cancel_once_granted):
        assert desk.undo(KEY).status == "cancelled"
    assert stored(desk).is_being_undone
    wait_for_the_reconciler(desk)
    assert (outcome(refund(desk)), office.count("charge_back")) == ("replayed", 0)


def test_an_operators_settlement_marks_the_original_at_once(sandbox):
    desk = sandbox((office := Office(lookup=False)).agent)
    refund(desk)
    office.trouble = ["crash after"]
    undo = desk.undo(KEY).calls[0]
    assert (undo.outcome, outcome(refund(desk))) == ("in_doubt", "conflict")
    found = {"happened": True, "result": "charged", "reason": "Seen.", "fence": None}
    effects.resolve(desk._deployment, OPERATOR, undo.key, **found)
    assert outcome(refund(desk)) == "created"
    assert stored(desk, undo.key).due_at is None


def test_an_entry_that_the_reversing_tool_forges_reopens_nothing(sandbox):
    desk = sandbox(Office().agent)
    refund(desk)
    real = stored(desk, desk.undo(refund(desk, order="ORD-2").calls[0].key).calls[0].key)
    forged = real.but(revision=0, effect=real.effect.but(entity="ORD-1"), due_at=0)
    desk._store.commit([forged])
    repair_undo(desk._deployment, forged)
    assert outcome(refund(desk)) == "replayed"


@pytest.mark.parametrize("fate", ["waits", "rejected", "done", "in doubt"])
def test_erasing_a_user_erases_an_operators_undo_of_their_effect(sandbox, fate):
    desk = sandbox((office := Office(policy=GATED, lookup=False)).agent)
    refund(desk, 987_654, note="a private note")
    run = desk.undo(KEY, by=OPERATOR)
    office.trouble = ["crash after"] if fate == "in doubt" else []
    if fate != "waits":
        run = desk.reject(run) if fate == "rejected" else desk.approve(run)
    erased = erase_user(desk._deployment, OPERATOR, ALICE.user, "Asked.", None)
    for key in erased.unsettled_effects:
        found = {"happened": True, "result": "charged", "reason": "Seen.", "fence": None}
        effects.resolve(desk._deployment, OPERATOR, key, **found)
    assert bool(erased.unsettled_effects) == (fate == "in doubt")
    wait_for_the_reconciler(desk)

    everything = json.dumps(
        [list(rows.values()) for rows in desk._store._stored.values()], default=str
    )
    assert "tenant-a" in everything
    assert ":987654" not in everything
    assert "a private note" not in everything
    with pytest.raises(Refused, match="erased"):
        desk.undo(KEY, by=OPERATOR)
    was_undone = fate in ("done", "in doubt")
    assert office.count("charge_back") == was_undone
    assert stored(desk).is_undone == was_undone
    if was_undone:
        assert outcome(charge_back(desk, 987_654)) == "conflict"


def test_an_undo_that_a_deployment_has_removed_does_not_run(sandbox):
    desk = sandbox((office := Office(policy=GATED)).agent)
    refund(desk)
    waiting = desk.undo(KEY)
    redeploy(desk, (without := Office(policy=GATED, undo=None)).agent)
    assert outcome(desk.approve(waiting)) == "definition_changed"
    assert office.count("charge_back") + without.count("charge_back") == 0


def test_an_undo_that_has_started_is_marked_after_a_deployment_removes_it(sandbox):
    desk = sandbox((office := Office(lookup=False, accepts=True)).agent)
    refund(desk)
    office.trouble = ["accept"]
    desk.undo(KEY)
    redeploy(desk, Office(lookup=False, accepts=True, undo=None).agent)
    desk.settle("CB-1", happened=True, result="charged")
    wait_for_the_reconciler(desk)
    assert outcome(refund(desk)) == "created"


def test_an_effect_from_before_the_declaration_can_be_undone_or_followed(sandbox):
    desk = sandbox(Office(undo=None).agent)
    refund(desk)
    redeploy(desk, Office(again=AGAIN).agent)
    assert outcome(desk.approve(refund(desk, 1))) == outcome(desk.undo(KEY)) == "created"


def test_taking_again_away_leaves_the_entity_closed(sandbox):
    desk = sandbox(Office(again=AGAIN).agent)
    refund(desk)
    desk.approve(refund(desk, 1))
    waiting = refund(desk, 2)
    redeploy(desk, (once := Office()).agent)
    assert outcome(desk.approve(waiting)) == "stale"
    assert (outcome(refund(desk, 3)), once.log) == ("conflict", [])


def test_an_operator_opens_the_version_after_the_last_further_effect(sandbox):
    desk = sandbox(Office(again=AGAIN).agent)
    refund(desk)
    second = desk.approve(refund(desk, 1)).calls[0].key
    with pytest.raises(Refused, match="not_latest"):
        effects.open_next_version(desk._deployment, OPERATOR, KEY, "More.")
    effects.open_next_version(desk._deployment, OPERATOR, second, "More.")
    assert refund(desk, 2).calls[0].key == "tenant-a:ORD-1:refund-v3"


def test_an_undo_bars_a_rollback_to_a_release_that_cannot_see_its_key(sandbox):
    desk = sandbox(Office(again=AGAIN).agent)
    refund(desk)
    desk.approve(refund(desk, 1))
    assert desk._store.latest(KnownOperations()).format() == 1
    desk.undo(KEY)
    assert desk._store.latest(KnownOperations()).format() == 2


def test_the_key_of_an_undo_of_the_longest_key_can_be_typed():
    key = EffectKey(tenant="t", entity="e:" * 136, operation="o" * 64, version="v.\n" * 48)
    undo = key.undo_key("back")
    assert (EffectKey.parse(undo.id), undo.undone_key, key.undone_key) == (undo, key, None)


@tool(effect=Effect(operation="back", entity="payment"))
def needs_a_payment(payment: str) -> str:
    """Reverse a payment."""
    return payment


@tool(read_only=True)
def only_reads(order: str) -> str:
    """Read."""
    return order


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"undo": "charge_back"}, "the decorated function itself"),
        ({"undo": only_reads}, "Give it an Effect"),
        ({"undo": needs_a_payment}, "It needs 'payment'"),
        ({"again": True}, "Review"),
        ({"again": AGAIN, "repeatable": True}, "Leave out again"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(options, cause):
    with pytest.raises(DefinitionError, match=cause):
        Office(**options)


def test_a_tool_with_again_cannot_have_its_own_follows():
    def pay(order: str, follows: str) -> str:
        """Pay."""
        return order

    with pytest.raises(DefinitionError, match="Rename the argument follows"):
        tool(effect=Effect(operation="pay", entity="order", again=AGAIN), check=anyone)(pay)


def test_an_unattended_undo_needs_a_check():
    @tool(effect=Effect(operation="pay", entity="payment", undo=needs_a_payment))
    def pay(payment: str) -> str:
        """Pay."""
        return payment

    policy = Policy(approval_required=["pay"], unattended=["needs_a_payment"])
    with pytest.raises(DefinitionError, match="has no check"):
        Agent(name="a", instructions="Pay.", tools=[pay], policy=policy)
