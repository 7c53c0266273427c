"""Runs operations one at a time, and crashes, fails or suspends them at any of their points.

A point is a read, or either side of a commit or a foreign call. A suspended operation keeps its
stack in a greenlet, so others can run between its reads and its commit.
"""

import random
from collections import Counter

from greenlet import getcurrent, greenlet

from ringi.core.errors import Refused, TryAgain

START = 1_800_000_000.0
FAULTS = ("crash", "error", "suspend", "suspend")
# What became of the sender of a request that took effect later, by whether it died.
SENDERS = {False: "its sender had timed out", True: "its sender had died"}


class Died(BaseException):
    """The function is gone. No `except Exception` sees this."""


class Operation:
    def __init__(self, name, work, began, deadline):
        self.name, self.work, self.began, self.deadline = name, work, began, deadline
        self.fault, self.countdown = None, -1
        self.finished, self.value, self.error = False, None, None
        self.stack = None
        # Its place among all operations, and how many seconds its function's clock is ahead.
        self.number, self.ahead = 0, 0.0
        # For the oracle: what its check saw, who decides, what they saw of each approval by its id,
        # and the fences that it took.
        self.preview, self.by, self.shown, self.fences = None, None, {}, {}

    @property
    def own_deadline(self):
        """By its function's clock. `began` and `deadline` are true times."""
        return self.deadline + self.ahead

    def perform(self):
        try:
            self.value = self.work(self)
        except BaseException as error:
            self.error = error
        self.finished = True

    def go_on(self):
        """Returns when it has finished, or is suspended."""
        self.stack.parent = getcurrent()
        self.stack.switch()


class Scheduler:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.now = START
        # The chance that an operation meets a fault.
        self.roughness = 0.0
        # How many points have been passed in all, and the faults that await one by its number.
        self.points, self.planned = 0, {}
        self.current = None
        self.suspended = []
        self.reached = Counter()
        self.operations = 0
        # The most by which the clocks of two functions differ.
        self.skew = 0.0

    def clock(self):
        """What the running function takes the time to be. `now` is the true time."""
        return self.now + self.current.ahead if self.current else self.now

    def clock_error(self):
        """How far ahead the clock of a new operation is. The extremes are what matters."""
        return self.dice.choice((-0.5, -0.5, 0, 0.5, 0.5)) * self.skew

    def unlucky(self, weight=1.0):
        return self.dice.random() < self.roughness * weight

    def run(self, name, work, *, seconds=30, points=6, weight=1.0):
        """Returns when the operation has finished or is suspended."""
        operation = Operation(name, work, self.now, self.now + seconds)
        if self.unlucky(weight):
            operation.fault = self.dice.choice(FAULTS)
            operation.countdown = self.dice.randrange(points)
        self.current = operation
        self.operations = operation.number = self.operations + 1
        if self.skew:
            operation.ahead = self.clock_error()
            self.reached["skew: a function's clock was wrong"] += bool(operation.ahead)
        if operation.fault == "suspend" or "suspend" in self.planned.values():
            operation.stack = greenlet(operation.perform)
            operation.go_on()
        else:
            operation.perform()
        return self._after(operation)

    def resume(self, operation):
        self.suspended.remove(operation)
        if self.unlucky(0.5):
            operation.fault = self.dice.choice(FAULTS)
            operation.countdown = self.dice.randrange(4)
        self.current = operation
        operation.go_on()
        return self._after(operation)

    def fault_is_next(self):
        return self.current is not None and self.current.countdown == 0

    def point(self, error=TryAgain):
        """Before a call, an error means that it was not made. After one, its response was lost."""
        if not (operation := self.current):
            return
        self.points += 1
        if fault := self.planned.pop(self.points, None):
            operation.fault, operation.countdown = fault, 0
        operation.countdown -= 1
        if operation.countdown != -1:
            return
        self.reached[f"fault: {operation.fault}"] += 1
        if operation.fault == "error":
            raise error("injected")
        if operation.fault == "suspend":
            self.suspended.append(operation)
            operation.stack.parent.switch()
        # A resumed operation may carry a new fault, which is still some points away.
        if operation.fault == "crash" and operation.countdown < 0:
            raise Died

    def foreign(self, call, error=TryAgain):
        self.point(error)
        value = call()
        self.point(error)
        return value

    def close(self):
        while self.suspended:
            operation = self.current = self.suspended.pop()
            operation.fault = "crash"
            operation.go_on()

    def _after(self, operation):
        self.current = None
        if operation.error and not isinstance(operation.error, Died | TryAgain | Refused):
            raise operation.error
        return operation
