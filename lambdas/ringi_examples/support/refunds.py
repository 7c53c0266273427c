"""Refunds. The payments table never deduplicates, so a double refund would show in it."""

import os
import uuid
from datetime import timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ringi import Call, Checked, Effect, PreconditionFailed, Text, tool
from ringi_examples.support.orders import OrderId, own_order
from ringi_examples.support.tables import table

YEN = Text(en="yen", ja="円")
LABELS = {
    "order_id": Text(en="Order", ja="注文番号"),
    "amount": Text(en="Amount to refund", ja="返金額"),
    "owner": Text(en="Customer", ja="購入者"),
    "order_total_yen": Text(en="Order total", ja="注文金額"),
    "already_refunded_yen": Text(en="Already refunded", ja="返金済みの額"),
    "refund_yen": Text(en="This refund", ja="今回の返金額"),
}


class RefundRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order_id: OrderId
    amount: int = Field(strict=True, gt=0, le=100_000_000, description="The amount in whole yen.")


class Refund(BaseModel):
    refund_id: str
    order_id: str
    amount: int


def _payments(call: Call, order_id: str) -> list[dict[str, Any]]:
    # An order has a handful of payments at most, which is far less than a page.
    response = table("PAYMENTS_TABLE").query(
        KeyConditionExpression="order_key = :key",
        ExpressionAttributeValues={":key": f"{call.caller.tenant}#{order_id}"},
        ConsistentRead=True,
    )
    return list(response["Items"])


def _stage_an_outage(order_id: str) -> None:
    """The dev stage names one demo order, about which the payment service never answers."""
    if order_id == os.environ.get("UNANSWERED_ORDER"):
        raise TimeoutError(f"A staged outage: the payment service never answers about {order_id}.")


def must_be_refundable(args: RefundRequest, call: Call) -> Checked:
    order = own_order(call.caller, args.order_id)
    refunded = sum(int(payment["amount"]) for payment in _payments(call, order.order_id))
    if not order.refundable or refunded >= order.total:
        why = Text(
            en=f"{order.order_id} cannot be refunded.", ja=f"{order.order_id} は返金できません。"
        )
        raise PreconditionFailed("not_refundable", why)
    if args.amount > (left := order.total - refunded):
        why = Text(
            en=f"At most {left} yen can be refunded.", ja=f"返金できるのは {left:,} 円までです。"
        )
        raise PreconditionFailed("amount_exceeds_order", why)
    return Checked(
        preview={
            "order_id": order.order_id,
            "owner": order.owner,
            "order_total_yen": order.total,
            "already_refunded_yen": refunded,
            "refund_yen": args.amount,
        }
    )


def describe_refund(args: RefundRequest, preview: dict[str, Any]) -> Text:
    return Text(
        en=f"Refund {args.amount:,} yen on order {args.order_id}",
        ja=f"注文 {args.order_id} に {args.amount:,} 円を返金",
    )


def find_refund(args: RefundRequest, call: Call) -> Refund | None:
    _stage_an_outage(args.order_id)
    for payment in _payments(call, args.order_id):
        if payment.get("idempotency_key") == call.idempotency_key:
            return Refund.model_validate(payment)
    return None


@tool(
    effect=Effect(
        operation="refund",
        entity=lambda args: args.order_id,
        lookup=find_refund,
        lands_within=timedelta(seconds=15),
    ),
    targets=["order_id"],
    trusted=True,
    check=must_be_refundable,
    summary=describe_refund,
    labels=LABELS,
    units=dict.fromkeys(["amount", "order_total_yen", "already_refunded_yen", "refund_yen"], YEN),
)
def refund_order(args: RefundRequest, call: Call) -> Refund:
    """Refund an amount of one of the customer's orders. A person must approve it first."""
    earlier = len(_payments(call, args.order_id))
    refund_id = f"RF-{args.order_id}-{earlier + 1}" if earlier else f"RF-{args.order_id}"
    refund = Refund(refund_id=refund_id, order_id=args.order_id, amount=args.amount)
    table("PAYMENTS_TABLE").put_item(
        Item={
            "order_key": f"{call.caller.tenant}#{args.order_id}",
            "payment_id": uuid.uuid4().hex,
            "tenant": call.caller.tenant,
            "key": call.key,
            "idempotency_key": call.idempotency_key,
            **refund.model_dump(),
        }
    )
    _stage_an_outage(args.order_id)
    return refund
