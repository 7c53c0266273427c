"""Count the runs that the audit stream has news of."""

import uuid
from collections import defaultdict
from collections.abc import Sequence

from ringi.core.audit_events import OPERATIONS
from ringi.core.storage.receipts import IN_FLIGHT_SECONDS
from ringi.core.storage.store import Found
from ringi.core.telemetry import log_error
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.operations.audit.accounts import CLOSINGS
from ringi.operations.audit.stored_events import trail_of
from ringi.operations.usage.counting import RUNS_AT_A_TIME, count_new_runs, count_runs
from ringi.operations.usage.records import Recount
from ringi.wire.values import JsonObject

# The events after which a run is counted. A plain question has only one of them.
COUNTED = (
    "run.ended",
    "approval.requested",
    *CLOSINGS,
    "effect.accepted",
    "effect.done",
    "effect.failed",
    "effect.in_doubt",
    "effect.undone",
)
# Notifications wait behind the counting, so the reconciler takes whatever is left after this.
WORKING_SECONDS = 3


def count_stream(
    deployment: CallServices, records: Sequence[JsonObject], seen: Found | None = None
) -> None:
    """`seen` holds any runs that the caller has read since it was given the records.

    Raises only if runs could be neither counted nor left to the reconciler.
    """
    until = deployment.now() + WORKING_SECONDS
    runs: dict[str, dict[str, None]] = defaultdict(dict)
    for keys in (record["dynamodb"]["Keys"] for record in records):
        trail, kind = trail_of(keys), keys["sk"]["S"].rpartition("/")[2]
        if trail and kind in COUNTED and not trail[1].startswith(OPERATIONS):
            runs[trail[0]][trail[1]] = None
    for tenant, run_ids in runs.items():
        for first in range(0, len(run_ids), RUNS_AT_A_TIME):
            some = list(run_ids)[first : first + RUNS_AT_A_TIME]
            if deployment.now() < until:
                count_now_or_later(deployment, tenant, some, seen)
            else:
                count_later(deployment, tenant, some, deployment.now())


def count_now_or_later(
    deployment: CallServices, tenant: str, run_ids: Sequence[str], seen: Found | None = None
) -> None:
    try:
        runs = (seen.get(agent_run_key(tenant, run_id)) for run_id in run_ids) if seen else ()
        simple = [run for run in runs if run and _is_likely_counted_only_once(run)]
        counted = count_new_runs(deployment, tenant, simple)
        count_and_follow(deployment, tenant, [each for each in run_ids if each not in counted])
    except Exception as error:
        log_error("Usage was left to the reconciler", error)
        count_later(deployment, tenant, run_ids, deployment.now())


def _is_likely_counted_only_once(run: AgentRun) -> bool:
    return run.ended and run.has_only_read and run.charged.tokens == run.usage.total


def count_and_follow(deployment: CallServices, tenant: str, run_ids: Sequence[str]) -> None:
    now = deployment.now()
    counted = count_runs(deployment, tenant, run_ids)
    if again := [run.id for run in counted if _may_still_change(run, now)]:
        count_later(deployment, tenant, again, now + IN_FLIGHT_SECONDS)


def _may_still_change(run: AgentRun, now: float) -> bool:
    """A model call can outlast a cancelled run. Its tokens are then stored with no event."""
    has_just_ended = run.ended_at is not None and now < run.ended_at + IN_FLIGHT_SECONDS
    return has_just_ended and run.charged.tokens != run.usage.total


def count_later(
    deployment: CallServices, tenant: str, run_ids: Sequence[str], due_at: float
) -> None:
    name = uuid.uuid4().hex
    deployment.commit([Recount(id=name, tenant=tenant, run_ids=tuple(run_ids), due_at=due_at)])
