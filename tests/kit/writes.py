"""What the tests of `crash_test` share."""

import itertools

from ringi import Agent, Policy


def unattended(write):
    return Agent(name="a", instructions="B.", tools=[write], policy=Policy(unattended=[write.name]))


def orders():
    numbers = itertools.count()
    return lambda: {"order": f"o{next(numbers)}"}


def unsafe(report):
    return {trial.point: trial.effects for trial in report.unsafe}
