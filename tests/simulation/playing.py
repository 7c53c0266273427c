"""Play a random schedule from its seed, and shorten one that breaks a promise.

Hypothesis could pick the steps, but it would take a large part of each schedule's time.
"""

import functools
import random
from collections import Counter

from tests.simulation.schedules import ids, quietly

# Each schedule favours some steps and almost drops others, which reaches more rare states than an
# even mix does.
WEIGHTS = (0.1, 1, 1, 3)
# A tally sums these, and for any other name it counts the schedules that reached that state.
LENGTHS = ("steps", "operations", "points")


@functools.cache
def _steps_of(kind):
    return [name for name in dir(kind) if hasattr(getattr(kind, name), "choices")]


def play(kind, seed, taken, *, only=None):
    """Plays one schedule, notes its steps in `taken`, and returns its tally.

    With `only`, it takes those steps in place of random ones, and skips any that cannot happen.
    """
    ids.seed(seed)
    dice = random.Random(seed)
    schedule = kind(dice)
    scheduler = schedule.world.scheduler
    try:
        schedule.begin()
        schedule.world.oracle.check()
        for name, arguments, luck in _random_steps(schedule, dice) if only is None else only:
            method = getattr(schedule, name)
            if method.when(schedule):
                taken.append((name, arguments, luck))
                # So that a step meets much the same faults when the steps before it are dropped.
                scheduler.dice.seed(luck)
                method(**arguments)
                schedule.world.oracle.check()
        schedule.end()
    finally:
        scheduler.close()
    lengths = zip(LENGTHS, (len(taken), scheduler.operations, scheduler.points), strict=True)
    return Counter(dict.fromkeys(["schedules", *+scheduler.reached], 1) | dict(lengths))


def _random_steps(schedule, dice):
    methods = [getattr(schedule, name) for name in _steps_of(type(schedule))]
    weights = [dice.choice(WEIGHTS) for _ in methods]
    for _ in range(schedule.length):
        while not (method := dice.choices(methods, weights)[0]).when(schedule):
            pass
        arguments = {name: dice.choice(among) for name, among in method.choices.items()}
        yield method.__name__, arguments, dice.getrandbits(32)


def shortest(kind, seed):
    """The steps of a failing schedule, less each one that its failure does not need."""

    def attempt(only):
        taken = []
        try:
            play(kind, seed, taken, only=only)
        except Exception as error:
            return repr(error), taken
        return None, taken

    failure, steps = attempt(None)
    for index in reversed(range(len(steps))):
        again, fewer = attempt(steps[:index] + steps[index + 1 :])
        if again == failure:
            steps = fewer
    return steps


def run_schedules(kind, seeds):
    """Adds up their tallies. One seed always gives the same schedule."""
    tally = Counter()
    with quietly():
        for seed in seeds:
            try:
                tally.update(play(kind, seed, []))
            except Exception as error:
                error.add_note(f"The schedule with the seed {seed} fails in these steps:")
                for name, arguments, _ in [("begin", "", 0), *shortest(kind, seed)]:
                    error.add_note(f"  {name} {arguments or ''}")
                error.seed = seed
                raise
    return tally
