"""Every tenant's totals, read from the table with the account's own credentials.

The API cannot give them, because each of its callers belongs to one tenant.
"""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from botocore.exceptions import NoCredentialsError

from ringi.core.errors import Invalid
from ringi.core.settings import Address, Options
from ringi.operations.periods import period_of
from ringi.operations.usage.records import (
    BACKFILLS,
    LANES,
    TENANTS,
    Counts,
    Total,
    summed,
    totals_partition,
)
from ringi.operations.usage.rows import row_of, totals_of
from ringi.wire.values import JsonObject
from ringi_cli import target
from ringi_cli.errors import CommandError
from ringi_cli.users import pools

THREADS = 8


def every_tenants_usage(
    stage: str | None, region: str | None, typed: Mapping[str, str | None]
) -> JsonObject:
    address, dynamodb = _deployed(stage, region) if stage else _local(region)
    if not address.usage_table:
        raise CommandError("That deployment keeps no totals yet. Deploy this release to it first.")
    try:
        period = period_of(Options(utc_offset_hours=address.utc_offset_hours), time.time(), **typed)
    except Invalid as refusal:
        raise CommandError(refusal.detail) from None

    def query(partition: str, first: str = " ", last: str = "") -> Iterator[JsonObject]:
        values = {":pk": partition, ":first": first, ":last": f"{last}~"}
        for page in dynamodb.get_paginator("query").paginate(
            TableName=address.usage_table,
            KeyConditionExpression="pk = :pk AND sk BETWEEN :first AND :last",
            ExpressionAttributeValues={name: {"S": value} for name, value in values.items()},
            ConsistentRead=True,
        ):
            yield from page["Items"]

    def counts_of(tenant: str) -> Counts:
        totals = (
            Total.model_validate_json(item["document"]["S"])
            for lane in range(LANES)
            for item in query(
                totals_partition(tenant, "agent", lane), str(period.first), str(period.last)
            )
        )
        return summed(each.counts for each in totals if each.kept_until > time.time())

    tenants = [item["sk"]["S"] for item in query(TENANTS)]
    with ThreadPoolExecutor(THREADS) as pool:
        counts = dict(zip(tenants, pool.map(counts_of, tenants), strict=True))
    return {
        "by": "tenant",
        "since": str(period.first),
        "until": str(period.last),
        "time_zone": str(period.zone),
        "complete": not list(query(BACKFILLS)),
        "total": totals_of(summed(counts.values())).model_dump(),
        "items": [row_of(*row).model_dump() for row in counts.items()],
        "next": None,
    }


def _deployed(stage: str, region: str | None) -> tuple[Address, Any]:
    try:
        address, found_in = pools.deployed_address(stage, region)
    except CommandError as error:
        if isinstance(error.__cause__, NoCredentialsError):
            raise CommandError("--all-tenants needs AWS credentials: set AWS_PROFILE.") from error
        raise
    return address, pools.own_client("dynamodb", found_in)


def _local(region: str | None) -> tuple[Address, Any]:
    if region or not target.is_local(None):
        raise CommandError("Name the deployment with --stage: --all-tenants does not use the API.")
    stack = target.local_record().stack
    stored = stack.client("ssm").get_parameters_by_path(Path="/ringi")["Parameters"]
    addresses = (Address.model_validate_json(each["Value"]) for each in stored)
    own = next(each for each in addresses if each.pool_id == stack.outputs["UserPoolId"])
    return own, stack.client("dynamodb")
