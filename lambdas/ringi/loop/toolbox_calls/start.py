"""Make a call to a toolbox: attach it to an identical one, or propose it to the gate."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ringi.core.audit_events import keyed_digest
from ringi.core.errors import OutOfService, ToolError
from ringi.core.identity import is_trusted_service
from ringi.core.storage.items import is_large
from ringi.core.storage.records import Record
from ringi.core.storage.store import Change, retry_lost_races
from ringi.core.trace_context import valid_traceparent
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.copies import copies_in
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.limits.pauses import agent_pause
from ringi.gate.limits.rates import start_window
from ringi.gate.policy import OUTSIDE_CALLER, Denial
from ringi.gate.proposals import Draft
from ringi.gate.published.records import InForce
from ringi.gate.run_endings import ending
from ringi.gate.undos import Undo
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.messages import Prompt, ProposedCall, Reply, message
from ringi.loop.conversation.secrets import masked
from ringi.loop.conversation.turns import Step, Turn
from ringi.loop.requests import start
from ringi.loop.requests.intents import as_a_retry, intent_of, intent_of_key
from ringi.loop.session import session_of
from ringi.loop.steps.tool_uses import described
from ringi.loop.toolbox_calls.reads import read_at_once
from ringi.loop.toolbox_calls.request import ToolboxCall, tool_for
from ringi.wire.callers import Caller


@dataclass(frozen=True)
class Made:
    run: AgentRun
    # The run is an earlier call's, and nothing new was started.
    attached: bool = False
    # Set if the run's records are at hand, which saves reading them again.
    turn: Turn | None = None


def make_call(
    deployment: GateServices,
    caller: Caller,
    request: ToolboxCall,
    idempotency_key: str | None,
    *,
    occasion: str = "",
    wait_until: float | None = None,
    traceparent: object = None,
) -> Made:
    """A plain read has ended on return, unless it is slow. Any other call has an execution.

    Calls made on different occasions, such as two ticks of a schedule, are never identical.
    `wait_until` shortens the wait for a read, for a request that has little time left.
    """
    tool = tool_for(deployment, caller, request)
    run = _new_run(deployment, caller, request, idempotency_key)
    run = run.but(traceparent=valid_traceparent(traceparent))
    made = _store(deployment, run, request, tool, occasion)
    run, turn = made.run, made.turn
    if turn and not run.ended:
        call = turn.steps[0].reply.proposals[0]
        is_plain_read = not call.needs_an_execution
        if is_plain_read and (ended := read_at_once(deployment, run, turn, wait_until)):
            return Made(ended, turn=turn)
    return _started(deployment, made)


def make_undo(
    deployment: GateServices,
    caller: Caller,
    request: ToolboxCall,
    idempotency_key: str | None,
    undo: Undo,
) -> Made:
    """Like `make_call`, for the call that undoes an effect. An agent may stand as the toolbox."""
    undone = str(undo.undoing.key.undone_key)
    run = _new_run(deployment, caller, request, idempotency_key, undoes=undone)
    # The arguments come from the ledger. Only a program's choice of effect could have been steered.
    if caller.identity in ("verified", "vouched"):
        run = run.but(untrusted_sources=())
    return _started(deployment, _store(deployment, run, request, undo.tool, undone, undo))


def make_publication(
    deployment: GateServices, caller: Caller, request: ToolboxCall, idempotency_key: str | None
) -> Made:
    """Like `make_call`, for the call that publishes a policy. An outside agent cannot make it."""
    run = _new_run(deployment, caller, request, idempotency_key).but(untrusted_sources=())
    [tool] = deployment.catalog.agents[request.toolbox].tools
    return _started(deployment, _store(deployment, run, request, tool, ""))


def _started(deployment: GateServices, made: Made) -> Made:
    # Also for a call that attached, in case the first request died before it got this far.
    start.start_execution(deployment, made.run, is_found_again=True)
    return Made(made.run, attached=made.attached)


def _new_run(
    deployment: GateServices,
    caller: Caller,
    request: ToolboxCall,
    key: str | None,
    undoes: str | None = None,
) -> AgentRun:
    run_id = start.keyed_run_id(caller, key) if key else uuid.uuid4().hex
    # A client may word its reason differently on each try.
    identity = request.model_dump(exclude={"reason"}, exclude_none=True)
    identity |= {"undoes": undoes} if undoes else {}
    now, trusted = deployment.now(), is_trusted_service(caller, deployment.options)
    return AgentRun(
        id=run_id,
        root_id=run_id,
        agent=request.toolbox,
        has_model=False,
        undoes=undoes,
        caller=caller,
        caller_reference=request.reference,
        # An undo may run under an agent. No request can name this session, and so continue it.
        session_id=f"undo/{run_id}" if undoes else run_id,
        turn=1,
        language=start.language_of(request.reason or "", "en"),
        untrusted_sources=() if trusted else (OUTSIDE_CALLER,),
        steps=1,
        calls=1,
        open_step=1,
        priced=True,
        execution=deployment.wiring.execution_arn(request.toolbox, run_id),
        request_digest=keyed_digest(key, identity) if key else None,
        created_at=now,
        due_at=now + deployment.options.reconcile_after_seconds,
    )


@retry_lost_races
def _store(
    deployment: GateServices,
    run: AgentRun,
    request: ToolboxCall,
    tool: AnyTool,
    occasion: str,
    undo: Undo | None = None,
) -> Made:
    prompt = Prompt(text=masked(request.reason or ""), at=run.created_at)
    propose = partial(_proposed, deployment, run, request, tool, prompt.text, occasion, undo)
    # The keys to read depend on the call, so it is first judged without the tenant's own set.
    in_force = InForce(tenant=run.tenant)
    call, proposed = propose(in_force)
    session = session_of(run)
    pause = agent_pause(run.tenant, run.agent)
    has_rate = deployment.catalog.agents[run.agent].policy.start_rate
    window = start_window(run.caller, run.agent).parts if has_rate else ()
    intent = intent_of(run.caller, run.agent, _as_if_allowed(call, tool))
    keyed = intent_of_key(run.tenant, run.id)
    wanted: list[Record | None] = [run, session, pause, keyed, intent, in_force, *window]
    found = deployment.store.read(record.key() for record in wanted if record)

    if stored := found.get(run.key()):
        start.require_same_request(stored.request_digest, run.request_digest)
        return Made(stored, attached=True)
    if (keyed := found.latest(keyed)).revision:
        start.require_same_request(keyed.request_digest, run.request_digest)
        if earlier := _read_run(deployment, run.tenant, keyed.run_id):
            return Made(earlier, attached=True)
    intent = intent and found.latest(intent)
    earlier = _read_run(deployment, run.tenant, intent.run_id) if intent else None
    # A request with this very key may have been stored between the reads.
    if earlier and earlier.id == run.id:
        return Made(earlier, attached=True)
    if intent and earlier and (retried := as_a_retry(deployment, intent, earlier, prompt.text)):
        notes = [retried] if retried != intent else []
        if run.request_digest:
            notes.append(keyed.but(run_id=earlier.id, request_digest=run.request_digest))
        if notes:
            deployment.commit(notes)
        return Made(earlier, attached=True)

    if found.latest(pause).paused:
        raise OutOfService(
            "paused", f"An operator has paused {'' if undo else 'the toolbox '}{run.agent}."
        )
    if (in_force := found.latest(in_force)).version:
        call, proposed = propose(in_force)
    run = run.but(reads=int(call.only_reads))
    reply = Reply(
        model_id="",
        text="",
        proposals=(call,),
        untrusted_sources=run.untrusted_sources,
        gets_full_notice=True,
        whole_results=True,
    )
    messages = [message(run, 0, prompt), message(run, 1, reply)]
    changes = [*start.admit(deployment, run, found), *messages, *proposed]
    if intent and not call.refusal:
        changes.append(intent.but(run_id=run.id, heard=False))
    changes += copies_in(call.ref, run.caller, undo.undoing) if undo else []
    undoes = {"undoes": run.undoes} if run.undoes else {}
    changes.append(run.event("run.requested", run.created_at, run.caller, "run", **undoes))
    run, its_own = ending(deployment, run, "succeeded", None) if call.refusal else (run, [run])
    session = found.latest(session)
    # A large body is uploaded before its commit, and an erasure finds it through its session.
    if not session.revision and any(map(is_large, messages)):
        deployment.commit([session])
        session = session.stored()
    deployment.commit([*its_own, *changes, session.but(turns=1, latest_run=run.id)])
    return Made(run.stored(), turn=Turn(1, run.id, prompt, [Step(reply)]))


def _as_if_allowed(call: ProposedCall, tool: AnyTool) -> ProposedCall:
    """A rule may have begun to deny a call since its first try, which may have run all the same."""
    if call.refusal:
        with suppress(ToolError):
            return call.but(refusal=None, arguments=validate(tool, call.arguments).canonical)
    return call


def _read_run(deployment: GateServices, tenant: str, run_id: str) -> AgentRun | None:
    return deployment.store.get(agent_run_key(tenant, run_id)) if run_id else None


def _proposed(
    deployment: GateServices,
    run: AgentRun,
    request: ToolboxCall,
    tool: AnyTool,
    reason: str,
    occasion: str,
    undo: Undo | None,
    in_force: InForce,
) -> tuple[ProposedCall, list[Change]]:
    # An approver reads the reason for an undo as the request itself, not as a model's words.
    said = "" if undo else reason
    draft = Draft(
        deployment, run, 1, in_force, reason=said, untrusted_sources=run.untrusted_sources
    )
    call = ProposedCall(
        ref=draft.ref(tool.name, 0), tool_use_id="", arguments=request.arguments, occasion=occasion
    )
    judged = draft.judge(call.ref, call.arguments)
    if isinstance(judged, Denial):
        refusal = draft.refuse(call.ref, call.arguments, judged.result).refusal
        return described(call, tool, judged.result).but(refusal=refusal), draft.changes()
    call = described(call, tool, judged).but(
        arguments=judged.args.canonical,
        gated=draft.accept(call.ref, judged, undo.undoing if undo else None).phase == "check",
        reviewed=judged.required is not None,
        untrusted=tool.untrusted,
    )
    return call, draft.changes()
