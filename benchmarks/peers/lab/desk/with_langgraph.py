"""LangGraph's standard agent, with the DynamoDB checkpointer, compression and overflow to S3."""

import os

from langchain.agents import create_agent  # type: ignore[import-not-found]
from langchain_aws import ChatBedrockConverse  # type: ignore[import-not-found]
from langgraph_checkpoint_aws import DynamoDBSaver  # type: ignore[import-not-found]

from .orders import INSTRUCTIONS, cancel, find_order


def lookup_order(order_id: str) -> dict[str, str]:
    """Give an order's status and tracking code."""
    return find_order(order_id)


def cancel_order(order_id: str) -> dict[str, str]:
    """Cancel an order."""
    return cancel(order_id)


GRAPH = create_agent(
    ChatBedrockConverse(model=os.environ["MODEL_ID"]),
    tools=[lookup_order, cancel_order],
    system_prompt=INSTRUCTIONS,
    # No expiry: nothing would expire within a run, and setting it up adds to the cold start.
    checkpointer=DynamoDBSaver(
        table_name=os.environ["STORE"],
        enable_checkpoint_compression=True,
        s3_offload_config={"bucket_name": os.environ["STORE"]},
    ),
)


def handler(event: dict[str, str], context: object) -> str:
    question = {"messages": [{"role": "user", "content": event["prompt"]}]}
    state = GRAPH.invoke(question, {"configurable": {"thread_id": event["session"]}})
    return str(state["messages"][-1].text)
