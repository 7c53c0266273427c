"""A vendor that takes a transfer at once and finishes it later, and an agent that uses it."""

from datetime import timedelta

from pydantic import BaseModel

from ringi import Accepted, Agent, AmountCap, Call, Effect, Policy, Toolbox, anyone, tool
from ringi.testing import call

WITHIN = timedelta(days=2)


class Receipt(BaseModel):
    invoice: str
    yen: int
    receipt_id: str


def receipt(invoice="INV-1", yen=700, receipt_id="R-1"):
    return {"invoice": invoice, "yen": yen, "receipt_id": receipt_id}


class Vendor:
    def __init__(self, *, lookup=False, **effect):
        self.sent, self.asked = [], []
        # What the lookup answers, and what happens between a transfer's request and its return.
        self.answer, self.meanwhile = None, lambda call: None
        self.reference = lambda: f"T-{len(self.sent)}"

        def find(args, call):
            self.asked.append(call.reference)
            return self.answer

        @tool(
            effect=Effect(
                operation="pay", entity="invoice", lookup=find if lookup else None, **effect
            ),
            check=anyone,
        )
        def pay(invoice: str, yen: int, call: Call) -> Receipt | Accepted:
            """Pay an invoice."""
            self.sent.append(call.idempotency_key)
            return self.meanwhile(call) or Accepted(self.reference(), within=WITHIN)

        cap = AmountCap(amount=lambda args: args.yen, per_tenant=10_000)
        policy = Policy(unattended=["pay"], amount_caps={"pay": cap})
        self.tool = pay
        self.agent = Agent(name="clerk", instructions="Pay.", tools=[pay], policy=policy)
        self.toolbox = Toolbox(name="bills", tools=[pay], policy=policy)


def pay(desk, invoice="INV-1", yen=700, **options):
    return desk.ask("Pay it.", [call("pay", invoice=invoice, yen=yen), "OK."], **options)


def lose_the_answer(call):
    raise ConnectionResetError
