"""The campaign's results as Markdown tables: those of docs/campaign.md, and then the details."""

from collections import Counter
from collections.abc import Iterable, Sequence

from benchmarks.campaign.lab.terms import Kind
from benchmarks.campaign.planning import CLIENT_FAULTS, COMMON, NOTIFY_FAULTS
from benchmarks.campaign.procedure_invariants import Ending, ending
from benchmarks.campaign.running import Family, Result
from benchmarks.campaign.schedules import (
    CARELESS,
    CHILD,
    CONTROLS,
    PROCEDURES,
    RINGI,
    SUBJECTS,
    Fault,
    Schedule,
    Subject,
)

TITLES = {
    Family.SINGLE: "One fault",
    Family.RACE: "Races",
    Family.RECOVERY: "A second fault, in recovery",
    Family.MIX: "Seeded mixes",
    Family.CHILD: "A write inside a child",
    Family.CARELESS: "Careless tools and callers",
    Family.TOOLBOX: "Calls to a toolbox",
    Family.ROUTE: "Routes, deputies and batches",
    Family.PROCEDURE: "Steps and undos of a procedure",
    Family.SKEW: "Clocks that differ",
    Family.LAG: "Indexes that lag",
    Family.LATE_WRITE: "A write after its sender died",
    Family.REPEATABLE: "A repeatable effect",
    Family.REDEPLOY: "A redeploy in mid-run",
    Family.CROWD: "100 requests at once",
}
# The common faults, grouped by what they mean for the payment.
_MEANINGS = {
    "The attempt fails before it pays": (
        *(Kind.DIE_BEFORE, Kind.TIME_OUT_BEFORE),
        *(Kind.REFUSES, Kind.ERRORS, Kind.HANGS),
    ),
    "It pays, and no record is made": (
        *(Kind.DIE_AFTER, Kind.TIME_OUT_AFTER, Kind.PAYS_THEN_ERRORS, Kind.PAYS_THEN_HANGS),
        *(Kind.PAYS_AFTER_ERROR, Kind.PAYS_AFTER_DEATH, Kind.PAYS_AFTER_TIMEOUT),
    ),
    "The provider then forgets the key": (Kind.FORGETS_KEY,),
    "An event is delivered again": (Kind.DELIVERED_TWICE, Kind.DELIVERED_LATE),
    "The model or the customer asks again": (
        *(Kind.MODEL_ASKS_AGAIN, Kind.MODEL_ASKS_TWICE_AT_ONCE, Kind.MODEL_CHANGES_AMOUNT),
        *(Kind.CUSTOMER_ASKS_AGAIN, Kind.TWO_RUNS),
    ),
    "**All common faults**": tuple(fault.kind for fault in COMMON),
}
DETAILS = "The tables below give details that the docs leave out."


def markdown(results: Sequence[Result]) -> str:
    summaries = (_promise, _providers, _procedures, _by_meaning, _controls)
    parts = [table(results) for table in summaries]
    if details := list(filter(None, (t(results) for t in (_careless, _side_by_side, _must_fail)))):
        parts += [DETAILS, *details]
    return "\n\n".join(filter(None, parts))


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = list(rows)
    lines = [heading, ["---"] * len(heading), *body] if body else []
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _fired(results: Sequence[Result]) -> str:
    fired = sum(len(result.played.trial.fired) for result in results)
    return f"{fired:,} of {sum(len(result.schedule.faults) for result in results):,}"


def _duplicates(results: Iterable[Result]) -> int:
    return sum(result.played.paid_twice for result in results)


def _stuck(results: Iterable[Result]) -> int:
    return sum(result.played.stuck for result in results)


def _promise(results: Sequence[Result]) -> str:
    groups = {title: [r for r in results if r.family == f] for f, title in TITLES.items()}
    groups["**All**"] = [result for result in results if result.family in TITLES]
    return _table(
        ["Ringi", "Schedules", "Faults fired", "Paid", "Paid twice", "Stuck keys", "Violations"],
        (
            [
                title,
                len(group),
                _fired(group),
                sum(result.played.payments > 0 for result in group),
                _duplicates(group),
                _stuck(group),
                sum(len(result.played.violations) for result in group),
            ]
            for title, group in groups.items()
            if group
        ),
    )


