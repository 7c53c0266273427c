"""The CloudFormation custom resource that gives the dev stage its demo orders."""

import json
import urllib.request
from datetime import date
from typing import Any

from ringi_examples.support.orders import Order
from ringi_examples.support.tables import table

# In the dev stage, a refund of this order is paid and then left in doubt, for trying settlement.
UNANSWERED_ORDER = "ORD-504"
DEMO_ORDERS = (
    ("tenant-a", "ORD-100", "customer-1", date(2026, 9, 23)),
    ("tenant-a", "ORD-200", "customer-1", None),
    ("tenant-a", "ORD-300", "customer-2", date(2026, 9, 25)),
    ("tenant-a", UNANSWERED_ORDER, "customer-1", date(2026, 9, 28)),
    ("tenant-b", "ORD-100", "customer-b", date(2026, 10, 1)),
)


def _seed() -> None:
    for tenant, order_id, owner, eta in DEMO_ORDERS:
        order = Order(
            tenant=tenant,
            order_id=order_id,
            owner=owner,
            status="shipped" if eta else "processing",
            eta=eta,
            total=5000,
        )
        table("ORDERS_TABLE").put_item(Item=order.model_dump(mode="json", exclude_none=True))


def handler(event: dict[str, Any], context: object) -> None:
    answer = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    answer |= {"PhysicalResourceId": "demo-orders", "Status": "SUCCESS"}
    try:
        if event["RequestType"] == "Create":
            _seed()
    except Exception as error:
        answer |= {"Status": "FAILED", "Reason": str(error)[:1000]}
    # The URL is signed for an empty content type.
    request = urllib.request.Request(
        event["ResponseURL"], json.dumps(answer).encode(), {"Content-Type": ""}, method="PUT"
    )
    urllib.request.urlopen(request, timeout=10).close()
