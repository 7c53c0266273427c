"""A toolbox whose bank finishes each transfer later."""

from pydantic import BaseModel

from ringi import Accepted, AmountCap, Effect, Policy, Toolbox, anyone, tool


class Receipt(BaseModel):
    invoice: str
    yen: int
    statement_line: str


@tool(effect=Effect(operation="transfer", entity="invoice"), check=anyone)
def pay_invoice(invoice: str, yen: int) -> Receipt | Accepted:
    """Pay an invoice."""
    return Accepted(f"T-{invoice}")


bills = Toolbox(
    name="bills",
    tools=[pay_invoice],
    policy=Policy(
        approval_required=["pay_invoice"],
        amount_caps={"pay_invoice": AmountCap(amount=lambda args: args.yen, per_tenant=10_000)},
    ),
)