def _providers(results: Sequence[Result]) -> str:
    rows = []
    for title in dict.fromkeys(each.title for each in SUBJECTS.values() if each.has_ledger):
        own = [r for r in results if r.family in TITLES and r.schedule.subject.title == title]
        by = Counter(effect["settled_by"] for r in own for effect in r.played.evidence.effects)
        if own:
            rows.append([title, len(own), by["lookup"], by["retry"], by["operator"]])
    return _table(["Last settled by", "Schedules", "A lookup", "A retry", "An operator"], rows)


def _procedures(results: Sequence[Result]) -> str:
    rows = []
    for subject in PROCEDURES:
        own = [r for r in results if r.family == Family.PROCEDURE and r.schedule.subject == subject]
        ends = Counter(ending(result.played.trial.account.payments()) for result in own)
        if own:
            rows.append([f"`{subject.name}`", len(own), *(ends[each] for each in Ending)])
    return _table(["Procedure", "Schedules", *Ending], rows)


def _careless(results: Sequence[Result]) -> str:
    if not any(result.family == Family.CARELESS for result in results):
        return ""
    return _payments(results, list(CARELESS.values()), (*CLIENT_FAULTS, *NOTIFY_FAULTS))


def _side_by_side(results: Sequence[Result]) -> str:
    if not any(result.family == Family.CONTROL for result in results):
        return ""
    return _payments(results, (*RINGI, CHILD, *CONTROLS), COMMON)


def _label(fault: Fault) -> str:
    return f"`{fault.kind}`" + (" at `notify`" if fault in NOTIFY_FAULTS else "")


def _payments(
    results: Sequence[Result], subjects: Sequence[Subject], faults: Iterable[Fault]
) -> str:
    played = {result.schedule: result.played for result in results}

    def cell(schedule: Schedule) -> str:
        if not (one := played.get(schedule)):
            return "–"
        by_hand = one.evidence.needed_an_operator
        return f"**{one.payments}**" if one.payments != 1 else "1 (operator)" if by_hand else "1"

    return _table(
        ["Payments made", *(f"`{subject.name}`" for subject in subjects)],
        ([_label(fault), *(cell(Schedule(s, (fault,))) for s in subjects)] for fault in faults),
    )


def _by_meaning(results: Sequence[Result]) -> str:
    """A fault counts against Ringi if any of its four subjects paid twice."""
    if not any(result.family == Family.CONTROL for result in results):
        return ""
    twice = {r.schedule for r in results if r.family != Family.MUST_FAIL and r.played.paid_twice}
    columns = [(*RINGI, CHILD), *((control,) for control in CONTROLS)]
    rows = []
    for meaning, kinds in _MEANINGS.items():
        faults = [fault for fault in COMMON if fault.kind in kinds]
        counts = (
            sum(any(Schedule(each, (fault,)) in twice for each in column) for fault in faults)
            for column in columns
        )
        rows.append([meaning, len(faults), *counts])
    return _table(["What happens", "Faults", "Ringi", *(each.title for each in CONTROLS)], rows)


def _controls(results: Sequence[Result]) -> str:
    rows = []
    for subject in CONTROLS:
        own = [result for result in results if result.schedule.subject == subject]
        mixes = [result for result in own if result.schedule.seed is not None]
        singles = [result for result in own if result.schedule.seed is None]
        if own:
            twice = (f"{_duplicates(group)} of {len(group)}" for group in (singles, mixes))
            rows.append([subject.title, _fired(own), *twice, _stuck(own)])
    heading = [
        "Control",
        "Faults fired",
        "Paid twice, one fault",
        "Paid twice, mixes",
        "Stuck keys",
    ]
    return _table(heading, rows)


def _must_fail(results: Sequence[Result]) -> str:
    return _table(
        ["Guard removed", "Subject", "Faults", "Payments", "Invariants broken"],
        (
            [
                f"`{result.schedule.without}`" if result.schedule.without else "none",
                f"`{result.schedule.subject.name}`",
                ", ".join(map(_label, result.schedule.faults)) or "none",
                result.played.payments,
                ", ".join(dict.fromkeys(v.invariant for v in result.played.violations)) or "none",
            ]
            for result in results
            if result.family == Family.MUST_FAIL
        ),
    )
