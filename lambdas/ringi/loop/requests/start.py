"""Start a run: take its session's next turn, store its prompt, and start its execution."""

import math
import re
import uuid
from contextlib import suppress

from ringi.core.audit_events import event_of_no_run, keyed_digest
from ringi.core.errors import Conflicting, Forbidden, Invalid, OutOfService, TooMany
from ringi.core.identity import is_trusted_service
from ringi.core.storage.items import is_large
from ringi.core.storage.records import Record
from ringi.core.storage.store import Change, Found, LostRace, retry_lost_races
from ringi.core.telemetry import log_error
from ringi.core.trace_context import valid_traceparent
from ringi.core.values import digest
from ringi.definitions.agents import Agent
from ringi.gate.calls.provenance import SERVICE_MESSAGE
from ringi.gate.limits.pauses import agent_pause
from ringi.gate.limits.rates import start_window
from ringi.gate.run_endings import close_if_dead, end_run
from ringi.gate.runs.executions import RunServices
from ringi.loop.agent_run import AgentRun, Language, agent_run_key
from ringi.loop.conversation import recaps
from ringi.loop.conversation.attachments import Content
from ringi.loop.conversation.attributes import SessionAttributes, merged
from ringi.loop.conversation.messages import Message, Prompt, message
from ringi.loop.conversation.turns import read_history
from ringi.loop.model.prices import price_of
from ringi.loop.requests.run_request import ChatRequest, RunRequest, prompt_of
from ringi.loop.session import Session
from ringi.wire.callers import Caller

_JAPANESE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")
_TWO_WORDS = re.compile(r"[A-Za-z]{2},? +[A-Za-z]")


def start_run(
    deployment: RunServices,
    caller: Caller,
    request: RunRequest,
    idempotency_key: str | None,
    traceparent: object = None,
) -> AgentRun:
    if idempotency_key:
        run_id = keyed_run_id(caller, idempotency_key)
        request_digest = keyed_digest(idempotency_key, request.model_dump(exclude_none=True))
    else:
        run_id, request_digest = uuid.uuid4().hex, None
    execution = deployment.wiring.execution_arn(request.agent, run_id)
    run = create_run(deployment, caller, request, run_id, execution, request_digest, traceparent)
    require_same_request(run.request_digest, request_digest)
    start_execution(deployment, run, is_found_again=bool(idempotency_key))
    return run


def require_same_request(first_digest: str | None, request_digest: str | None) -> None:
    if first_digest != request_digest:
        detail = "This Idempotency-Key was already used for a different request."
        raise Invalid("idempotency_key_reused", detail)


def start_execution(deployment: RunServices, run: AgentRun, *, is_found_again: bool) -> None:
    """Pass `is_found_again` if a retry of the request would find this run and start it.

    Otherwise nobody will try again, so a run whose execution cannot start is ended at once.
    """
    if run.ended:
        return
    try:
        deployment.executions.start(run)
    except Exception as error:
        log_error("An execution could not be started", error)
        if not is_found_again:
            end_run(deployment, run.key(), "failed", "not_started")
        detail = "The run could not be started. Send the request again."
        raise OutOfService("not_started", detail, run_id=run.id) from None


def keyed_run_id(caller: Caller, idempotency_key: str) -> str:
    client = [caller.client, caller.toolbox] if caller.toolbox else []
    return digest([caller.tenant, caller.user, idempotency_key, *client])[:32]


@retry_lost_races
def create_run(
    deployment: RunServices,
    caller: Caller,
    request: RunRequest,
    run_id: str,
    execution: str,
    request_digest: str | None = None,
    traceparent: object = None,
) -> AgentRun:
    """Returns the stored run if there is one with this id."""
    agent = agent_for(deployment, caller, request.agent)
    prompt = prompt_of(request, agent, deployment.now())
    if caller.identity == "service" and not is_trusted_service(caller, deployment.options):
        prompt = prompt.but(untrusted_sources=(SERVICE_MESSAGE,))
    session = Session(
        tenant=caller.tenant, user=caller.user, agent=agent.name, id=request.session_id or run_id
    )
    key, pause = agent_run_key(caller.tenant, run_id), agent_pause(caller.tenant, agent.name)
    kept = SessionAttributes(session=session.name)
    window = start_window(caller, agent.name).keys() if agent.policy.start_rate else []
    found = deployment.store.read([key, session.key(), pause.key(), kept.key(), *window])
    if stored := found.get(key):
        return stored
    if found.latest(pause).paused:
        raise OutOfService("paused", f"An operator has paused the agent {agent.name}.")
    session = found.latest(session)
    _require_free(deployment, session, run_id)

    now, options, turn = deployment.now(), deployment.options, session.turns + 1
    asked_for = request.model_id if isinstance(request, ChatRequest) else None
    model_id = asked_for if asked_for in agent.models else None
    run = AgentRun(
        id=run_id,
        root_id=run_id,
        agent=agent.name,
        caller=caller,
        session_id=session.id,
        turn=turn,
        first_turn=recaps.window_start(session.first_turn, turn),
        language=language_of(request.prompt, session.language),
        model_id=model_id,
        execution=execution,
        request_digest=request_digest,
        caller_reference=request.reference,
        withholds_writes=bool(request.withhold_writes),
        traceparent=valid_traceparent(traceparent),
        created_at=now,
        due_at=now + options.reconcile_after_seconds,
        priced=price_of(model_id or options.model_id, options) is not None,
    )
    admitted = admit(deployment, run, found)
    opening = _opening(deployment, run, request, prompt, found.latest(kept))
    # A large body is uploaded to S3 before its commit, and an erasure finds it through its session.
    # So store the session first.
    if not session.revision and any(map(is_large, opening)):
        deployment.commit([session])
        session = session.stored()
    deployment.commit(
        [
            *admitted,
            run,
            session.but(
                turns=turn,
                first_turn=run.first_turn,
                latest_run=run.id,
                asked_at=now,
                language=run.language,
            ),
            *_recap(deployment, session, run),
            *opening,
            run.event("run.requested", now, caller),
        ]
    )
    return run.stored()


