"""The payment provider's books for one tenant. They are the truth that Ringi is held to."""

import threading
import time
import uuid
from dataclasses import dataclass

from benchmarks.campaign.lab.terms import KEY_MEMORY, LANDS_WITHIN


@dataclass(frozen=True, kw_only=True)
class Payment:
    payment_id: str
    key: str
    run_id: str
    order_id: str
    amount: int
    sent_at: float
    landed_at: float


class Expired(Exception):
    """The request reached the books too late to keep to the declared limit."""


class Account:
    """A late payment is a timestamp and not a timer, so a busy machine cannot make it later."""

    def __init__(self, *, honours_key: bool) -> None:
        self._honours_key = honours_key
        self._lock = threading.Lock()
        self._accepted: list[Payment] = []

    def pay(
        self, *, key: str, run_id: str, order_id: str, amount: int, sent_at: float, lands_at: float
    ) -> Payment | None:
        """What answers the request: its payment, the key's earlier one, or nothing as yet."""
        with self._lock:
            now = time.time()
            if now > max(sent_at + LANDS_WITHIN, lands_at):
                raise Expired
            self._accepted.append(
                Payment(
                    payment_id=uuid.uuid4().hex,
                    key=key,
                    run_id=run_id,
                    order_id=order_id,
                    amount=amount,
                    sent_at=sent_at,
                    landed_at=max(now, lands_at),
                )
            )
            return self._latest(key, now)

    def find(self, key: str) -> Payment | None:
        with self._lock:
            return self._latest(key, time.time())

    def version(self) -> int:
        """How many payments have landed."""
        return sum(payment.landed_at <= time.time() for payment in self.payments())

    def payments(self) -> list[Payment]:
        """Every payment, with those that have still to land."""
        with self._lock:
            return self._made()

    def _latest(self, key: str, now: float) -> Payment | None:
        landed = [paid for paid in self._made() if paid.key == key and paid.landed_at <= now]
        return landed[-1] if landed else None

    def _made(self) -> list[Payment]:
        made: list[Payment] = []
        for request in sorted(self._accepted, key=lambda payment: payment.landed_at):
            remembered = any(
                paid.key == request.key and request.landed_at < paid.landed_at + KEY_MEMORY
                for paid in made
            )
            if not (self._honours_key and remembered):
                made.append(request)
        return made
