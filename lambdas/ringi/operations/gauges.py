"""Gauges: metrics for lasting conditions, such as pending approvals, measured until they end."""

from concurrent.futures import ThreadPoolExecutor

from ringi.core.storage.records import position
from ringi.core.telemetry import Metric, logger
from ringi.definitions.agents import all_tools
from ringi.gate.approvals.record import Approval, approvals_in
from ringi.gate.ledger.entry import Entry, effects_in
from ringi.gate.limits.breakers import Circuit
from ringi.gate.runs.record import runs_of_tenant
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.operations.audit.vault import THREADS, Vault

# How many of each tenant's oldest records are examined.
SAMPLE = 100
RUNS_SAMPLED = 3
SEALED_WITHIN_SECONDS = 300

Gauges = dict[Metric, float]


def read_gauges(deployment: CallServices, vault: Vault) -> Gauges:
    # No table lists the tenants, but each has a folder of seals.
    with ThreadPoolExecutor(THREADS) as pool:
        tenants = list(pool.map(lambda name: _of_tenant(deployment, vault, name), vault.tenants()))
    totals: tuple[Metric, ...] = (
        "EffectsInDoubt",
        "ApprovalsPending",
        "UnsealedRuns",
        "OpenBreakers",
    )
    ages: tuple[Metric, ...] = ("OldestDoubtSeconds", "OldestApprovalSeconds")
    gauges: Gauges = {name: sum(each[name] for each in tenants) for name in totals}
    return gauges | {name: max((each[name] for each in tenants), default=0) for name in ages}


def _of_tenant(deployment: CallServices, vault: Vault, tenant: str) -> Gauges:
    store, now = deployment.store, deployment.now()
    # A position begins with the claim's time, so no entry has to be read.
    doubts = store.listed(
        Entry, [effects_in(tenant, "in_doubt")], after="", limit=SAMPLE, back=False
    )
    claimed = [int(place[: len(position(0))]) / 1000 for place, _ in doubts]

    rows = store.listed(
        Approval, [approvals_in(tenant, "pending")], after=position(now), limit=SAMPLE, back=False
    )
    keys = [key for _, key in rows]
    approvals = store.existing(keys)
    asked = [approval.created_at for approval in approvals if approval.status == "pending"]

    before = position(now - SEALED_WITHIN_SECONDS)
    runs = store.listed(
        AgentRun, [runs_of_tenant(tenant)], after=before, limit=RUNS_SAMPLED, back=True
    )
    run_ids = [key.partition.rpartition("#")[2] for _, key in runs]
    unsealed = [run_id for run_id in run_ids if not vault.slots(tenant, run_id)]

    tools = all_tools(deployment.catalog.agents.values())
    blanks = [Circuit(tenant=tenant, tool=tool.name) for tool in tools]
    circuits = map(store.read(blank.key() for blank in blanks).latest, blanks)
    # A breaker closes only at its next call, and this tenant may never make one.
    if broken := [each.tool for each in circuits if each.is_failing(now)]:
        logger.warning("Breakers are open", tenant=tenant, tools=broken)

    gauges: Gauges = {
        "OpenBreakers": len(broken),
        "EffectsInDoubt": len(claimed),
        "OldestDoubtSeconds": now - min(claimed, default=now),
        "ApprovalsPending": len(asked),
        "OldestApprovalSeconds": now - min(asked, default=now),
        "UnsealedRuns": len(unsealed),
    }
    if any(gauges.values()):
        logger.info("A tenant has open work", tenant=tenant, gauges=gauges, unsealed=unsealed)
    return gauges
