"""Orders."""

import re
import unicodedata
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ringi import Call, Caller, Text, ToolError, tool
from ringi_examples.support.tables import table


def _order_id(typed: str) -> str:
    """Takes the id as people type it: ord100, ＯＲＤ－１００ and #ORDー100 are all ORD-100."""
    match = re.fullmatch(
        r"#?ORD ?[-‐–—―−ー]? ?([0-9]{1,12})", unicodedata.normalize("NFKC", typed).strip().upper()
    )
    if not match:
        why = Text(en="An order id looks like ORD-100.", ja="注文番号は ORD-100 のような形式です。")
        raise ToolError("invalid_order_id", why)
    return f"ORD-{match[1]}"


OrderId = Annotated[
    str, Field(description="An order id, such as ORD-100."), AfterValidator(_order_id)
]


class OrderQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order_id: OrderId


class OrderStatus(BaseModel):
    order_id: str
    status: Literal["processing", "shipped", "delivered", "cancelled"]
    eta: date | None = None


class Order(OrderStatus):
    tenant: str
    owner: str
    total: int
    refundable: bool = True


def own_order(caller: Caller, order_id: str) -> Order:
    """Another person's order answers as a missing one does."""
    key = {"tenant": caller.tenant, "order_id": order_id}
    item = table("ORDERS_TABLE").get_item(Key=key, ConsistentRead=True).get("Item")
    if not item or item["owner"] != caller.user:
        why = Text(
            en=f"The customer has no order {order_id}.",
            ja=f"このお客様の注文に {order_id} はありません。",
        )
        raise ToolError("order_not_found", why)
    return Order.model_validate(item)


@tool(read_only=True, trusted=True)
def get_order_status(args: OrderQuery, call: Call) -> OrderStatus:
    """Get the status of one of the customer's orders, and its expected delivery date if known."""
    return own_order(call.caller, args.order_id)
