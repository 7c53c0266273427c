"""Run many random schedules, in every world: make simulate ARGS="--schedules 200000" """

import argparse
import contextlib
import gc
import json
import os
import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.simulation.delegation import DelegationSchedule
from tests.simulation.guards import ALL_GUARDS, without
from tests.simulation.playing import LENGTHS, run_schedules
from tests.simulation.redeploys import RedeploySchedule
from tests.simulation.routes.schedules import RouteSchedule
from tests.simulation.schedules import Schedule, WithAToolbox
from tests.simulation.work.schedules import EffectSchedule, ProcedureSchedule

BATCH = 100
# Each world, and how many batches it gets in a round.
WORLDS = {
    "payments": (Schedule, 6),
    "toolbox": (WithAToolbox, 2),
    "delegation": (DelegationSchedule, 2),
    "redeploys": (RedeploySchedule, 4),
    "routes": (RouteSchedule, 3),
    "effects": (EffectSchedule, 2),
    "procedures": (ProcedureSchedule, 1),
}


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--schedules", type=int, default=20_000, help="in all worlds together")
    parser.add_argument("--seed", type=int, default=0, help="of the first schedule")
    parser.add_argument("--world", choices=WORLDS, help="run only this one")
    parser.add_argument("--without", choices=ALL_GUARDS, help="take a guard out, as a control")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many processes")
    parser.add_argument(
        "--progress",
        type=Path,
        help="a file that keeps each finished batch, so that the same command can go on later",
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="after a failure, go on with the next batch"
    )
    options = parser.parse_args(arguments)
    if min(options.schedules, options.jobs) < 1 or options.seed < 0:
        parser.error("--schedules and --jobs must be at least 1, and --seed at least 0")
    return options


def batches(options):
    """The worlds take turns, so a run that is stopped early has seen them all."""
    turns = [name for name, (_, share) in WORLDS.items() for _ in range(share)]
    end = options.seed + options.schedules
    for number, first in enumerate(range(options.seed, end, BATCH)):
        world = options.world or turns[number % len(turns)]
        yield world, first, min(first + BATCH, end), options.without


def prepare_a_process():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Otherwise each full collection would go through all that has been imported.
    gc.freeze()
    gc.set_threshold(50_000)


def run_batch(batch):
    """Returns its tally, or else what went wrong."""
    world, first, end, guard = batch
    began = time.process_time()
    try:
        with without(guard) if guard else contextlib.nullcontext():
            tally = run_schedules(WORLDS[world][0], range(first, end))
    except Exception as error:
        replay = f"--world {world} --schedules 1 --seed {error.seed}"
        replay += f" --without {guard}" if guard else ""
        return None, f"{traceback.format_exc()}Replay with: python -m tests.simulation {replay}"
    return {**tally, "seconds": time.process_time() - began}, None


def read_progress(path):
    lines = path.read_text().splitlines() if path and path.exists() else []
    return {tuple(batch): tally for batch, tally in map(json.loads, lines)}


def report(finished):
    worlds = {name: Counter() for name in [*WORLDS, "all"]}
    for (world, *_), tally in finished.items():
        worlds[world].update(tally)
        worlds["all"].update(tally)
    print("How many schedules reached each state:")
    for state in sorted(worlds["all"].keys() - {"schedules", "seconds", *LENGTHS}):
        print(f"{worlds['all'][state]:>7}  {state}")
    print("\nSteps, operations and points are the means for one schedule.")
    columns = ("world", "schedules", *LENGTHS, "CPU seconds", "a CPU second")
    print(*(f"{name:>12}" for name in columns))
    for name, tally in worlds.items():
        if count := tally["schedules"]:
            figures = [tally[length] / count for length in LENGTHS]
            figures += [tally["seconds"], count / tally["seconds"]]
            print(f"{name:>12} {count:>12}", *(f"{figure:>12.1f}" for figure in figures))
    return worlds["all"]["schedules"]


def main(arguments=None):
    options, began = parse(arguments), time.monotonic()
    earlier, wanted = read_progress(options.progress), list(batches(options))
    finished = {batch: earlier[batch] for batch in wanted if batch in earlier}
    left, problems = [batch for batch in wanted if batch not in earlier], []
    pool = ProcessPoolExecutor(options.jobs, initializer=prepare_a_process)
    try:
        for batch, (tally, problem) in zip(left, pool.map(run_batch, left), strict=True):
            if problem:
                problems.append(problem)
                if not options.keep_going:
                    break
                print(problem.splitlines()[-1], file=sys.stderr)
                continue
            finished[batch] = tally
            if options.progress:
                with options.progress.open("a") as file:
                    print(json.dumps([batch, tally]), file=file)
            if sys.stderr.isatty():
                print(f"{len(finished)} of {len(wanted)} batches", end="\r", file=sys.stderr)
    except KeyboardInterrupt:
        problems.append("Stopped before the end.")
    finally:
        pool.shutdown(cancel_futures=True)
    count = report(finished)
    seconds = time.monotonic() - began
    print(f"\n{count} of {options.schedules} schedules passed. This run took {seconds:.0f} s.")
    return "\n\n".join(problems) or None