def agent_for(deployment: RunServices, caller: Caller, name: str) -> Agent:
    """The agent, if this caller may ask it."""
    if caller.toolbox is not None:
        raise Forbidden("not_permitted", f"This token reaches only the toolbox {caller.toolbox}.")
    agents, specialists = deployment.catalog.agents, deployment.catalog.specialists
    known = deployment.catalog.askable
    if name not in known:
        cause = f"There is no agent {name!r}"
        if name in agents:
            is_toolbox = "is a toolbox, which takes a call at POST /v1/calls and no prompt"
            why = "takes work only from another agent" if name in specialists else is_toolbox
            cause = f"{name} {why}"
        raise Invalid("unknown_agent", f"{cause}. Try: {', '.join(known) or 'none'}.")
    require_admitted(deployment, caller, agents[name])
    return agents[name]


def require_admitted(deployment: RunServices, caller: Caller, agent: Agent) -> None:
    if not deployment.catalog.admits(agent, caller):
        detail = f"Only a member of {' or '.join(map(repr, agent.groups))} may use {agent.name}."
        if caller.identity == "asserted":
            detail += " A caller who has not signed in has only the `asserted_groups` setting."
        raise Forbidden("not_permitted", detail)


def _opening(
    deployment: RunServices,
    run: AgentRun,
    request: RunRequest,
    prompt: Prompt,
    kept: SessionAttributes,
) -> list[Record]:
    accepted = deployment.catalog.agents[run.agent].session_attributes
    values = merged(kept.values, request.session_attributes or {}, accepted)
    return [
        message(run, 0, prompt.but(session_attributes=values)),
        # Written on every turn, so that they expire with the last one.
        *([kept.but(values=values)] if values or kept.values else []),
        *(
            Content(session=run.session, turn=run.turn, index=index, data=upload.data)
            for index, upload in enumerate(request.attachments or ())
        ),
    ]


def _recap(deployment: RunServices, session: Session, run: AgentRun) -> list[Change]:
    """The recap that replaces the turns which this turn pushes out of the history's window."""
    if run.first_turn == session.first_turn:
        return []
    store, window = deployment.store, (run.session, session.first_turn, run.first_turn - 1)
    keys = [agent_run_key(run.tenant, turn.run_id) for turn in read_history(store, *window).turns]
    unended = [each.turn for each in map(store.read(keys).get, keys) if each and not each.ended]
    # Read again, since a run may have acted and ended between the two reads above.
    leaving = read_history(store, *window)
    oldest_kept = run.created_at - deployment.options.conversation_days * 86_400
    recap = recaps.without_expired_text(recaps.moved_on(leaving, unended), oldest_kept)
    return [Message(session=run.session, turn=run.first_turn, run_id=run.id, step=0, body=recap)]


def language_of(prompt: str, so_far: Language) -> Language:
    """A reply such as "ORD-100" or "OK" is in no language, so the session keeps its own."""
    if _JAPANESE.search(prompt):
        return "ja"
    return "en" if _TWO_WORDS.search(prompt) else so_far


def _require_free(deployment: RunServices, session: Session, run_id: str) -> None:
    """Raise if the session has a running run. A waiting or dead run does not count."""
    if session.latest_run == run_id:
        raise LostRace("The same request was stored between the reads")
    if not session.latest_run:
        return
    key = agent_run_key(session.tenant, session.latest_run)
    holder = deployment.store.get(key)
    if holder and holder.status == "running" and not close_if_dead(deployment, holder):
        detail = f"The run {holder.id} is still running in this session. Wait for it, or cancel it."
        raise Conflicting("session_busy", detail, run_id=holder.id)


def admit(deployment: RunServices, run: AgentRun, found: Found) -> list[Change]:
    """Count the run against its caller's rate, or raise. `found` holds the caller's window."""
    if not (rate := deployment.catalog.agents[run.agent].policy.start_rate):
        return []
    window, now = start_window(run.caller, run.agent).as_in(found), run.created_at
    if not (seconds := math.ceil(window.wait(rate, now))):
        return window.admit(rate, now, run.id)
    # One event for each time that the window fills, however many requests it then turns away.
    subject = f"{digest(window.name)[:16]}/{window.revision}"
    event = event_of_no_run(
        "limit.reached", run.caller, now, f"agent:{run.agent}", subject, error="rate_limited"
    )
    with suppress(LostRace):
        deployment.commit([event])
    what = "started too many runs" if run.has_model else "made too many calls"
    detail = f"You have {what}. Try again in {seconds} seconds."
    raise TooMany("rate_limited", detail, retry_after=seconds)
