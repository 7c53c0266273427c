"""The events that take a reader from a cursor to where its run now stands. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ringi.core.spans import Span
from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.answer import answer_parts
from ringi.loop.conversation.turns import Step, Turn
from ringi.loop.conversation.views import call_views, not_yet_run
from ringi.loop.events.cursors import Cursor
from ringi.wire.calls import CallView
from ringi.wire.events import MODES, RunEvent
from ringi.wire.values import Json

# Only the root speaks to the user, and a child's end is the outcome of the call that asked for it.
_ROOT_ONLY = frozenset(("text", "reset", "notice", "ended"))


# Events that are delivered together, and the cursor after them. None: there will be no more.
Move = tuple[list[RunEvent], Cursor | None]


@dataclass(frozen=True, kw_only=True)
class Scene:
    """What was read, in this order, so that nothing in it is older than what it explains."""

    run: AgentRun
    turn: Turn | None = None
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    spans: Sequence[Span] = ()
    wants_state: bool = False
    depth: int = 0
    # By the step and the place of the call that asked for each.
    children: Mapping[tuple[int, int], "Scene"] = field(default_factory=dict)

    @cached_property
    def calls(self) -> list[list[CallView]]:
        return call_views(self.run, self.turn) if self.turn else []

    def event(self, kind: str, cursor: Cursor, /, **data: Json) -> RunEvent:
        return RunEvent(
            mode=MODES[kind],
            type=kind,
            run_id=self.run.id,
            depth=self.depth,
            agent=self.run.agent,
            step=cursor.step,
            data=data,
        )


def live_text(scene: Scene, cursor: Cursor, text: str) -> tuple[list[RunEvent], Cursor]:
    """`text` follows on from the cursor if its attempt is the same, and is otherwise whole."""
    attempt = scene.run.attempts
    if attempt == cursor.attempt:
        return _text(scene, cursor, text), cursor.after_text(text)
    # A retry may be about to repeat what the reader already has.
    if len(text) < cursor.length:
        return [], cursor
    events, cursor = _catch_up(scene, cursor, text)
    return events, cursor.but(attempt=attempt)


def moves(scene: Scene, cursor: Cursor) -> Iterator[Move]:
    for step in scene.turn.steps[cursor.step - 1 :] if scene.turn else ():
        if not cursor.replied:
            events, cursor = _reply(scene, cursor, step)
            yield events, cursor
        for move in _children(scene, cursor):
            yield move
            _, cursor = move
        events, cursor = _calls(scene, cursor, step)
        if step.told is None and step.reply.proposals and not scene.run.ended:
            yield events, cursor
            return
        if step.reply.proposals:
            events += _state(scene, cursor)
        events += _spans(scene, cursor)
        cursor = Cursor(run=cursor.run, step=cursor.step + 1)
        yield events, cursor
    if scene.run.ended:
        yield _ending(scene, cursor), None


def _children(scene: Scene, cursor: Cursor) -> Iterator[tuple[list[RunEvent], Cursor]]:
    for (step, index), child in scene.children.items():
        if step != cursor.step or index in cursor.finished:
            continue
        for events, after in moves(child, cursor.below.get(index, Cursor())):
            told = [event for event in events if event.type not in _ROOT_ONLY]
            if after:
                cursor = cursor.but(below=cursor.below | {index: after})
            else:
                told.append(
                    scene.event("call", cursor, **scene.calls[step - 1][index].model_dump())
                )
                below = {place: each for place, each in cursor.below.items() if place != index}
                cursor = cursor.but(below=below, finished=cursor.finished | {index})
            yield told, cursor


def _text(scene: Scene, cursor: Cursor, text: str) -> list[RunEvent]:
    return [scene.event("text", cursor, text=text)] if text else []


def _catch_up(scene: Scene, cursor: Cursor, whole: str) -> tuple[list[RunEvent], Cursor]:
    events = []
    if not cursor.holds_the_start_of(whole):
        events, cursor = [scene.event("reset", cursor)], cursor.without_text()
    rest = whole[cursor.length :]
    return [*events, *_text(scene, cursor, rest)], cursor.after_text(rest)


def _reply(scene: Scene, cursor: Cursor, step: Step) -> tuple[list[RunEvent], Cursor]:
    events, cursor = _catch_up(scene, cursor, step.reply.text)
    calls = [
        {"id": p.ref.id, "tool": p.ref.tool, "kind": p.kind, "arguments": p.arguments}
        for p in step.reply.proposals
    ]
    events += [scene.event("tool_call", cursor, **call) for call in calls]
    events.append(scene.event("reply", cursor, text=step.reply.text, calls=calls))
    events += [
        scene.event("plan", cursor, id=proposal.ref.id, **proposal.arguments)
        for proposal in step.reply.proposals
        if proposal.is_plan and not proposal.refusal
    ]
    events += [
        scene.event("call", cursor, **call.model_dump())
        for proposal, call in zip(step.reply.proposals, scene.calls[cursor.step - 1], strict=True)
        if proposal.refusal
    ]
    cursor = cursor.but(replied=True)
    return [*events, *_state(scene, cursor)], cursor


def _calls(scene: Scene, cursor: Cursor, step: Step) -> tuple[list[RunEvent], Cursor]:
    events = []
    asked, finished, notes = set(cursor.asked), set(cursor.finished), dict(cursor.notes)
    for index, call in enumerate(scene.calls[cursor.step - 1]):
        if index in finished or step.reply.proposals[index].refusal:
            continue
        # An approval's id ends in its call's index. A procedure may ask again, under another.
        if call.approval_id and (asking := int(call.approval_id.rpartition("-")[2])) not in asked:
            asked.add(asking)
            pending = call.approval_id in scene.run.approvals
            data = {"id": call.approval_id, "tool": call.tool, "pending": pending}
            events.append(scene.event("approval", cursor, **data))
        for note in scene.notes.get(call.id, ())[notes.get(index, 0) :]:
            notes[index] = notes.get(index, 0) + 1
            events.append(scene.event("progress", cursor, id=call.id, tool=call.tool, text=note))
        if call.outcome != "pending":
            finished.add(index)
            events.append(scene.event("call", cursor, **call.model_dump()))
    return events, cursor.but(asked=frozenset(asked), finished=frozenset(finished), notes=notes)


def _spans(scene: Scene, cursor: Cursor) -> list[RunEvent]:
    return [
        scene.event("span", cursor, **span.model_dump(exclude={"tenant", "run_id", "step"}))
        for span in scene.spans
        if span.step == cursor.step
    ]


def _ending(scene: Scene, cursor: Cursor) -> list[RunEvent]:
    run, turn = scene.run, scene.turn
    # Text of a model call that never gave a reply is taken back.
    events = [scene.event("reset", cursor)] if cursor.length else []
    events += _spans(scene, cursor)
    answer = answer_parts(run, turn)
    if answer and answer.notice:
        events.append(scene.event("notice", cursor, text=answer.notice))
    ended = {"status": run.status, "reason": run.reason, "answer": answer.text if answer else None}
    events += _state(scene, cursor, **ended)
    return [*events, scene.event("ended", cursor, **ended, usage=run.all_usage.model_dump())]


def _state(scene: Scene, cursor: Cursor, **ended: Json) -> list[RunEvent]:
    """The whole run as far as the cursor, however much further it has really got."""
    if not scene.wants_state or not scene.turn:
        return []
    steps = []
    for number, step in enumerate(scene.turn.steps[: cursor.step], start=1):
        calls = [
            call
            if number < cursor.step or proposal.refusal or proposal.ref.index in cursor.finished
            else not_yet_run(proposal, scene.run)
            for proposal, call in zip(step.reply.proposals, scene.calls[number - 1], strict=True)
        ]
        steps.append({"text": step.reply.text, "calls": [call.model_dump() for call in calls]})
    state = {"status": "running", "reason": None, "answer": None} | ended
    return [scene.event("state", cursor, prompt=scene.turn.prompt.text, steps=steps, **state)]
