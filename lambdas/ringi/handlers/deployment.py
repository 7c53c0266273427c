"""Put together the services that the layers ask for. Only handlers and the test kit do that."""

import functools
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ringi.core.directory import CognitoDirectory, Directory
from ringi.core.settings import OPTIONS_VARIABLE, WIRING_VARIABLE, Options, Wiring
from ringi.core.storage.dynamodb import DynamoStore
from ringi.core.storage.records import Record, Table
from ringi.core.storage.store import Change, Store
from ringi.definitions.agents import listed_agents
from ringi.definitions.catalog import Catalog
from ringi.definitions.doctor import with_doctor
from ringi.gate.calls.tool_requests import LambdaFunctions, ToolFunctions
from ringi.gate.published.toolbox import with_publishing
from ringi.gate.runs.executions import Executions, StepFunctions
from ringi.gate.runs.tree import carried_up
from ringi.loop.model.bedrock import Bedrock
from ringi.operations.metrics import announce


@dataclass(frozen=True, kw_only=True)
class Deployment:
    options: Options
    wiring: Wiring
    catalog: Catalog
    store: Store
    now: Callable[[], float]
    bedrock: Bedrock
    executions: Executions
    functions: ToolFunctions
    directory: Directory = field(default_factory=CognitoDirectory)

    @property
    def commit(self) -> Callable[[Sequence[Change]], None]:
        return functools.partial(_commit, self.store)


def _commit(store: Store, changes: Sequence[Change]) -> None:
    changes = carried_up(store, changes)
    if any(isinstance(change, Record) and change.table is Table.APPROVALS for change in changes):
        # Imported here, because a tool's function never stores an approval.
        from ringi.gate.inbox.index import commit_with_entries

        commit_with_entries(store, changes)
    else:
        store.commit(changes)
    announce(changes)


@functools.cache
def current() -> Deployment:
    options = Options.model_validate_json(os.environ[OPTIONS_VARIABLE])
    wiring = Wiring.model_validate_json(os.environ[WIRING_VARIABLE])
    catalog = Catalog.of(list(listed_agents(wiring.agents).values()), options)
    return Deployment(
        options=options,
        wiring=wiring,
        catalog=replace(catalog, agents=with_publishing(with_doctor(catalog.agents), current)),
        store=DynamoStore(wiring, options, time.time),
        now=time.time,
        bedrock=Bedrock(),
        executions=StepFunctions(wiring),
        functions=LambdaFunctions(wiring),
    )
