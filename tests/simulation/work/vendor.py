"""A downstream that accepts a request, and only later carries it out or turns it down."""

from dataclasses import dataclass

from tests.simulation.bank import Bank, Payment


@dataclass
class Transfer:
    payment: Payment
    # None until the vendor has decided.
    happened: bool | None = None


def reference_of(payment):
    return f"T-{payment.idempotency_key}"


class Vendor(Bank):
    """With `is_late` unset, it acts at once, as the bank does."""

    is_late = False

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.transfers = []
        # Called with each transfer before the tool hears of it.
        self.on_accepted = lambda transfer: None

    def undecided(self):
        return [transfer for transfer in self.transfers if transfer.happened is None]

    def transfer(self, idempotency_key):
        found = (t for t in self.transfers if t.payment.idempotency_key == idempotency_key)
        return next(found, None)

    def search(self, idempotency_key):
        def look():
            transfer = self.transfer(idempotency_key)
            return transfer and Transfer(transfer.payment, transfer.happened)

        return self._scheduler.foreign(look, ConnectionError)

    def decide(self, transfer, happened):
        if transfer.happened is None:
            transfer.happened = happened
            self.payments += [transfer.payment] * happened

    def open_requests(self):
        return [*self.in_flight, *(transfer.payment for transfer in self.undecided())]

    def will_ignore(self, request):
        return not self.is_late and super().will_ignore(request)

    def open_for(self, key):
        return [payment for payment in self.open_requests() if payment.key == key]

    def _request(self, order, amount, call):
        payment = super()._request(order, amount, call)
        if self.is_late:
            self.on_accepted(self.transfer(payment.idempotency_key))
        return payment

    def _land(self, payment):
        if self.is_late:
            self.transfers.append(Transfer(payment))
        else:
            super()._land(payment)
