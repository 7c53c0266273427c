"""Index the approvals that release 0.1.0 stored, by who may decide them and by their entity.

A deployment's registrar does this.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ringi.core.aws import client
from ringi.core.storage.records import Key
from ringi.core.storage.store import Store, retry_lost_races
from ringi.core.telemetry import logger
from ringi.gate.approvals.earlier import note_requests
from ringi.gate.approvals.record import Approval
from ringi.gate.inbox.index import commit_in_parts, difference, note_group_audiences

SEGMENTS = 8


def index_stored_approvals(store: Store, table: str, deadline: float) -> None:
    """This is idempotent. It does every pending approval, and closed ones until the deadline."""
    with ThreadPoolExecutor(SEGMENTS) as pool:
        for pending, until in ((True, float("inf")), (False, deadline)):
            work = partial(_index_segment, store, table, pending, until)
            if not all(list(pool.map(work, range(SEGMENTS)))):
                logger.warning("Time ran out before every closed approval was indexed")


def _index_segment(store: Store, table: str, pending: bool, until: float, segment: int) -> bool:
    """False if time ran out."""
    for page in (
        client("dynamodb")
        .get_paginator("scan")
        .paginate(
            TableName=table,
            Segment=segment,
            TotalSegments=SEGMENTS,
            ConsistentRead=True,
            FilterExpression="sk = :record AND contains(by_tenant_pk, :list)",
            ExpressionAttributeValues={":record": {"S": "-"}, ":list": {"S": "#approvals#"}},
            ProjectionExpression="pk, by_tenant_pk, #ttl",
            ExpressionAttributeNames={"#ttl": "ttl"},
        )
    ):
        for item in page["Items"]:
            if time.time() >= until:
                return False
            if ("#approvals#pending#" in item["by_tenant_pk"]["S"]) == pending:
                index_approval(store, Key(Approval, item["pk"]["S"]), int(item["ttl"]["N"]))
    return True


@retry_lost_races
def index_approval(store: Store, key: Key[Approval], kept_until: float) -> None:
    """If someone changes the approval meanwhile, this runs again, so the last word is right."""
    approval = store.get(key)
    if approval and not approval.erased:
        note_requests(store, [approval], kept_until)
    while approval:
        note_group_audiences(store, [approval])
        missing, outdated = difference(store, approval)
        if not (missing or outdated):
            return
        commit_in_parts(store, [*(entry.but(until=kept_until) for entry in missing), *outdated])
        latest = store.get(key)
        approval = None if latest == approval else latest
