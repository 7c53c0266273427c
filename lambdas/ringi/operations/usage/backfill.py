"""Ask for the runs to be counted that were stored while nothing counted them, as under 0.1.0."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ringi.core.aws import client
from ringi.core.storage.store import Store, retry_lost_races
from ringi.core.telemetry import logger
from ringi.operations.usage.records import Backfill

SEGMENTS = 8


def begin_backfills(store: Store, table: str, deadline: float) -> None:
    """A deployment's registrar only finds the tenants. The reconciler then counts their runs."""
    client("dynamodb")  # made before any thread needs it
    with ThreadPoolExecutor(SEGMENTS) as pool:
        found = list(pool.map(partial(_tenants_in, table, deadline), range(SEGMENTS)))
    for tenant in set[str]().union(*found):
        _begin(store, tenant)


@retry_lost_races
def _begin(store: Store, tenant: str) -> None:
    store.commit([store.latest(Backfill(tenant=tenant)).but(after="")])


def _tenants_in(table: str, deadline: float, segment: int) -> set[str]:
    pages = (
        client("dynamodb")
        .get_paginator("scan")
        .paginate(
            TableName=table, Segment=segment, TotalSegments=SEGMENTS, ProjectionExpression="pk"
        )
    )
    tenants = set[str]()
    for page in pages:
        keys = (item["pk"]["S"].split("#") for item in page["Items"])
        tenants |= {parts[0] for parts in keys if parts[1:2] == ["run"]}
        if time.time() >= deadline:
            logger.warning("Time ran out before every tenant with earlier usage was found")
            break
    return tenants
