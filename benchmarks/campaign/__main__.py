"""Run the crash campaign, and print its tables. docs/campaign.md has the method."""

import argparse
import json
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict

from benchmarks.campaign import conditions, planning, report
from benchmarks.campaign.bench import Bench, open_bench
from benchmarks.campaign.playing import play
from benchmarks.campaign.running import Family, Result, Runner
from benchmarks.campaign.schedules import CHILD, CONTROLS, Schedule

# The controls take this share of the mixes, since there are four of them.
CONTROL_MIXES = 10
# One mix in this many is played inside a child too.
CHILD_MIXES = 5
PROGRESS_EVERY = 50


def _schedule(text: str) -> Schedule:
    try:
        return Schedule.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero.")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=[f.value for f in Family], default=list(Family))
    add("--seed", type=int, default=1, help="the seed of the first mix (default: 1)")
    add("--mixes", type=_count, default=200, help="how many, with seeds in a row (default: 200)")
    add("--at-once", type=_count, default=24, help="the most in progress (default: 24)")
    add("--every-fault", action="store_true", help="each fault at each point of the procedure")
    add("--replay", type=_schedule, metavar="SCHEDULE", help="play one, and show all that it saw")
    return parser.parse_args()


def _replay(bench: Bench, schedule: Schedule) -> bool:
    played = play(bench, schedule)
    seen = {
        "points": [str(point) for point in played.trial.trace],
        **asdict(played.evidence),
        "payments": [asdict(payment) for payment in played.trial.account.payments()],
        "not_fired": [str(fault) for fault in set(schedule.faults) - played.trial.fired],
        "violations": [asdict(violation) for violation in played.violations],
    }
    print(json.dumps(seen, indent=2))
    return not played.violations


def _campaign(runner: Runner, options: argparse.Namespace) -> None:
    paths = runner.discover()
    points = paths[planning.LOOKUP]
    reads = sum(point.reads for point in points)
    print(f"A refund makes {len(points) - reads} writes and foreign calls, and {reads} reads.\n")
    seeds = range(options.seed, options.seed + options.mixes)
    started: list[Future[Result]] = []

    def start(family: Family, schedules: list[Schedule]) -> list[Future[Result]]:
        futures = runner.start(family, schedules) if family in options.only else []
        started.extend(futures)
        return futures

    openings = start(Family.RECOVERY, planning.openings())
    start(Family.MUST_FAIL, [*conditions.must_fail(paths), *planning.must_fail(paths)])
    start(Family.PROCEDURE, planning.procedures(paths, every_fault=options.every_fault))
    start(Family.ROUTE, planning.routes(paths))
    start(Family.RACE, planning.races(paths))
    start(Family.SINGLE, planning.singles(paths))
    start(Family.MIX, [planning.mix(seed, paths) for seed in seeds])
    start(Family.CHILD, planning.in_a_child(paths))
    start(Family.CHILD, [planning.mix(seed, paths, CHILD) for seed in seeds[::CHILD_MIXES]])
    start(Family.CARELESS, planning.careless(paths))
    start(Family.TOOLBOX, planning.through_a_toolbox(paths))
    start(Family.SKEW, conditions.skews())
    start(Family.LATE_WRITE, conditions.late_writes(paths))
    start(Family.REPEATABLE, conditions.repeats(paths))
    start(Family.REDEPLOY, conditions.redeploys(paths))
    for opened in (future.result().played for future in openings):
        if opened.all_fired:
            start(Family.RECOVERY, planning.recoveries(opened.schedule, opened.trial.trace, paths))
    shared = seeds[: len(seeds) // CONTROL_MIXES]
    start(Family.CONTROL, [planning.mix(seed, paths, s) for seed in shared for s in CONTROLS])
    start(Family.CONTROL, planning.control_singles(paths))
    for future in started:
        future.result()
    # Alone, since the indexes lag for every tenant.
    for future in start(Family.LAG, conditions.lags(paths)):
        future.result()
    # Alone, since it takes the whole machine.
    for future in start(Family.CROWD, [planning.crowd()]):
        future.result()


def main() -> int:
    options, began, interrupted = _options(), time.monotonic(), False
    results: list[Result] = []

    def collect(result: Result) -> None:
        results.append(result)
        if result.problems:
            print(result.explain(), file=sys.stderr)
        if len(results) % PROGRESS_EVERY == 0:
            print(f"{len(results)} schedules in {time.monotonic() - began:.0f} s", file=sys.stderr)

    with open_bench() as bench:
        if options.replay:
            return 0 if _replay(bench, options.replay) else 1
        pool = ThreadPoolExecutor(options.at_once)
        try:
            _campaign(Runner(bench, pool, collect), options)
        except KeyboardInterrupt:
            interrupted = True
            print("Interrupted. The tables cover only the schedules that had begun.\n", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    failed = [result.explain() for result in results if result.problems]
    again = sum(len(result.plays) > 1 for result in results)
    print(
        report.markdown(sorted(results, key=lambda result: str(result.schedule))),
        *failed,
        f"{len(results)} schedules in {time.monotonic() - began:.0f} s, of which {len(failed)} "
        f"failed. Played again to make a fault fire or show: {again}.",
        sep="\n\n",
    )
    return 1 if failed or interrupted else 0


if __name__ == "__main__":
    sys.exit(main())
