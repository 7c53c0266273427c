"""One agent for each way to settle an effect, and a model that does as its prompt says."""

import json
from datetime import timedelta
from types import SimpleNamespace

from pydantic import BaseModel, Field

from ringi import Agent, AmountCap, Call, Checked, Effect, Policy, Review, Rule, tool
from ringi.loop.model.replies import parse_reply
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN

APPROVAL_SECONDS = 3000
TWO_APPROVERS_OVER = 3000

# The bank of the schedule that is running.
outside = SimpleNamespace(bank=None)


class Order(BaseModel):
    order_id: str
    amount: int = Field(gt=0)


class Receipt(BaseModel):
    amount: int


def check(args, call):
    preview, version = outside.bank.describe((call.caller.tenant, args.order_id))
    return Checked(preview=preview, version=version)


def find(args, call):
    payment = outside.bank.find(call.idempotency_key)
    return Receipt(amount=payment.amount) if payment else None


def pay(args: Order, call: Call) -> Receipt:
    """Pay an amount for an order."""
    payment = outside.bank.pay((call.caller.tenant, args.order_id), args.amount, call)
    return Receipt(amount=payment.amount)


def payer(function=pay, *, policy=(), tools=(), check=check, **effect):
    effect = Effect(
        **{"operation": "pay", "entity": lambda args: args.order_id} | effect,
        lands_within=timedelta(seconds=LANDS_WITHIN),
    )
    paying = tool(effect=effect, check=check)(function)
    large = Review("It is large.", approvers=2)
    usual = {
        "timeout_ms": 10**9,
        "approval_required": ["pay"],
        "approval_timeout": timedelta(seconds=APPROVAL_SECONDS),
        "rules": [Rule(paying, when=lambda args, _: args.amount > TWO_APPROVERS_OVER, then=large)],
        "amount_caps": {"pay": AmountCap(amount=lambda args: args.amount, per_tenant=10_000)},
    }
    return Agent(
        name="payer",
        instructions="Pay.",
        tools=[paying, *tools],
        policy=Policy(**usual | dict(policy)),
    )


_REMEMBERED = timedelta(seconds=KEY_REMEMBERED_FOR)
EFFECTS = {
    "lookup": {"lookup": find},
    "retry": {"key_remembered_for": _REMEMBERED},
    "operator": {},
    "lookup and retry": {"lookup": find, "key_remembered_for": _REMEMBERED},
    "repeatable": {"lookup": find, "repeatable": True},
}
AGENTS = {name: payer(**effect) for name, effect in EFFECTS.items()}


def _use(first, second):
    if isinstance(second, dict):
        return {"name": first, "input": second}
    return {"name": "pay", "input": {"order_id": first, "amount": second}}


class Model:
    """The prompt is JSON: for each step, its calls.

    A call is a tool's name and its arguments, or else an order and the amount to pay for it.
    """

    def __init__(self, scheduler, on_result):
        self._scheduler, self._on_result = scheduler, on_result

    def converse(self, request, *args, **kwargs):
        return self._scheduler.foreign(lambda: self._answer(request["messages"]))

    def _answer(self, messages):
        for block in messages[-1]["content"]:
            if result := block.get("toolResult"):
                self._on_result(result["toolUseId"], json.loads(result["content"][0]["text"]))
        steps = json.loads(messages[0]["content"][0]["text"])[len(messages) // 2 :]
        # Given no id, Ringi puts the call's own id in the history.
        uses = [{"toolUse": _use(*call)} for call in (steps[0] if steps else [])]
        return parse_reply(
            {
                "output": {"message": {"content": uses or [{"text": "That is all."}]}},
                "stopReason": "tool_use" if uses else "end_turn",
                "usage": {"inputTokens": 1, "outputTokens": 1},
            }
        )
