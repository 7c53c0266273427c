"""Stands in for a directory, a licence server and a laptop vendor.

It only ever appends, so a change that was made twice would show in it.
"""

import functools
import os
import uuid
from typing import Any

import boto3


@functools.cache
def _table(name: str) -> Any:
    return boto3.resource("dynamodb").Table(name)


def append(tenant: str, employee: str, change: str, request: str) -> None:
    place = {"employee": f"{tenant}#{employee}", "id": uuid.uuid4().hex}
    _table(os.environ["JOURNAL_TABLE"]).put_item(
        Item=place | {"change": change, "request": request}
    )


def requests(tenant: str, employee: str, change: str) -> list[str]:
    """The idempotency key of each request that made this change."""
    # An employee has a handful of changes, which is far less than a page.
    found = _table(os.environ["JOURNAL_TABLE"]).query(
        KeyConditionExpression="employee = :employee",
        ExpressionAttributeValues={":employee": f"{tenant}#{employee}"},
        ConsistentRead=True,
    )
    return [item["request"] for item in found["Items"] if item["change"] == change]
