"""A slice of the schedules. `make simulate` runs many more."""

import pytest

from tests.simulation.delegation import DelegationSchedule
from tests.simulation.guards import without
from tests.simulation.playing import run_schedules
from tests.simulation.redeploys import RedeploySchedule
from tests.simulation.routes.schedules import RouteSchedule
from tests.simulation.schedules import Schedule, WithAToolbox
from tests.simulation.work.schedules import EffectSchedule, ProcedureSchedule

DEEP_STATES = [
    "a commit lost a race",
    "approval: edited",
    "approval: expired",
    "approval: rejected",
    "approval: withdrawn",
    "claim: again, after a failure",
    "effect: done by lookup",
    "effect: done by operator",
    "effect: done by retry",
    "effect: failed by lookup",
    "effect: failed by operator",
    "effect: in_doubt by lease_expired",
    "index: missed a record",
    "index: showed an old state",
    "late commit: applied, and its sender had died",
    "late commit: applied, and its sender had timed out",
    "late commit: refused by its conditions",
    "late payment: its sender had died",
    "payment: with two approvers",
    "repeatable: done again, at a new version",
    "run: cancelled",
    "run: not_started",
    "skew: a function's clock was wrong",
    "the bank recognised a retry",
    "told: conflict",
    "told: in_doubt",
    "told: replayed",
]


def test_no_schedule_breaks_a_promise_and_they_reach_the_deep_states():
    tally = run_schedules(Schedule, range(300))
    assert [state for state in DEEP_STATES if not tally[state]] == []


def test_calls_to_a_toolbox_break_no_promise():
    tally = run_schedules(WithAToolbox, range(40))
    assert tally["toolbox: attached"] and tally["toolbox: a new run"]


STATES_OF_EACH_WORLD = {
    DelegationSchedule: [
        "child run: cancelled",
        "child run: its parent heard of its payment",
        "child run: paid at depth 2",
    ],
    RedeploySchedule: [
        "redeploy: denied as definition_changed",
        "redeploy: denied as tool_not_allowed",
        "redeploy: while a function runs",
        "redeploy: while an effect is not settled",
    ],
    RouteSchedule: [
        "approval: edited",
        "approval: expired",
        "approval: sent_back",
        "batch: a decision was accepted",
        "decision refused: already_counted",
        "payment: after three stages",
        "route: a deputy voted",
        "route: decided after escalation",
    ],
    EffectSchedule: [
        "again: a further effect",
        "settlement: before the tool returned",
        "settlement: contradicted",
        "settlement: repeated",
        "undo: the next version was used",
    ],
    ProcedureSchedule: [
        "procedure: all done",
        "procedure: all undone",
        "procedure: halted on a step",
        "procedure: halted on an undo",
        "procedure: left to an operator, interrupted",
        "procedure: left to an operator, not_undone",
    ],
}


@pytest.mark.parametrize("kind", STATES_OF_EACH_WORLD)
def test_the_other_worlds_break_no_promise(kind):
    tally = run_schedules(kind, range(80))
    assert [state for state in STATES_OF_EACH_WORLD[kind] if not tally[state]] == []


@pytest.mark.parametrize(
    ("guard", "broken"),
    [("grant-digest", "without a matching approval"), ("live-run", "after it had ended")],
)
def test_the_schedules_notice_a_missing_guard(guard, broken):
    with without(guard), pytest.raises(AssertionError, match=broken):
        run_schedules(Schedule, range(2000))
