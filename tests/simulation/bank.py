"""A downstream that counts payments, and misbehaves within the limits that its tools declare."""

from collections import Counter
from dataclasses import dataclass

from ringi import ToolError
from tests.simulation.scheduler import SENDERS, Died

LANDS_WITHIN = 20
KEY_REMEMBERED_FOR = 600
MISHAPS = (
    "refuses",
    "drops it",
    "pays, then errors",
    "pays late",
    "pays late",
    "kills the function",
)


@dataclass(frozen=True)
class Payment:
    key: str
    idempotency_key: str
    order: tuple[str, str]
    amount: int
    at: float


class Bank:
    def __init__(self, scheduler, *, honours_keys, on_request):
        self._scheduler, self._honours_keys, self._on_request = scheduler, honours_keys, on_request
        self.payments, self.in_flight, self.planned = [], [], []
        self.notes, self.versions = Counter(), Counter()

    @property
    def margin(self):
        """By how much it does better than its tools declare. That has to cover the clocks' skew."""
        return self._scheduler.skew

    def describe(self, order):
        def look():
            preview = {"note": self.notes[order]}
            self._scheduler.current.preview = preview
            return preview, self.versions[order]

        return self._scheduler.foreign(look, ConnectionError)

    def pay(self, order, amount, call):
        return self._scheduler.foreign(lambda: self._request(order, amount, call), TimeoutError)

    def find(self, idempotency_key):
        def look():
            return self._remembered(idempotency_key)

        return self._scheduler.foreign(look, ConnectionError)

    def paid(self, idempotency_key):
        return [payment for payment in self.payments if payment.idempotency_key == idempotency_key]

    def open_for(self, key):
        """The requests for this key of Ringi's that may yet take effect."""
        return [payment for payment in self.in_flight if payment.key == key]

    def will_ignore(self, request):
        """Whether it is a retry of a request that was paid, and is still remembered on arrival."""
        return self._honours_keys and bool(self._remembered(request.idempotency_key, request.at))

    def land_what_is_due(self):
        due = [payment for payment in self.in_flight if payment.at <= self._scheduler.now]
        for payment in sorted(due, key=lambda payment: payment.at):
            self.in_flight.remove(payment)
            self._land(payment)

    def _request(self, order, amount, call):
        scheduler = self._scheduler
        # A late commit is allowed, but Lambda lets no function send a request past its deadline.
        if scheduler.now >= scheduler.current.deadline:
            raise Died
        self._on_request(amount, call)
        mishap = scheduler.dice.choice(MISHAPS) if scheduler.unlucky(1.5) else None
        mishap = self.planned.pop(0) if self.planned else mishap
        # Many of the late payments land at the last moment.
        delay = scheduler.dice.uniform(1, 1.5 * LANDS_WITHIN) if mishap == "pays late" else 0
        delay = min(delay, LANDS_WITHIN - self.margin)
        payment = Payment(call.key, call.idempotency_key, order, amount, scheduler.now + delay)
        if mishap == "refuses":
            raise ToolError("declined", "The bank declined it.")
        if mishap == "kills the function":
            raise Died
        if delay:
            self.in_flight.append(payment)
            end = scheduler.dice.choice([TimeoutError, Died])
            scheduler.reached[f"late payment: {SENDERS[end is Died]}"] += 1
            raise end
        if mishap != "drops it":
            self._land(payment)
        if mishap:
            raise TimeoutError
        return payment

    def _land(self, payment):
        if self.will_ignore(payment):
            self._scheduler.reached["the bank recognised a retry"] += 1
        else:
            self.payments.append(payment)
            self.versions[payment.order] += 1

    def _remembered(self, idempotency_key, now=None):
        memory = KEY_REMEMBERED_FOR + self.margin
        since = (now or self._scheduler.now) - memory if self._honours_keys else 0
        return next((payment for payment in self.paid(idempotency_key) if payment.at > since), None)
