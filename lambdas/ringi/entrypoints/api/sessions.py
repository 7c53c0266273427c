"""Routes for sessions."""

from datetime import datetime
from typing import Annotated
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Path, Query
from pydantic import BaseModel, Field

from ringi.core.errors import Conflicting, NotFound, OutOfService
from ringi.core.identity import is_operator
from ringi.entrypoints.api.common import Cursor, Items, Limit, asking, moment
from ringi.entrypoints.api.runs import run_view
from ringi.gate.calls.tool_requests import GateServices
from ringi.loop.conversation.attributes import SessionAttributes
from ringi.loop.conversation.views import PAGE_BYTES, response_bytes
from ringi.loop.requests.sessions import find_sessions, first_prompts, list_sessions, turns_after
from ringi.operations.erasure.sessions import WORKING_SECONDS, erase_session
from ringi.wire.callers import Caller
from ringi.wire.runs import RunView

router = Router()
TITLE_CHARACTERS = 80

SessionId = Annotated[str, Path(max_length=400)]
AgentName = Annotated[
    str | None, Query(max_length=64, description="If you have used the id with several agents.")
]
After = Annotated[int, Query(ge=0, le=10**7, description="The `next` of the page before.")]


class SessionView(Items[RunView]):
    id: str
    agent: str
    session_attributes: dict[str, str]


class SessionSummary(BaseModel):
    id: str
    agent: str
    title: str = Field(description="The start of its first prompt, until that expires.")
    asked_at: datetime


class ErasedSession(BaseModel):
    id: str
    agents: list[str]


def session_summaries(
    deployment: GateServices, caller: Caller, cursor: str | None, limit: int
) -> Items[SessionSummary]:
    page = list_sessions(deployment, caller, cursor, limit)
    summaries = [
        SessionSummary(
            id=session.id,
            agent=session.agent,
            title=prompt[:TITLE_CHARACTERS],
            asked_at=moment(session.asked_at or 0),
        )
        for session, prompt in zip(
            page.records, first_prompts(deployment, page.records), strict=True
        )
    ]
    return Items(items=summaries, next=page.cursor)


@router.get("/v1/sessions", summary="List your sessions, the latest first")
def index(cursor: Cursor = None, limit: Limit = 25) -> Items[SessionSummary]:
    return session_summaries(*asking(router), cursor, limit)


@router.get("/v1/sessions/<session_id>", summary="Read a session's turns, oldest first")
def show(
    session_id: SessionId, agent: AgentName = None, cursor: After = 0, limit: Limit = 25
) -> SessionView:
    deployment, caller = asking(router)
    found = find_sessions(deployment, caller, unquote(session_id), agent)
    if not (sessions := [session for session in found if session.turns > session.erased_turns]):
        raise NotFound("session")
    session, *others = sessions
    if others:
        names = ", ".join(each.agent for each in sessions)
        raise Conflicting("ambiguous_session", f"Add ?agent= with one of: {names}.")
    views, size, following = list[RunView](), 0, None
    for run, turn in turns_after(deployment, session, cursor):
        view = run_view(run, turn, for_operator=is_operator(caller))
        size += response_bytes(view.model_dump(mode="json"))
        if len(views) == limit or (views and size > PAGE_BYTES):
            following = str(turn.number - 1)
            break
        views.append(view)
    blank = SessionAttributes(session=session.name)
    return SessionView(
        id=session.id,
        agent=session.agent,
        session_attributes=deployment.store.latest(blank).values,
        items=views,
        next=following,
    )


@router.delete("/v1/sessions/<session_id>", summary="Cancel a session's runs, and erase its text")
def erase(session_id: SessionId, agent: AgentName = None) -> ErasedSession:
    deployment, caller = asking(router)
    sessions = find_sessions(deployment, caller, unquote(session_id), agent)
    until = deployment.now() + WORKING_SECONDS
    if not all(erase_session(deployment, caller, session, until) for session in sessions):
        detail = "This long session is only partly erased. Send the request again to go on."
        raise OutOfService("partly_erased", detail, retry_after=1)
    return ErasedSession(id=sessions[0].id, agents=[session.agent for session in sessions])
