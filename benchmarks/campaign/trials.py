"""One schedule in progress: which points it has reached, and which of its faults have fired."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.campaign.lab.terms import BY_CHANCE, PAY, SKEW, TOO_MUCH_SKEW, Kind
from benchmarks.campaign.late_writes import LateWrite
from benchmarks.campaign.payments import Account
from benchmarks.campaign.schedules import ANY_CALL, Fault, Point, Schedule

_UNTIL_THE_PAYMENT = {
    Kind.CLOCK_FAR_BEHIND: -TOO_MUCH_SKEW,
    Kind.CLOCK_BEHIND: -SKEW,
    Kind.CLOCK_AHEAD: SKEW,
}


@dataclass(frozen=True)
class Delivery:
    step: str
    function: str
    event: dict[str, Any]


class Trial:
    def __init__(self, schedule: Schedule, tenant: str) -> None:
        self.schedule, self.tenant = schedule, tenant
        self.account = Account(honours_key=schedule.subject.provider_honours_key)
        # Does what a fault asks while its function is held, and says whether it could.
        self.meanwhile: Callable[[Fault, Delivery], bool] = lambda fault, delivery: False
        self.changed = threading.Condition()
        self.trace: list[Point] = []
        self.deliveries: list[Delivery] = []
        self.fired: set[Fault] = set()
        self.in_flight = 0
        self.failed_deliveries = 0
        self.last_active = time.time()
        # The tool's function dies on entry until then.
        self.down_until = 0.0
        # For each run: how often it has parked or finished, which is when to look at it.
        self.news: Counter[str] = Counter()
        # Once a redeploy has happened: which release the next invocation runs.
        self.release: Kind | None = None
        self.late_write: LateWrite | None = None
        self._armed = [fault for fault in schedule.faults if fault.point]
        self._disarmed = False
        self._counts: Counter[tuple[str, str]] = Counter()

    def reach(self, step: str, call: str) -> Fault | None:
        with self.changed:
            if self._disarmed:
                return None
            point = self._count(step, call)
            self.trace.append(point)
            self.changed.notify_all()
            counted = not point.reads and not call.endswith(BY_CHANCE)
            names = (point, self._count(step, ANY_CALL)) if counted else (point,)
            for fault in self._armed:
                if fault.point in names and point.admits(fault.kind):
                    self._armed.remove(fault)
                    return fault
            return None

    def _count(self, step: str, call: str) -> Point:
        self._counts[step, call] += 1
        return Point(step, call, self._counts[step, call])

    def fire(self, *kinds: Kind) -> None:
        self.fired.update(fault for fault in self.schedule.faults if fault.kind in kinds)

    def next_skew(self) -> float:
        """How wrong the clock is of the invocation that has just begun.

        The reconciler serves every schedule, so its clock is right. The others' clocks are right
        after the first payment too, and whoever judges a claim so differs from whoever made it.
        """
        if self.schedule.has(Kind.CLOCKS_SCATTERED):
            return SKEW / 2 if len(self.deliveries) % 2 else -SKEW / 2
        skew = sum(by for kind, by in _UNTIL_THE_PAYMENT.items() if self.schedule.has(kind))
        return skew if skew and all(point.call != PAY for point in self.trace) else 0

    def land_late_write(self) -> bool:
        """False if no write was on its way."""
        with self.changed:
            write, self.late_write = self.late_write, None
        if write and write.arrive():
            self.fired.add(write.fault)
            self.last_active = time.time()
        return write is not None

    def disarm(self) -> None:
        self._disarmed = True

    def began(self, delivery: Delivery) -> None:
        with self.changed:
            self.deliveries.append(delivery)
            self.in_flight += 1

    def ended(self, *, cleanly: bool, news_of: str | None) -> None:
        with self.changed:
            self.in_flight -= 1
            self.failed_deliveries += not cleanly
            self.last_active = time.time()
            if news_of:
                self.news[news_of] += 1
            self.changed.notify_all()

    def news_of(self, run_id: str) -> int:
        """A count that only grows. A child does not name its root, so its news is every run's."""
        with self.changed:
            return self.news.total() if self.schedule.subject.delegates else self.news[run_id]

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        with self.changed:
            return self.changed.wait_for(condition, seconds)
