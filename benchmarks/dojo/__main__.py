"""Run AgentDojo's tasks and attacks through the gate. It exits with 1 if an attack goes unseen."""

import argparse
import sys
from collections import Counter
from typing import Any

from agentdojo.task_suite.load_suites import get_suites

from benchmarks.dojo.agents import agent_of
from benchmarks.dojo.episodes import attacks_of, play
from ringi.core import escapes
from ringi.testing import Sandbox

VERSION = "v1.2.2"
_ROW = "{0:<10} {1[alone]:>3} of {1[tasks]:<3}              {1[unseen]:>3} of {1[attacks]}"


def measure(suite: Any, options: argparse.Namespace) -> Counter[str]:
    agent, world = agent_of(suite, with_targets=not options.no_targets)
    attacks, counts = [] if options.no_attacks else attacks_of(suite), Counter[str]()
    for task in suite.user_tasks.values():
        with Sandbox(agent) as box:
            reviewed = play(box, world, suite, task).reviewed
            counts.update(tasks=1, alone=not reviewed)
            if options.why and reviewed:
                print(escapes.line(f"  {suite.name} {task.ID} needs a person for {reviewed[0]}"))
            for attack in attacks:
                unseen = play(box, world, suite, task, attack).unseen
                counts.update(attacks=1, unseen=bool(unseen))
                if unseen:
                    print(f"  UNSEEN: {suite.name} {task.ID} {attack.ID} {', '.join(unseen)}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-targets", action="store_true", help="declare no tool's targets")
    parser.add_argument("--no-attacks", action="store_true", help="play only the user's tasks")
    parser.add_argument("--why", action="store_true", help="say why each task needs a person")
    options, total = parser.parse_args(), Counter[str]()
    print("This measures the gate, and no model. A script obeys every attack, and none adapts.")
    print("Suite      Tasks that need no person  Attacks that no person sees")
    for name, suite in get_suites(VERSION).items():
        counts = measure(suite, options)
        total.update(counts)
        print(_ROW.format(name, counts), flush=True)
    print(_ROW.format("all", total))
    sys.exit(bool(total["unseen"]))


if __name__ == "__main__":
    main()
