"""Make the run that serves a delegation, to be stored with the reply that asks for it."""

from collections.abc import Mapping, Sequence

from ringi.core.storage.store import Change
from ringi.definitions.tools.tool import Attributes
from ringi.gate.runs.record import Ancestor
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Prompt, ProposedCall, message
from ringi.loop.model.prices import price_of
from ringi.loop.session import CHILD_SESSION, Session
from ringi.wire.values import JsonObject


def child_changes(
    deployment: CallServices,
    parent: AgentRun,
    proposal: ProposedCall,
    attributes: Attributes,
    briefing: JsonObject,
) -> list[Change]:
    agent, run_id = deployment.catalog.agents[str(proposal.delegate)], proposal.child_id
    now, options, ref = deployment.now(), deployment.options, proposal.ref
    above = Ancestor(id=parent.id, agent=parent.agent, created_at=parent.created_at)
    child = AgentRun(
        id=run_id,
        root_id=parent.root_id,
        ancestors=(*parent.ancestors, above),
        place=(ref.step, ref.index),
        agent=agent.name,
        caller=parent.caller,
        withholds_writes=parent.withholds_writes,
        session_id=CHILD_SESSION + run_id,
        turn=1,
        language=parent.language,
        execution=deployment.wiring.execution_arn(agent.name, run_id),
        created_at=now,
        traceparent=parent.traceparent,
        due_at=now + options.reconcile_after_seconds,
        untrusted_sources=parent.untrusted_sources,
        priced=price_of(options.model_id, options) is not None,
    )
    prompt = Prompt(
        text=proposal.arguments["task"],
        at=now,
        session_attributes=_only(attributes.session_attributes, agent.session_attributes),
        prompt_attributes=_only(attributes.prompt_attributes, agent.prompt_attributes),
        briefing=briefing,
        untrusted_sources=parent.untrusted_sources,
    )
    session = Session(
        tenant=child.tenant, user=child.caller.user, agent=agent.name, id=child.session_id, turns=1
    )
    event = child.event("run.requested", now, child.caller, parent=parent.id, root=child.root_id)
    return [child, session, message(child, 0, prompt), event]


def _only(attributes: Mapping[str, str], accepted: Sequence[str]) -> dict[str, str]:
    return {name: value for name, value in attributes.items() if name in accepted}
