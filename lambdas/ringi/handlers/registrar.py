"""The custom resources that CloudFormation consults before it changes any tool, and after."""

import os
import time

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.core.settings import WIRING_VARIABLE, Options, Wiring
from ringi.core.storage.dynamodb import DynamoStore
from ringi.core.storage.records import Table
from ringi.gate.inbox.backfill import index_stored_approvals
from ringi.gate.ledger.known_operations import register
from ringi.gate.ledger.secret import create_secret
from ringi.gate.ledger.spellings import index_stored_entities
from ringi.handlers.custom_resource import provide
from ringi.operations.usage.backfill import begin_backfills
from ringi.wire.values import JsonObject

# The function has 15 minutes, and must answer CloudFormation within them.
APPROVALS_SECONDS = 13 * 60
TENANTS_SECONDS = 3 * 60


def handler(event: JsonObject, context: LambdaContext) -> None:
    provide(event, "operations", _prepare)


def _prepare(given: JsonObject, before: JsonObject) -> None:
    started = time.time()
    wiring = Wiring.model_validate_json(os.environ[WIRING_VARIABLE])
    store = DynamoStore(wiring, Options(), time.time)
    if "Deployed" in given:
        lists = (given.get(name, "").split() for name in ("Deployed", "Retiring", "Traits"))
        create_secret(wiring.bucket, register(store, *lists))
    # The ledger may hold entities that an older release stored, or that a restore brought back.
    if given.get("Ledger") != before.get("Ledger"):
        index_stored_entities(store, wiring.tables[Table.LEDGER])
    if given.get("Usage") != before.get("Usage"):
        begin_backfills(store, wiring.tables[Table.RUNS], time.time() + TENANTS_SECONDS)
    if given.get("Approvals") != before.get("Approvals"):
        deadline = started + APPROVALS_SECONDS
        index_stored_approvals(store, wiring.tables[Table.APPROVALS], deadline)
