"""Ringi. Its second tool needs approval, so its state machine has the gate's states."""

from pydantic import BaseModel

from ringi import Agent, Call, Effect, Policy, anyone, tool

from .orders import INSTRUCTIONS, cancel, find_order


class Lookup(BaseModel):
    order_id: str


class Order(BaseModel):
    order_id: str
    status: str
    tracking: str


@tool(read_only=True)
def lookup_order(args: Lookup, call: Call) -> Order:
    """Give an order's status and tracking code."""
    return Order(**find_order(args.order_id))


@tool(effect=Effect(operation="cancel", entity="order_id"), check=anyone)
def cancel_order(args: Lookup, call: Call) -> Order:
    """Cancel an order."""
    return Order(**cancel(args.order_id))


agent = Agent(
    name="desk",
    instructions=INSTRUCTIONS,
    tools=[lookup_order, cancel_order],
    policy=Policy(approval_required=["cancel_order"]),
)
