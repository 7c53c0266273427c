"""Strands Agents, with snapshot sessions on S3 and its default window of history."""

import functools
import os
from typing import Any

from strands import Agent, tool  # type: ignore[import-not-found]
from strands.models import BedrockModel  # type: ignore[import-not-found]
from strands.session import SnapshotSessionManager  # type: ignore[import-not-found]
from strands.storage import S3Storage  # type: ignore[import-not-found]

from .orders import INSTRUCTIONS, cancel, find_order


def lookup_order(order_id: str) -> dict[str, str]:
    """Give an order's status and tracking code."""
    return find_order(order_id)


def cancel_order(order_id: str) -> dict[str, str]:
    """Cancel an order."""
    return cancel(order_id)


MODEL = BedrockModel(model_id=os.environ["MODEL_ID"])
STORAGE = S3Storage(os.environ["STORE"])
TOOLS = [tool(lookup_order), tool(cancel_order)]


@functools.cache
def _agent(session: str) -> Any:
    """Kept between turns, which is Strands' best case: it reads a snapshot only once."""
    return Agent(
        model=MODEL,
        system_prompt=INSTRUCTIONS,
        tools=TOOLS,
        session_manager=SnapshotSessionManager(session, storage=STORAGE),
        callback_handler=None,
    )


def handler(event: dict[str, str], context: object) -> str:
    return str(_agent(event["session"])(event["prompt"])).strip()
