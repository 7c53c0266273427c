"""Task tokens. A token only wakes a run: the stored decision is the authority."""

from contextlib import suppress
from typing import ClassVar, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Retention, Table, partition
from ringi.core.storage.store import Delete, LostRace
from ringi.core.telemetry import log_error
from ringi.core.values import digest
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import Run, referenced_run


class TaskToken(Record):
    """Each token has its own item, so a slow attempt's stale token cannot replace a live one."""

    table: ClassVar = Table.APPROVALS
    retention: ClassVar[Retention | None] = "conversation"

    name: str
    token: str = Field(repr=False)

    def key(self) -> Key[Self]:
        return Key(type(self), self.name, digest(self.token))


def _tokens_of(run: Run) -> str:
    return partition(run.tenant, "tokens", run.id)


def park(deployment: RunServices, reference: str, token: str) -> Run | None:
    """Store the token, and return the run as it then stands."""
    key = referenced_run(reference)
    if not (run := deployment.store.get(key)):
        deployment.executions.wake(token)
        return None
    with suppress(LostRace):
        deployment.commit([TaskToken(name=_tokens_of(run), token=token)])
    # A decision is stored and then reads the tokens. Here we store the token and then read the run.
    # So if the two race, at least one sees the other and wakes the run.
    run = deployment.store.latest(run)
    if not (run.approvals or run.held_until):
        wake(deployment, run)
    return run


def wake(deployment: RunServices, run: Run) -> None:
    for stored in list(deployment.store.query(TaskToken, _tokens_of(run))):
        deployment.executions.wake(stored.token)
        deployment.commit([Delete(stored.key())])


def try_to_wake(deployment: RunServices, run: Run) -> None:
    """Wake a run after a change is stored. A failure is only logged: the reconciler will retry."""
    try:
        wake(deployment, run)
    except Exception as error:
        log_error("A run could not be woken", error)
