"""Judge a tenant's past calls under a proposed set, and find those whose verdict would change.

Both verdicts use the code that is deployed now, so only the set can make them differ. No tool, and
no tool's check, is run.
"""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ringi.core.audit_events import Detail, event_of_no_run
from ringi.core.errors import Invalid
from ringi.core.identity import require_policy_admin
from ringi.core.storage.pages import read_page
from ringi.core.storage.records import position
from ringi.core.values import canonical_json
from ringi.definitions.procedures import Procedure
from ringi.gate.policy import Denial, Permit, deployed_policy, evaluate
from ringi.gate.published.records import InForce
from ringi.gate.published.sets import sets_in_force, sets_of, validated
from ringi.gate.requirements import RequiredStage
from ringi.gate.runs.record import runs_of_tenant
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.operations.policies.past_calls import PastCall, read_past_calls
from ringi.wire.callers import Caller
from ringi.wire.policies import ChangedCall, VerdictView, WhatIfView, joined
from ringi.wire.values import JsonObject

if TYPE_CHECKING:
    from ringi.definitions.cedar.sets import CedarSet

RUNS_AT_A_TIME = 100
# One answer ends after this long, or with this many changes, and has a cursor for the rest.
PAGE_SECONDS = 10
PAGE_CHANGES = 200
# Lambda's answer holds 6 MB, so longer arguments are cut short.
MAX_ARGUMENT_CHARACTERS = 500


def what_if(
    deployment: CallServices, caller: Caller, text: str, since: float, cursor: str | None = None
) -> WhatIfView:
    """The calls of the runs that began at `since` or later. An empty text removes every rule."""
    require_policy_admin(caller)
    rules, store, now = validated(deployment.catalog, text), deployment.store, deployment.now()
    if since > now:
        raise Invalid("invalid_period", "The period begins in the future, so it has no calls.")
    comparison = _Comparison(deployment, store.latest(InForce(tenant=caller.tenant)), text)
    declared = {agent.name for agent in deployment.catalog.declared}
    result, until = WhatIfView(next=cursor), time.monotonic() + PAGE_SECONDS
    while True:
        page = read_page(
            store,
            AgentRun,
            [runs_of_tenant(caller.tenant)],
            cursor=result.next,
            limit=RUNS_AT_A_TIME,
            back=True,
            wanted=lambda run: run.agent in declared,
            down_to=position(max(0, since)),
        )
        calls, gone = read_past_calls(store, page.records)
        result = joined(result, comparison.of(calls, gone, page.cursor))
        if not result.next or len(result.changes) >= PAGE_CHANGES or time.monotonic() > until:
            break
    # The answer shows other people's arguments, so the trail says who asked for it.
    tried: dict[str, Detail] = {
        "tried": rules.digest if rules else None,
        "shown": len(result.changes),
    }
    subject = f"policy/{uuid.uuid4().hex}"
    deployment.commit([event_of_no_run("policy.replayed", caller, now, "policy", subject, **tried)])
    return result


@dataclass(frozen=True)
class _Comparison:
    deployment: CallServices
    in_force: InForce
    text: str

    def of(self, calls: Sequence[PastCall], gone: int, cursor: str | None) -> WhatIfView:
        result = WhatIfView(gone=gone, next=cursor)
        for call in calls:
            line = call.run.line_of_agents
            before = self._judged(call, sets_in_force(self.deployment, self.in_force, line))
            after = self._judged(call, sets_of(self.deployment.catalog, self.text, line))
            is_the_same = _outcome(before) == _outcome(after)
            # The rules that read no facts may already show a change. If not, the others might.
            lacks_facts = any(isinstance(e, Permit) and e.awaits_facts for e in (before, after))
            if lacks_facts and is_the_same:
                result.undecided += 1
                continue
            result.replayed += 1
            if not is_the_same:
                result.changes.append(_changed(call, before, after))
        return result

    def _judged(self, call: PastCall, sets: Sequence["CedarSet"]) -> Permit | Denial:
        catalog, agent = self.deployment.catalog, call.run.agent
        policy, name = deployed_policy(self.deployment, agent), call.ref.tool
        tool = (catalog.reachable_tool if call.run.undoes else catalog.allowed_tool)(agent, name)
        if call.procedure:
            procedure, tool = catalog.allowed_tool(agent, call.procedure), None
            if isinstance(procedure, Procedure) and (tool := procedure.step_tool(name)):
                policy = procedure.policy_for(tool, policy)
        asserted = self.deployment.options.approvers_for_asserted
        return evaluate(policy, tool, call.arguments, replace(call.given, published=sets), asserted)


def _outcome(judged: Permit | Denial) -> tuple[str, Sequence[RequiredStage]]:
    """Another rule with the same result is no change. Other approvers are one."""
    required = judged.required if isinstance(judged, Permit) else None
    return judged.action, required.stages if required else ()


def _changed(call: PastCall, before: Permit | Denial, after: Permit | Denial) -> ChangedCall:
    return ChangedCall(
        call_id=call.ref.id,
        run_id=call.run.id,
        at=datetime.fromtimestamp(call.given.now or 0, UTC),
        agent=call.run.agent,
        tool=call.ref.tool,
        requester=call.run.caller.user,
        arguments=_shortened(call.arguments),
        before=_verdict(before),
        after=_verdict(after),
    )


def _shortened(arguments: JsonObject) -> JsonObject:
    text = canonical_json(arguments)
    is_short = len(text) <= MAX_ARGUMENT_CHARACTERS
    return arguments if is_short else {"…": text[:MAX_ARGUMENT_CHARACTERS]}


def _verdict(judged: Permit | Denial) -> VerdictView:
    stages = _outcome(judged)[1]
    return VerdictView(
        decision=judged.action,
        rules=list(dict.fromkeys(judged.rules or (judged.rule,))),
        approvers=[s.name + f" x{s.approvers}" * (s.approvers > 1) for s in stages],
    )
