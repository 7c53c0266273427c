"""A seeded slice of the crash campaign, on its own deployed stack."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from benchmarks.campaign import conditions, planning, report
from benchmarks.campaign.bench import open_bench
from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Kind, Shape
from benchmarks.campaign.planning import LOOKUP, PLAIN
from benchmarks.campaign.running import Family, Runner
from benchmarks.campaign.schedules import CARELESS, CONTROLS, RINGI, Fault, Schedule

SEED = 1
PAID_UNHEARD = (planning.PAID_UNHEARD,)
JUDGED = (
    *(Family.SINGLE, Family.RACE, Family.MIX, Family.CHILD),
    *(Family.CARELESS, Family.TOOLBOX, Family.ROUTE, Family.PROCEDURE),
    *(Family.SKEW, Family.LAG, Family.LATE_WRITE, Family.REPEATABLE, Family.REDEPLOY),
)


def one_of_each_kind(schedules):
    random.Random(SEED).shuffle(schedules)
    return list({schedule.faults[0].kind: schedule for schedule in schedules}.values())


def quick(schedules):
    """A key takes half a minute to be forgotten, and so does a payment that is too late."""
    slow = (Kind.FORGETS_KEY, Kind.PAYS_TOO_LATE, Kind.EXPIRES, Kind.UNANSWERED)
    return [schedule for schedule in schedules if not schedule.has(*slow)]


def careless(paths):
    """Each careless schedule that must fail without its guard, with it. And the other clients."""
    guarded = {replace(schedule, without=None) for schedule in planning.must_fail(paths)}
    clients = (Shape.REQUESTS, Shape.URLLIB, Shape.AIOHTTP)
    return [
        *(schedule for schedule in planning.careless(paths) if schedule in guarded),
        *(Schedule(CARELESS[shape], PAID_UNHEARD) for shape in clients),
    ]


def through_a_toolbox(paths):
    """Each toolbox schedule that must fail without its guard, with it. And a request that dies."""
    guarded = (replace(schedule, without=None) for schedule in planning.must_fail(paths))
    return [
        *(schedule for schedule in guarded if schedule.subject.called_over),
        Schedule.parse("mcp die_before@mcp/StartExecution/1"),
    ]


@pytest.fixture(scope="module")
def results():
    with open_bench() as bench, ThreadPoolExecutor(14) as pool:
        runner = Runner(bench, pool, lambda result: None)
        paths = runner.discover()
        singles = [s for s in quick(planning.singles(paths)) if s.faults[0].point]
        plan = {
            Family.MIX: quick(planning.mix(seed, paths) for seed in range(SEED, SEED + 4)),
            Family.MUST_FAIL: quick([*conditions.must_fail(paths), *planning.must_fail(paths)]),
            Family.SINGLE: [
                *(Schedule(subject, PAID_UNHEARD) for subject in RINGI),
                *one_of_each_kind(singles),
            ],
            Family.RACE: [
                *random.Random(SEED).sample(quick(planning.races(paths)), 3),
                # Its execution is left waiting, until the reconciler wakes it.
                Schedule.parse("lookup withdrawn die_after@api:cancel/any/1"),
            ],
            Family.CHILD: random.Random(SEED).sample(quick(planning.in_a_child(paths)), 4),
            Family.CARELESS: careless(paths),
            Family.TOOLBOX: through_a_toolbox(paths),
            Family.ROUTE: [Schedule.parse("route edited")],
            Family.PROCEDURE: [
                Schedule.parse("procedure-undo die_after@tool:run/pay/3"),
                Schedule.parse("procedure-undo die_before@tool:run/pay/4"),
            ],
            # Each is a schedule that must fail, brought within its limit or given its guard.
            Family.SKEW: [Schedule.parse("lookup clock_behind pays_after_timeout@tool:run/pay/1")],
            Family.LATE_WRITE: [
                Schedule(LOOKUP, conditions.stale_doubt(paths)),
                Schedule(PLAIN, (Fault(Kind.WRITE_LANDS_LATE, planning.claim(paths[PLAIN])),)),
            ],
            Family.REPEATABLE: [Schedule.parse("repeatable model_asks_again")],
            Family.REDEPLOY: [Schedule.parse("plain redeploy_changes_preview@api:decision/any/1")],
            Family.CONTROL: [Schedule(subject, PAID_UNHEARD) for subject in CONTROLS],
        }
        started = [each for family in plan for each in runner.start(family, plan[family])]
        played = [future.result() for future in started]
        # Alone, since the indexes lag for every tenant.
        [lagging] = runner.start(Family.LAG, [Schedule.parse("lookup indexes_lag")])
        return [*played, lagging.result()]


def of(results, *families):
    chosen = [result for result in results if result.family in families]
    assert chosen
    return chosen


def test_no_schedule_breaks_a_promise_and_every_planned_fault_fires(results):
    played = of(results, *JUDGED)
    assert not "\n".join(result.explain() for result in played if result.problems)
    fired = {fault.kind for result in played for fault in result.played.trial.fired}
    assert fired >= {*terms.CRASHES, *terms.AWS_FAULTS, *terms.PROVIDER_FAULTS} - {Kind.FORGETS_KEY}


def test_a_payment_that_was_never_confirmed_is_settled_as_each_provider_allows(results):
    played = {result.schedule: result.played for result in of(results, Family.SINGLE)}
    lookup, keyed, plain = (played[Schedule(s, PAID_UNHEARD)].evidence.effects[0] for s in RINGI)
    assert (lookup["settled_by"], plain["settled_by"]) == ("lookup", "operator")
    # On a slow machine the provider may forget the key first.
    assert keyed["settled_by"] in ("retry", "operator")


def test_every_careless_tool_and_caller_ends_with_exactly_one_payment(results):
    played = [result.played for result in of(results, Family.CARELESS)]
    assert {each.schedule.subject.shape for each in played} == {None, *Shape}
    assert [str(each.schedule) for each in played if each.payments != 1] == []


def test_each_call_to_a_toolbox_ends_with_exactly_one_payment(results):
    assert [str(r.schedule) for r in of(results, Family.TOOLBOX) if r.played.payments != 1] == []


def test_a_call_whose_preview_a_redeploy_changed_is_denied_and_must_be_asked_for_again(results):
    [result] = of(results, Family.REDEPLOY)
    denied, *_ = result.played.evidence.runs[0]["calls"]
    assert (denied["error"], result.played.payments) == ("stale", 1)


@pytest.mark.parametrize("control", ["bare", "powertools"])
def test_a_control_pays_twice_when_the_provider_pays_and_then_errors(results, control):
    [result] = [r for r in of(results, Family.CONTROL) if r.schedule.subject.name == control]
    assert result.played.payments > 1


def test_the_campaign_notices_each_guard_that_is_removed(results):
    assert [str(r.schedule) for r in of(results, Family.MUST_FAIL) if r.problems] == []


def test_the_tables_count_what_was_played(results):
    count = len(of(results, *JUDGED))
    assert f"| **All** | {count} |" in report.markdown(results)
