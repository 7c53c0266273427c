"""The instructions and the tools' logic, which every framework shares."""

import hashlib
import time

INSTRUCTIONS = "You answer questions about orders. Look an order up before you say where it is."
SLOW_PREFIX = "SLOW"
SLOW_SECONDS = 0.12


def tracking_code(order_id: str) -> str:
    return f"TRK{hashlib.sha256(order_id.encode()).hexdigest()[:12]}"


def find_order(order_id: str) -> dict[str, str]:
    if order_id.startswith(SLOW_PREFIX):
        time.sleep(SLOW_SECONDS)
    return {"order_id": order_id, "status": "shipped", "tracking": tracking_code(order_id)}


def cancel(order_id: str) -> dict[str, str]:
    """No question calls for it. It is here because a real agent has a tool that needs approval."""
    return find_order(order_id) | {"status": "cancelled"}
