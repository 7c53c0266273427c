"""Run many schedules: python -m tests.simulation --schedules 20000"""

import argparse
import contextlib
import sys
import traceback
from collections import Counter

from tests.simulation.guards import GUARDS, without
from tests.simulation.routes.schedules import RouteSchedule
from tests.simulation.schedules import Schedule, WithAToolbox, run_schedules
from tests.simulation.work.schedules import EffectSchedule, ProcedureSchedule

# Each batch has a seed of its own, so that a failure replays in seconds.
BATCH = 250
WORLDS = {
    "payments": Schedule,
    "toolbox": WithAToolbox,
    "routes": RouteSchedule,
    "effects": EffectSchedule,
    "procedures": ProcedureSchedule,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--schedules", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1, help="of the first batch")
    parser.add_argument("--without", choices=GUARDS, help="take a guard out, as a control")
    parser.add_argument("--shrink", action="store_true", help="shorten a failing schedule")
    parser.add_argument("--world", choices=WORLDS, default="payments")
    options = parser.parse_args()
    tally, seed = Counter(), options.seed
    kind = WORLDS[options.world]
    with without(options.without) if options.without else contextlib.nullcontext():
        while tally["schedules"] < options.schedules:
            try:
                tally += run_schedules(BATCH, seed, shrink=options.shrink, kind=kind)
            except Exception:
                traceback.print_exc()
                control = f" --without {options.without}" if options.without else ""
                control += f" --world {options.world}"
                sys.exit(f"Replay with: {parser.prog} --schedules 1 --seed {seed}{control}")
            seed += 1
    print(f"{tally.pop('schedules')} schedules, 0 violations. How many reached each state:")
    for state, count in sorted(tally.items()):
        print(f"{count:>7}  {state}")


if __name__ == "__main__":
    main()
