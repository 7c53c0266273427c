"""Calls, as a client is shown them. Pure."""

import json

from ringi.core.excerpts import MAX_RESULT_CHARACTERS, clipped
from ringi.gate.calls.results import PENDING, Result
from ringi.gate.calls.sentences import message_in_japanese
from ringi.gate.calls.status import Evidence, as_decided, status_of, steps_now, while_running
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import Step, Turn
from ringi.wire.calls import CallStatus, CallView
from ringi.wire.values import Json

# A turn's results share this. Twice this and the longest prompt stay inside Lambda's 6 MB.
RESULT_BYTES_IN_ALL = 1_000_000
# A page of turns or of events passes this only if its first part does.
PAGE_BYTES = 1_000_000
# Of an emoji, in a response.
_MOST_BYTES_PER_CHARACTER = 14


def response_bytes(value: Json) -> int:
    """The API escapes all but ASCII, and Lambda then escapes the body again."""
    return len(json.dumps(json.dumps(value)))


def call_views(run: AgentRun, turn: Turn) -> list[list[CallView]]:
    """Each step's calls."""
    share = RESULT_BYTES_IN_ALL // max(1, sum(1 for _ in turn.calls()))
    return [
        [
            _view(run, proposal, _so_far(run, step, result), share, turn.evidence)
            for proposal, result in step.calls()
        ]
        for step in turn.steps
    ]


def views_below(run: AgentRun, turn: Turn) -> list[tuple[ProposedCall, CallView]]:
    """The calls of the runs below it, without what their tools returned."""
    return [
        (
            call.proposal,
            _view(
                run,
                call.proposal,
                _so_far(run, step, call.result),
                RESULT_BYTES_IN_ALL,
                turn.evidence,
            ),
        )
        for step in turn.steps
        for call in step.below
    ]


def not_yet_run(proposal: ProposedCall, run: AgentRun) -> CallView:
    return _view(run, proposal, PENDING, RESULT_BYTES_IN_ALL, Evidence())


def _so_far(run: AgentRun, step: Step, result: Result) -> Result:
    return while_running(result) if step.told is None and not run.ended else result


def _fitted(run: AgentRun, value: Json, room: int) -> Json:
    # An agent's run shows what its model read. A toolbox's caller is a program, and needs it all.
    shown = clipped(value) if run.has_model else value
    if response_bytes(shown) <= room:
        return shown
    return clipped(value, min(room // _MOST_BYTES_PER_CHARACTER, MAX_RESULT_CHARACTERS))


def _status(
    run: AgentRun, proposal: ProposedCall, result: Result, evidence: Evidence
) -> CallStatus:
    if not proposal.has_child:
        result = result.but(uncertain=proposal.left_in_doubt(result))
    elif result.error == "cancelled":
        return "cancelled"
    elif result.outcome == "pending":
        return _status_of_delegation(run, proposal.child_id)
    return status_of(proposal.ref, result, run, evidence)


def _status_of_delegation(run: AgentRun, child_id: str) -> CallStatus:
    """It waits for whatever its child waits for, and the child for the runs below that."""
    tree = [share for run_id, share in run.below.items() if child_id in (run_id, share.parent_id)]
    if any(share.approvals for share in tree):
        return "waiting"
    if any(share.halted for share in tree):
        return "halted"
    return "held" if any(share.held for share in tree) else "running"


def _view(
    run: AgentRun, proposal: ProposedCall, result: Result, room: int, evidence: Evidence
) -> CallView:
    result = as_decided(proposal.ref, result, evidence)
    return CallView(
        id=proposal.ref.id,
        tool=proposal.ref.tool,
        kind=proposal.kind,
        arguments=proposal.arguments if result.arguments is None else result.arguments,
        edited=result.arguments is not None,
        outcome=result.outcome,
        error=None if result.outcome == "pending" else result.error,
        message=result.message,
        message_ja=message_in_japanese(result),
        result=_fitted(run, result.value, room),
        key=result.key,
        approval_id=proposal.ref.id if proposal.ref.id in run.all_approvals else result.approval_id,
        comment=result.comment,
        steps=steps_now(result, evidence),
        status=_status(run, proposal, result, evidence),
        summary=result.summary,
        held=result.is_held,
        child_run_id=proposal.child_id if proposal.child_id in run.below else None,
        uncertain=proposal.left_in_doubt(result),
    )
