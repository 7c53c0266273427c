"""DynamoDB: a page of an index is picked out before it is evaluated.

The emulator sorts a whole partition and interprets the condition on each item, whatever the limit.
"""

import re
from bisect import bisect_left, bisect_right
from contextvars import ContextVar
from operator import itemgetter
from typing import Any

from ministack.services import dynamodb

from ringi_cli.local.emulator.wrappers import Doc, Fn, around

_RANGE = re.compile(r"\w+ = (:\w+) AND (\w+) (<|>|BETWEEN) (:\w+)(?: AND (:\w+))?")
_request: ContextVar[Doc | None] = ContextVar("request", default=None)
# No index can have this name.
_SORTED = "sorted rows"
# An item's sort key in the index, and then its own two keys.
_Row = tuple[str, str, str]
_PLACE = itemgetter(0)


def apply() -> None:
    @around(dynamodb, "_query")
    def query(original: Fn, request: Doc) -> Any:
        previous = _request.set(request)
        try:
            return original(request)
        finally:
            _request.reset(previous)

    @around(dynamodb, "_index_members")
    def members(original: Fn, table: Doc) -> Any:
        everything, request = original(table), _request.get() or {}
        condition = _RANGE.fullmatch(request.get("KeyConditionExpression", ""))
        if not (condition and "Limit" in request) or "ExclusiveStartKey" in request:
            return everything
        index, values = request["IndexName"], request["ExpressionAttributeValues"]
        partition, sort, relation, bound, upper = condition.groups()
        partition, bound = values[partition].get("S"), values[bound].get("S")
        if partition is None or bound is None:
            return everything
        rows = _sorted_rows(table, everything, index, partition, sort)
        start, end = 0, len(rows)
        if relation == "<":
            end = bisect_left(rows, bound, key=_PLACE)
        elif relation == ">":
            start = bisect_right(rows, bound, key=_PLACE)
        else:
            start = bisect_left(rows, bound, key=_PLACE)
            end = bisect_right(rows, values[upper]["S"], key=_PLACE)
        size = request["Limit"] + 1
        if request.get("ScanIndexForward", True):
            end = min(end, start + size)
        else:
            start = max(start, end - size)
        return {index: {partition: [row[1:] for row in rows[start:end]]}}

    @around(dynamodb, "_index_item")
    def index_item(original: Fn, table: Doc, pk: Any, sk: Any, item: Doc, add: bool) -> None:
        if known := table.get(dynamodb._INDEX_MEMBERS, {}).get(_SORTED):
            for index, hashes, ranges in dynamodb._index_key_schemas(table):
                known.pop((index, dynamodb._index_partition(item, hashes, ranges)), None)
        original(table, pk, sk, item, add)


def _sorted_rows(table: Doc, members: Doc, index: str, partition: str, sort: str) -> list[_Row]:
    """They are kept beside the emulator's own lists of members, until the partition changes."""
    if not (keys := members.get(index, {}).get(partition)):
        return []
    known: dict[tuple[str, str], list[_Row]] = members.setdefault(_SORTED, {})
    if (index, partition) not in known:
        items = table["items"]
        known[index, partition] = sorted(
            (items[pk][sk][sort]["S"], pk, sk) for pk, sk in keys if sk in items.get(pk, ())
        )
    return known[index, partition]
