"""A caller's own sessions. A session's key holds its user, so knowing an id grants nothing."""

from collections.abc import Iterator

from ringi.core.errors import NotFound
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.records import position
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.messages import Prompt, prompt_key
from ringi.loop.conversation.turns import Turn, read_turns
from ringi.loop.session import CHILD_SESSION, Session, sessions_of
from ringi.wire.callers import Caller

TURNS_AT_A_TIME = 25


def find_sessions(
    deployment: CallServices, caller: Caller, session_id: str, agent: str | None
) -> list[Session]:
    """One for each agent with which the caller has used this id."""
    if session_id.startswith(CHILD_SESSION):
        raise NotFound("session")
    keys = [
        Session(tenant=caller.tenant, user=caller.user, agent=name, id=session_id).key()
        for name in ([agent] if agent else deployment.catalog.agents)
    ]
    if not (sessions := deployment.store.existing(keys)):
        raise NotFound("session")
    return sessions


def list_sessions(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Page[Session]:
    """The caller's sessions, most recently used first."""
    oldest_kept = deployment.now() - deployment.options.conversation_days * 86_400
    return read_page(
        deployment.store,
        Session,
        [sessions_of(caller.tenant, caller.user)],
        cursor=cursor,
        limit=limit,
        back=True,
        wanted=lambda session: bool(session.listings()),
        down_to=position(oldest_kept),
    )


def first_prompts(deployment: CallServices, sessions: list[Session]) -> list[str]:
    """Empty where the prompt has expired."""
    keys = [prompt_key(session.name, session.erased_turns + 1) for session in sessions]
    found = map(deployment.store.read(keys).get, keys)
    return [each.body.text if each and isinstance(each.body, Prompt) else "" for each in found]


def turns_after(
    deployment: CallServices, session: Session, after: int
) -> Iterator[tuple[AgentRun, Turn]]:
    """Oldest first, without those that have expired or been erased."""
    store, first = deployment.store, max(after, session.erased_turns) + 1
    for start in range(first, session.turns + 1, TURNS_AT_A_TIME):
        turns = read_turns(store, session.name, start, start + TURNS_AT_A_TIME - 1)
        runs = store.read(agent_run_key(session.tenant, turn.run_id) for turn in turns)
        for turn in turns:
            if run := runs.get(agent_run_key(session.tenant, turn.run_id)):
                yield run, turn
