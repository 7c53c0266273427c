"""Plan the schedules in which the world around Ringi changes or drifts. Pure.

Each family here takes faults that the other families play under ideal conditions, and adds one of
these: clocks that differ, indexes that lag, a write that outlives its sender, an effect that may
be repeated, or a deployment.
"""

import itertools
from collections.abc import Sequence
from operator import attrgetter

from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Guard, Kind
from benchmarks.campaign.planning import (
    COMMON,
    DECISION,
    IN_PERSON,
    KEYED,
    LOOKUP,
    PAID_UNHEARD,
    PAY,
    PLAIN,
    UNDONE,
    Paths,
    claim,
    request,
    two_claims,
    writes,
)
from benchmarks.campaign.schedules import ANY_CALL, CHILD, REPEATABLE, RINGI, Fault, Point, Schedule

DIES_AFTER_PAYING = Fault(Kind.DIE_AFTER, PAY)
NOT_PAID = Fault(Kind.ERRORS, PAY)
# A payment that lands late is the one that a wrong clock could make Ringi give up on.
LATE_PAYMENTS = tuple(
    Fault(kind, PAY)
    for kind in (Kind.PAYS_AFTER_ERROR, Kind.PAYS_AFTER_DEATH, Kind.PAYS_AFTER_TIMEOUT)
)
# The run ends, and the function dies before it can wake the run's execution.
TORN_CANCELLATION = Fault(Kind.WITHDRAWN), Fault(Kind.DIE_AFTER, Point("api:cancel", ANY_CALL))


def _in_other_subjects(condition: Fault) -> list[Schedule]:
    """A death after paying, inside a child, behind a route, and in a procedure's second step."""
    return [
        Schedule(CHILD, (condition, DIES_AFTER_PAYING)),
        Schedule(IN_PERSON, (condition, DIES_AFTER_PAYING)),
        Schedule(UNDONE, (condition, Fault(Kind.DIE_AFTER, request(2)))),
    ]


def skews() -> list[Schedule]:
    """A slow clock shortens a lease in the others' eyes, so it meets all three providers."""
    slow, fast, scattered = map(Fault, terms.SKEWS)
    doubts = (*LATE_PAYMENTS, Fault(Kind.TIME_OUT_BEFORE, PAY), Fault(Kind.DELIVERED_TWICE, PAY))
    others = itertools.product((fast, scattered), doubts)
    return [
        *(Schedule(subject, (slow, doubt)) for subject in RINGI for doubt in doubts),
        *(Schedule(subject, faults) for subject, faults in zip(itertools.cycle(RINGI), others)),
        *(Schedule(LOOKUP, (skew, Fault(Kind.EXPIRES, DECISION))) for skew in (slow, fast)),
        *_in_other_subjects(scattered),
    ]


def lags(paths: Paths) -> list[Schedule]:
    """Each leaves work for the reconciler or an operator, who find it through an index."""
    lag, path = Fault(Kind.INDEXES_LAG), paths[LOOKUP]
    unsent = (point for point in path if point.call in terms.EXECUTION_CALLS)
    return [
        *(Schedule(s, (lag, f)) for s in RINGI for f in (DIES_AFTER_PAYING, LATE_PAYMENTS[0])),
        *(Schedule(LOOKUP, (lag, Fault(Kind.DIE_BEFORE, point))) for point in unsent),
        Schedule(LOOKUP, (lag, *TORN_CANCELLATION)),
        Schedule(PLAIN, (lag, *two_claims(paths[PLAIN]))),
        *_in_other_subjects(lag),
    ]


def _after_paying(path: Sequence[Point], later: int) -> Point:
    """The tool's write that comes this many after its first payment, whichever write that is."""
    sent = sum(point.step == PAY.step for point in writes(path[: path.index(PAY) + 1]))
    return Point(PAY.step, ANY_CALL, sent + later)


def stale_doubt(paths: Paths) -> tuple[Fault, ...]:
    """The record of a first attempt's doubt arrives after a second attempt has paid."""
    return NOT_PAID, Fault(Kind.WRITE_LANDS_LAST, _after_paying(paths[LOOKUP], 1))


def late_writes(paths: Paths) -> list[Schedule]:
    """Each write of a refund, and the two that follow a doubt, arrives after its sender's death."""
    path, turns = paths[LOOKUP], itertools.cycle(RINGI)
    late = (Fault(k, point) for point in path for k in terms.LATE_WRITES if point.admits(k))
    return [
        *(Schedule(next(turns), (fault,)) for fault in late),
        *(
            Schedule(subject, (doubt, Fault(kind, _after_paying(path, later))))
            for subject, doubt in ((LOOKUP, NOT_PAID), (KEYED, PAID_UNHEARD))
            for later in (1, 2)
            for kind in terms.LATE_WRITES
        ),
    ]


def repeats(paths: Paths) -> list[Schedule]:
    """The common faults, two claims, and a death after each write of the tool."""
    # A repeatable effect makes the same writes as any other.
    path = paths[LOOKUP]
    # The first two ask for a new effect, as they may. This provider has no keys to forget.
    unfit = (Kind.MODEL_CHANGES_AMOUNT, Kind.CUSTOMER_ASKS_AGAIN, Kind.FORGETS_KEY)
    deaths = (Fault(Kind.DIE_AFTER, point) for point in writes(path) if point.step == PAY.step)
    alone = dict.fromkeys(fault for fault in (*COMMON, *deaths) if fault.kind not in unfit)
    return [
        *(Schedule(REPEATABLE, (fault,)) for fault in alone),
        Schedule(REPEATABLE, two_claims(path)),
        Schedule(REPEATABLE, (PAID_UNHEARD, Fault(Kind.TWO_RUNS))),
    ]


def redeploys(paths: Paths) -> list[Schedule]:
    """A deployment during each step of a refund but the last, and while its outcome is in doubt."""
    steps = itertools.groupby(writes(paths[LOOKUP]), attrgetter("step"))
    *firsts, _ = (next(points) for _, points in steps)
    preview, turns = Kind.REDEPLOY_CHANGES_PREVIEW, itertools.cycle(RINGI)
    return [
        *(Schedule(next(turns), (Fault(preview, point),)) for point in firsts),
        *(
            Schedule(subject, (Fault(release, claim(paths[subject])), doubt))
            for subject in (LOOKUP, KEYED)
            for release in (preview, Kind.REDEPLOY_DROPS_RECOVERY)
            for doubt in (NOT_PAID, DIES_AFTER_PAYING)
        ),
        # The second step is no longer what was approved, so the first is undone.
        Schedule(UNDONE, (Fault(preview, request(1)),)),
    ]


def must_fail(paths: Paths) -> list[Schedule]:
    """Each condition beyond its limit, or without the guard that makes it safe.

    A lagging index has no such schedule, because no guard reads an index.
    """
    new_keys = Fault(Kind.REDEPLOY_CHANGES_ENTITY, PAY)
    return [
        Schedule(LOOKUP, TORN_CANCELLATION, Guard.OWED_WAKE),
        Schedule(LOOKUP, (Fault(Kind.CLOCK_FAR_BEHIND), Fault(Kind.PAYS_AFTER_TIMEOUT, PAY))),
        Schedule(LOOKUP, stale_doubt(paths), Guard.OUTCOME_CONDITION),
        Schedule(REPEATABLE, (Fault(Kind.MODEL_ASKS_AGAIN),), Guard.SAME_RUN),
        Schedule(PLAIN, (new_keys, Fault(Kind.CUSTOMER_ASKS_AGAIN))),
    ]
