"""Read a run's next events, waiting for some if there are none yet."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from ringi.core.services import Services
from ringi.core.spans import read_spans
from ringi.core.storage.store import Store
from ringi.gate.calls.progress import read_notes
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import Turn, read_children, read_turn
from ringi.loop.conversation.views import PAGE_BYTES, response_bytes
from ringi.loop.events.cursors import Cursor, parse_cursor
from ringi.loop.events.derivation import Scene, live_text, moves
from ringi.loop.events.text import read_live_text
from ringi.loop.requests.run_access import LONGEST_WAIT_SECONDS
from ringi.wire.events import Mode, RunEvent

# Between looks, while the model writes, while tools run and while a person decides.
TEXT_SECONDS, CALL_SECONDS, PERSON_SECONDS = 0.04, 0.1, 0.5


@dataclass(frozen=True)
class EventPage:
    run: AgentRun
    events: list[RunEvent]
    # None once the run has ended and all of it has been told.
    cursor: str | None


def follow(
    deployment: Services, run: AgentRun, after: str | None, modes: Collection[Mode], seconds: float
) -> EventPage:
    """The caller has already been allowed to see `run`, and these modes."""
    cursor, store = parse_cursor(run.id, after), deployment.store
    until = deployment.now() + min(seconds, LONGEST_WAIT_SECONDS)
    was_waiting = run.status == "waiting"
    while True:
        events, moved = _look(store, run, cursor, modes)
        # A run can begin to wait with no event. Say so, since its reader may then stop asking.
        began_to_wait = run.status == "waiting" and not was_waiting
        if events or moved is None or began_to_wait or deployment.now() >= until:
            return EventPage(run, events, str(moved) if moved else None)
        cursor = moved
        between_calls = CALL_SECONDS if cursor.replied else TEXT_SECONDS
        time.sleep(PERSON_SECONDS if run.status == "waiting" else between_calls)
        run = store.latest(run)


def _look(
    store: Store, run: AgentRun, cursor: Cursor, modes: Collection[Mode]
) -> tuple[list[RunEvent], Cursor | None]:
    if run.steps < cursor.step and not run.ended:
        if "messages" not in modes or not run.attempts or run.steps + 1 != cursor.step:
            return [], cursor
        offset = cursor.length if run.attempts == cursor.attempt else 0
        return live_text(Scene(run=run), cursor, read_live_text(store, run, offset))
    page: list[RunEvent] = []
    moved: Cursor | None = cursor
    size = 0
    scene = _read_scene(store, run, read_turn(store, run, approvals=False), cursor, modes, 0)
    for events, after in moves(scene, cursor):
        wanted = [event for event in events if event.mode in modes]
        size += response_bytes([event.model_dump(mode="json") for event in wanted])
        if page and size > PAGE_BYTES:
            break
        page += wanted
        moved = after
    return page, moved


def _read_scene(
    store: Store,
    run: AgentRun,
    turn: Turn | None,
    cursor: Cursor,
    modes: Collection[Mode],
    depth: int,
) -> Scene:
    steps = turn.steps[cursor.step - 1 :] if turn else []
    refs = [p.ref for step in steps for p in step.reply.proposals if p.reaches_a_tool]
    children = {}
    for number, step in enumerate(steps, start=cursor.step):
        here = cursor if number == cursor.step else Cursor()
        # An open step's results came from the children as it read them. A closed one's have ended.
        read = step.children if step.told is None else read_children(store, step.reply)
        for index, child in sorted(read.items()):
            if index not in here.finished:
                place = here.below.get(index, Cursor())
                scene = _read_scene(store, child.run, child.turn, place, modes, depth + 1)
                children[number, index] = scene
    return Scene(
        run=run,
        turn=turn,
        notes=read_notes(store, refs if "custom" in modes else []),
        spans=read_spans(store, run.tenant, run.id) if "debug" in modes else (),
        wants_state="values" in modes and not depth,
        depth=depth,
        children=children,
    )
