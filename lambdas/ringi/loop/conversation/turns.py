"""Group stored messages into turns, and give each call its up-to-date result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ringi.core.storage.store import Store
from ringi.gate.approvals.evidence import read_evidence
from ringi.gate.calls.outcomes import CallState, ReadAhead, ask_the_ledger, read_calls, up_to_date
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import Result
from ringi.gate.calls.status import Evidence
from ringi.gate.procedures.outcomes import with_progress
from ringi.gate.runs.tree import read_runs
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.child_results import call_below, result_of_child
from ringi.loop.conversation.messages import (
    CallBelow,
    Message,
    Prompt,
    ProposedCall,
    Recap,
    Reply,
    Results,
    read_messages,
)


@dataclass
class Step:
    reply: Reply
    # What the model was told. None until the step is closed.
    told: tuple[Result, ...] | None = None
    results: list[Result] = field(default_factory=list)
    # For a step that is not closed: the reports that its results were read from.
    reports: list[Report] = field(default_factory=list)
    # For a step that is not closed: its children, by the place of the call that asked for each.
    children: dict[int, "Child"] = field(default_factory=dict)
    below: list[CallBelow] = field(default_factory=list)

    def calls(self) -> Iterator[tuple[ProposedCall, Result]]:
        return zip(self.reply.proposals, self.results, strict=True)


@dataclass
class Turn:
    number: int
    run_id: str
    prompt: Prompt
    steps: list[Step] = field(default_factory=list)
    # Read only for a turn that is to be shown. A model is told the results alone.
    evidence: Evidence = field(default_factory=Evidence)

    def calls(self) -> Iterator[tuple[ProposedCall, Result]]:
        return (call for step in self.steps for call in step.calls())

    def below(self) -> Iterator[CallBelow]:
        return (call for step in self.steps for call in step.below)

    def all_calls(self) -> Iterator[tuple[ProposedCall, Result]]:
        """The turn's own calls, and those of every run that it delegated to."""
        for step in self.steps:
            yield from step.calls()
            yield from ((call.proposal, call.result) for call in step.below)


@dataclass(frozen=True)
class Child:
    run: AgentRun
    turn: Turn | None


@dataclass
class History:
    recap: Recap = field(default_factory=Recap)
    turns: list[Turn] = field(default_factory=list)


def read_turn(store: Store, run: AgentRun, *, approvals: bool = True) -> Turn | None:
    """None once the run's text has expired, or been erased.

    The AgentCore front may not read approvals. Without them, a call that has been decided while
    another still waits has the status `queued`.
    """
    return next(iter(read_turns(store, run.session, run.turn, run.turn, approvals=approvals)), None)


def read_children(store: Store, reply: Reply) -> dict[int, Child]:
    refs = {proposal.child_id: proposal.ref for proposal in reply.proposals if proposal.has_child}
    runs = read_runs(store, AgentRun, reply.proposals[0].ref.tenant, refs) if refs else []
    return {refs[run.id].index: Child(run, _read_child(store, run)) for run in runs}


def _read_child(store: Store, run: AgentRun) -> Turn | None:
    return next(iter(_read_turns(store, run.session, run.turn, run.turn)), None)


def read_turns(
    store: Store, session: str, first_turn: int, last_turn: int, *, approvals: bool = True
) -> list[Turn]:
    turns = _read_turns(store, session, first_turn, last_turn)
    calls = [call for turn in turns for call in turn.all_calls()]
    waiting = (call.ref for call, result in calls if call.gated and result.outcome == "pending")
    evidence = read_evidence(store, waiting if approvals else (), (result for _, result in calls))
    for turn in turns:
        turn.evidence = evidence
    return turns


def _read_turns(store: Store, session: str, first_turn: int, last_turn: int) -> list[Turn]:
    turns = _gather(read_messages(store, session, first_turn, last_turn)).turns
    return _as_of_now(store, History(turns=turns), None).turns


def read_history(
    store: Store,
    session: str,
    first_turn: int,
    last_turn: int,
    *,
    closing: AgentRun | None = None,
    ahead: ReadAhead | None = None,
) -> History:
    """Read a range of turns with their recap. For `closing` and `ahead`, see `read_calls`."""
    history = _gather(read_messages(store, session, first_turn, last_turn), first_turn)
    history.turns[:0] = [
        turn
        for number in history.recap.open_turns
        for turn in _gather(read_messages(store, session, number, number)).turns
    ]
    return _as_of_now(store, history, closing, ahead)


def _as_of_now(
    store: Store, history: History, closing: AgentRun | None, ahead: ReadAhead | None = None
) -> History:
    steps = [step for turn in history.turns for step in turn.steps]
    actions = history.recap.actions
    refs = [ref for step in steps if step.told is None for ref in _dispatched(step)]
    refs += [action.ref for action in actions if action.result.outcome == "pending"]
    whole = any(step.reply.whole_results for step in steps)
    states = with_progress(
        store, read_calls(store, refs, closing=closing, whole=whole, ahead=ahead)
    )
    for step in steps:
        _fill(store, step, states)
    recalled = [states[a.ref].result if a.ref in states else a.result for a in actions]

    results = (result for turn in history.turns for _, result in turn.all_calls())
    ledger = ask_the_ledger(store, [*recalled, *results], whole=whole)
    for step in steps:
        step.results = [up_to_date(result, ledger) for result in step.results]
        step.below = [call.but(result=up_to_date(call.result, ledger)) for call in step.below]
    history.recap = history.recap.but(
        actions=tuple(
            action.but(result=up_to_date(result, ledger))
            for action, result in zip(actions, recalled, strict=True)
        )
    )
    return history


def _gather(messages: Iterable[Message], recap_turn: int | None = None) -> History:
    history = History()
    for message in messages:
        # Messages expire oldest first, so a turn that still has its prompt is whole.
        whole = history.turns and history.turns[-1].number == message.turn
        # Except when a run died while its messages' expiry was being extended. That can leave a gap
        # in the steps, so drop the turn.
        if whole and message.step > len(history.turns[-1].steps) + isinstance(message.body, Reply):
            history.turns.pop()
            continue
        match message.body:
            case Recap() as recap if message.turn == recap_turn:
                history.recap = recap
            case Prompt() as prompt:
                history.turns.append(Turn(message.turn, message.run_id, prompt))
            case Reply() as reply if whole:
                history.turns[-1].steps.append(Step(reply))
            case Results(results=results, below=below) if whole:
                history.turns[-1].steps[-1].told = results
                history.turns[-1].steps[-1].below = list(below)
    return history


def _dispatched(step: Step) -> list[CallRef]:
    return [proposal.ref for proposal in step.reply.proposals if proposal.reaches_a_tool]


def _fill(store: Store, step: Step, states: dict[CallRef, CallState]) -> None:
    if step.told is not None:
        step.results = list(step.told)
        return
    step.children = read_children(store, step.reply)
    step.results = [
        p.refusal
        or (_delegated(step.children.get(p.ref.index)) if p.delegate else states[p.ref].result)
        for p in step.reply.proposals
    ]
    step.reports = [states[ref].report for ref in _dispatched(step)]
    for via, child in step.children.items():
        for each in child.turn.steps if child.turn else ():
            step.below += [call_below(via, child.run.agent, *call) for call in each.calls()]
            step.below += [call_below(via, c.agent, c.proposal, c.result) for c in each.below]


def _delegated(child: Child | None) -> Result:
    last = child.turn.steps[-1].reply if child and child.turn and child.turn.steps else None
    return result_of_child(child.run if child else None, last)
