"""Chatting with an agent."""

import itertools
import uuid
from urllib.parse import quote, unquote

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from ringi.core.errors import NotFound, Refused
from ringi.core.identity import same_person
from ringi.core.values import digest
from ringi.entrypoints.api.sessions import session_summaries
from ringi.entrypoints.console.forms import json_from
from ringi.entrypoints.console.pins import MOST_PINS, pins_of, read_pins
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.turns import ShownTurn, shown_turn
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.attachments import BINARY_FORMATS, TEXT_FORMATS
from ringi.loop.conversation.turns import read_turn
from ringi.loop.events.reader import follow
from ringi.loop.requests import run_access
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.sessions import find_sessions, turns_after
from ringi.loop.requests.start import start_run
from ringi.loop.session import Session, session_of

router = Router()
TURNS, SESSIONS = 10, 20
WAIT_SECONDS = 10
# In base64 and in a form, this much stays inside the 6 MB that Lambda takes in one request.
MOST_ATTACHED_BYTES = 4_000_000
ATTACHABLE = ",".join(
    [
        *(f"image/{name}" for name in ("png", "jpeg", "gif", "webp")),
        *(f".{extension}" for extension in (*BINARY_FORMATS, *TEXT_FORMATS)),
    ]
)


class ChatQuery(BaseModel):
    # The last turn to show, and the page of sessions.
    until: int | None = Field(None, ge=1, le=10**7)
    cursor: str | None = None


class PinsQuery(BaseModel):
    # Run ids, with commas between them.
    runs: str = Field(pattern=rf"^[0-9a-f]{{32}}(,[0-9a-f]{{32}}){{0,{MOST_PINS - 1}}}$")


def _path(agent: str, session_id: str) -> str:
    return f"/chat/{agent}/{quote(session_id, safe='')}"


def _chat(visit: Visit, session: Session | None, refusal: Refused | None = None) -> Html:
    (deployment, caller), place = visit.asking, parsed(ChatQuery, visit.query)
    turns: list[ShownTurn] = []
    before = 0
    if session:
        last = min(place.until or session.turns, session.turns)
        before = max(session.erased_turns, last - TURNS)
        found = turns_after(deployment, session, before)
        wanted = itertools.takewhile(lambda pair: pair[1].number <= last, found)
        turns = [shown_turn(deployment, caller, run, turn) for run, turn in wanted]
    return page(
        visit,
        "chat.html",
        refusal,
        agents=[
            each
            for each in deployment.catalog.agents.values()
            if deployment.catalog.can_ask(each, caller)
        ],
        sessions=session_summaries(deployment, caller, place.cursor, SESSIONS),
        session=session,
        turns=turns,
        pins=pins_of(deployment, caller, session, turns) if session else [],
        attachable=ATTACHABLE,
        most_attached=MOST_ATTACHED_BYTES,
        earlier=before if session and before > session.erased_turns else None,
        place=place,
        path=_path,
        nonce=uuid.uuid4().hex,
    )


@router.get("/chat")
def new() -> Html:
    return _chat(visit_of(router), None)


@router.get("/chat/<agent>/<session_id>")
def resume(agent: str, session_id: str) -> Html:
    visit = visit_of(router)
    return _chat(visit, find_sessions(*visit.asking, unquote(session_id), agent)[0])


@router.post("/chat")
def send() -> Html:
    visit = visit_of(router)
    try:
        files = visit.form.get("attachments")
        attachments = json_from(files, "attachments") if files else None
        request = parsed(RunRequest, visit.form | {"attachments": attachments})
        # Sending one form twice starts one run.
        key = digest([visit.form.get("nonce"), request.agent, request.prompt, files])
        run = start_run(*visit.asking, request, key)
    except Refused as refusal:
        return _chat(visit, _session_of_the_form(visit), refusal)
    return redirect(visit.url(_path(run.agent, run.session_id), sent=1))


def _session_of_the_form(visit: Visit) -> Session | None:
    session_id, agent = (visit.form.get(name, "")[:128] for name in ("session_id", "agent"))
    try:
        return find_sessions(*visit.asking, session_id, agent)[0]
    except NotFound:
        return None


@router.get("/turns/<run_id>/live")
def turn_now(run_id: str) -> Html:
    """Long-poll for a change in the run. The cursor only detects it: the whole turn is rendered."""
    visit = visit_of(router)
    deployment, caller = visit.asking
    run, cursor = run_access.get_run(deployment, caller, run_id), visit.query.get("cursor")
    # While a person decides, the browser asks now and then, and holds no function open.
    if run.status == "running":
        news = follow(deployment, run, cursor, ("messages", "updates", "custom"), WAIT_SECONDS)
        run, cursor = news.run, news.cursor
    turn = shown_turn(deployment, caller, run, read_turn(deployment.store, run))
    return page(visit, "parts/turn.html", turn=turn, cursor=cursor, whole=False)


@router.get("/chat/<agent>/<session_id>/pins/live")
def pins_now(agent: str, session_id: str) -> Html:
    """A pin stays once it is on the page, so that its outcome can be read there."""
    visit = visit_of(router)
    session = find_sessions(*visit.asking, unquote(session_id), agent)[0]
    pins = read_pins(*visit.asking, session, set(parsed(PinsQuery, visit.query).runs.split(",")))
    return page(visit, "parts/pins.html", session=session, pins=pins, path=_path)


def _is_own_chat(visit: Visit, run: AgentRun) -> bool:
    return same_person(visit.asking[1], run.caller) and run.has_model and not run.ancestors


@router.get("/runs/<run_id>/chat")
def chat_of(run_id: str) -> Html:
    """Lead to a run's turn in its chat, or to the run's page if the reader has no such chat."""
    visit = visit_of(router)
    return _back_to(visit, run_access.get_run(*visit.asking, run_id))


def _back_to(visit: Visit, run: AgentRun) -> Html:
    blank = session_of(run)
    session = visit.deployment.store.latest(blank)
    if not (_is_own_chat(visit, run) and session.erased_turns < run.turn <= session.turns):
        return redirect(visit.url(f"/runs/{run.id}"))
    until = run.turn if run.turn <= session.turns - TURNS else None
    anchor = f"#t-{run.id}" if run.turn < session.turns else ""
    return redirect(visit.url(_path(run.agent, run.session_id), until=until) + anchor)


@router.get("/runs/<run_id>/cancel")
def ask_before_cancelling(run_id: str) -> Html:
    visit = visit_of(router)
    deployment, caller = visit.asking
    run = run_access.get_run(deployment, caller, run_id)
    if run.ended or run.leaving:
        return _back_to(visit, run)
    turn = shown_turn(deployment, caller, run, read_turn(deployment.store, run))
    return page(visit, "cancel.html", turn=turn)


@router.post("/runs/<run_id>/cancel")
def cancel(run_id: str) -> Html:
    visit = visit_of(router)
    run = run_access.get_run(*visit.asking, run_id)
    if not (same_person(visit.asking[1], run.caller) or "confirmed" in visit.form):
        return redirect(visit.url(f"/runs/{run.id}/cancel"))
    return _back_to(visit, run_access.cancel_run(*visit.asking, run_id))
