"""A turn as the console shows it, read afresh each time, so that a reload loses nothing."""

from dataclasses import dataclass

from ringi.core.identity import is_operator
from ringi.entrypoints.api.approvals import views_of
from ringi.entrypoints.api.runs import run_view
from ringi.entrypoints.console.undo_offers import UndoOffer, undo_offers
from ringi.gate.calls.progress import read_notes
from ringi.gate.calls.results import EFFECT_DONE, EFFECT_UNKNOWN, Result
from ringi.gate.calls.sentences import sentence_for
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.decisions import get_approval
from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.answer import answer_parts
from ringi.loop.conversation.messages import Source
from ringi.loop.conversation.turns import Turn
from ringi.loop.conversation.views import call_views, views_below
from ringi.loop.delegation.reports import citations_of
from ringi.loop.events.text import read_live_text
from ringi.wire.approvals import ApprovalView
from ringi.wire.callers import Caller
from ringi.wire.calls import UNSETTLED, CallView
from ringi.wire.runs import RunView
from ringi.wire.text import Text


@dataclass(frozen=True)
class ShownCall:
    view: CallView
    # The latest word from a tool that is still at work.
    note: str | None
    # What a delegate called.
    below: list[CallView]


@dataclass(frozen=True)
class ShownTurn:
    run: RunView
    steps: list[tuple[str, list[ShownCall]]]
    # The answer, or as much as the model has written of its next reply.
    text: str
    # The end of the answer, in a box that no text of a model's can get into or imitate.
    last_word: str
    approvals: list[ApprovalView]
    undos: dict[str, UndoOffer]
    # The calls that its answer cites.
    sources: tuple[Source, ...]
    # Its place in its session.
    number: int

    @property
    def calls(self) -> list[CallView]:
        """Its own calls, and those of the runs below it."""
        calls = (call for _, calls in self.steps for call in calls)
        return [view for call in calls for view in (call.view, *call.below)]

    @property
    def watched(self) -> list[CallView]:
        """The calls that a person may be waiting on: writes, and whatever was up for approval."""
        return [
            call
            for call in self.calls
            if call.kind != "delegation"
            and (
                call.key
                or call.approval_id
                or call.steps
                or call.status in (*UNSETTLED, "cancelled")
            )
        ]

    @property
    def state(self) -> str:
        """Changes whenever there is something new to announce."""
        statuses = (call.status for call in self.watched if call.status != "running")
        return " ".join([self.run.status, *map(str, statuses)])

    @staticmethod
    def explanation(call: CallView) -> Text | None:
        """For a call with no message of its own that is true now."""
        explained = ("approved_waiting", "queued", "held", "being_undone", "undone", "cancelled")
        result = Result(outcome=call.outcome)
        return sentence_for(call.status, result) if call.status in explained else None

    @property
    def unsettled(self) -> bool:
        """Whether an effect's outcome is still to come, which can be long after the run's end."""
        steps = [step for call in self.calls for step in call.steps]
        outcomes = [step.outcome for step in steps] + [s.undo.outcome for s in steps if s.undo]
        return any(call.status in UNSETTLED for call in self.calls) or any(
            outcome in EFFECT_UNKNOWN for outcome in outcomes
        )

    @property
    def is_live(self) -> bool:
        return not self.run.ended_at or self.unsettled


def shown_turn(
    deployment: GateServices, caller: Caller, run: AgentRun, turn: Turn | None
) -> ShownTurn:
    view = run_view(run, turn, for_operator=is_operator(caller))
    answer = answer_parts(run, turn)
    approvals = [get_approval(deployment, caller, each) for each in run.all_approvals]
    below = [each for _, each in views_below(run, turn)] if turn else []
    done = (each for each in (*view.calls, *below) if each.outcome in EFFECT_DONE)
    citations = citations_of(run, turn) if turn and answer else None
    return ShownTurn(
        sources=citations.sources if citations else (),
        number=run.turn,
        undos=undo_offers(deployment, caller, (each.key for each in done)),
        run=view,
        steps=_steps(deployment, run, turn) if turn else [],
        text=answer.before_sources if answer else _so_far(deployment, run, turn),
        last_word=answer.last_word if answer else "",
        approvals=views_of(deployment, caller, approvals),
    )


def _so_far(deployment: GateServices, run: AgentRun, turn: Turn | None) -> str:
    if run.ended or not turn:
        return ""
    # The turn was read after the run, and may already hold the reply.
    if len(turn.steps) > run.steps:
        return "" if turn.steps[-1].reply.proposals else turn.steps[-1].reply.text
    return read_live_text(deployment.store, run, 0) if run.attempts else ""


def _steps(
    deployment: GateServices, run: AgentRun, turn: Turn
) -> list[tuple[str, list[ShownCall]]]:
    working = [p.ref for p, result in turn.calls() if result.outcome == "pending" or result.watch]
    notes = read_notes(deployment.store, [] if run.ended else working)
    below = {view.id: view for _, view in views_below(run, turn)}
    return [
        (
            step.reply.text,
            [
                ShownCall(
                    view,
                    next(reversed(notes.get(view.id, ())), None),
                    [below[call.proposal.ref.id] for call in step.below if call.via == index],
                )
                for index, view in enumerate(views)
            ],
        )
        for step, views in zip(turn.steps, call_views(run, turn), strict=True)
        if views
    ]
