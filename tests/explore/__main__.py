"""Run the real code through every interleaving of small worlds: python -m tests.explore"""

import argparse
import gc
import sys
import time
from dataclasses import replace
from pathlib import Path

from tests.explore.exploring import explore, play
from tests.explore.worlds import CONTROLS, WORLDS

BOUNDS = """\
A step is one read, commit or call to another service. Each person acts once, at any moment.
A fault is a crash, a failed commit or call, a lost response, or a mishap at the bank.
Where a world has overlaps, a stall of all running functions or a stray copy of one is a fault too.
So is a fast clock, an index that misses a write, or a late commit, in the world that is about it.
The clock moves only by the listed jumps, and the reconciler runs once after each.
docs/exploration.md lists what is left out."""


def _arguments(argv):
    parser = argparse.ArgumentParser(prog="python -m tests.explore", description=__doc__)
    parser.add_argument("--world", choices=WORLDS, help="only this world, with no controls")
    parser.add_argument("--faults", type=int, help="the most faults, in place of the world's own")
    parser.add_argument("--overlaps", action="store_true", help="add stalls and stray functions")
    parser.add_argument("--without", choices=CONTROLS, help="take this guard out, in its world")
    parser.add_argument("--controls", action="store_true", help="only the controls")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="play the trace in this file")
    given = parser.parse_args(argv)
    given.world = given.world or CONTROLS.get(given.without)
    if given.replay and not given.world:
        parser.error("--replay needs the --world of the trace.")
    if (given.faults or 0) < 0:
        parser.error("--faults cannot be negative.")
    return given


def _world(name, given):
    world = WORLDS[name]
    faults = world.faults if given.faults is None else given.faults
    return replace(world, faults=faults, overlaps=world.overlaps or given.overlaps)


def _report(name, given):
    world, began = _world(name, given), time.process_time()
    before = ", ".join(person.name for person in world.prologue)
    jumps = ", ".join(f"{seconds} s" for seconds in world.jumps) or "none"
    print(f"\n{name}: {world.about}.")
    print(f"  People: {'; '.join(person.name for person in world.people)}.")
    if before:
        print(f"  Before the search, with no faults: {before}.")
    print(f"  Faults: up to {world.faults}{', with overlaps' * world.overlaps}. Jumps: {jumps}.")
    found = explore(world, given.without)
    print(
        f"  {len(found.states):,} states, {found.moves:,} moves, {len(found.at_rest):,} endings,"
        f" {time.process_time() - began:.0f} CPU s: {found.promise or 'no violation'}"
    )
    if found.promise:
        options = f"--world {name}" + f" --without {given.without}" * bool(given.without)
        options += " --overlaps" * given.overlaps
        print(f"\nSave these steps, and run: python -m tests.explore {options} --replay FILE\n")
        print("\n".join(found.trace))
    return not found.promise


def _control(guard):
    found = explore(WORLDS[CONTROLS[guard]], guard)
    faults = sum("FAULT" in line for line in found.trace)
    how = f"{found.promise} ({len(found.trace)} steps, faults: {faults})"
    print(f"  {guard:<18} {CONTROLS[guard]:<16} {how if found.promise else 'NOT FOUND'}")
    return bool(found.promise)


def _replay(given):
    try:
        steps = [line.strip() for line in given.replay.read_text().splitlines() if line.strip()]
        promise = play(_world(given.world, given), steps, given.without, print)
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    print(f"\nViolation: {promise}" if promise else "\nNo violation.")
    return not promise


def main(argv=None):
    given = _arguments(argv)
    if given.replay:
        return _replay(given)
    print(BOUNDS)
    names = [given.world] if given.world else [] if given.controls else WORLDS
    passed = [_report(name, given) for name in names]
    if not given.world:
        print("\nControls. Each takes one guard out, and must find a violation.")
        passed += [_control(guard) for guard in CONTROLS]
    return all(passed)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    # A search keeps nearly all that it makes, so frequent collections would only walk it again.
    gc.set_threshold(200_000, 10, 10)
    sys.exit(not main())
