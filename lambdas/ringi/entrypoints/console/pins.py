"""The earlier turns that a chat keeps in sight, because their outcome is awaited or is news."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from ringi.core.storage.pages import read_page
from ringi.entrypoints.console.turns import ShownTurn, shown_turn
from ringi.gate.approvals.record import Approval, approvals_of
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.runs.tree import read_runs
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import read_turn
from ringi.loop.session import Session
from ringi.wire.callers import Caller

MOST_PINS = 10
# How many of a person's pending approvals are searched for turns that are no longer on the page.
_MOST_APPROVALS = 50
# An outcome that came this shortly before the latest message may not have been seen.
_UNSEEN = timedelta(seconds=10)


def pins_of(
    deployment: GateServices, caller: Caller, session: Session, turns: Sequence[ShownTurn]
) -> list[ShownTurn]:
    """`turns` are those on the page. The session's latest is in sight anyway."""
    if not turns:
        return []
    seen_until = turns[-1].run.created_at - _UNSEEN

    def is_news(turn: ShownTurn) -> bool:
        was_decided = any(call.approval_id for call in turn.calls)
        return bool(was_decided and turn.run.ended_at and turn.run.ended_at > seen_until)

    pins = [t for t in turns if t.number < session.turns and (t.is_live or is_news(t))]
    if len(turns) < session.turns - session.erased_turns:
        elsewhere = _awaiting_approval(deployment, caller) - {turn.run.id for turn in turns}
        pins += read_pins(deployment, caller, session, elsewhere)
    return sorted(pins, key=lambda turn: turn.number)[:MOST_PINS]


def read_pins(
    deployment: GateServices, caller: Caller, session: Session, run_ids: Iterable[str]
) -> list[ShownTurn]:
    """Leaves out any run that is not of this session, which is the caller's own."""
    store = deployment.store
    runs = read_runs(store, AgentRun, caller.tenant, run_ids)
    own = sorted((run for run in runs if run.session == session.name), key=lambda run: run.turn)
    return [shown_turn(deployment, caller, run, read_turn(store, run)) for run in own[:MOST_PINS]]


def _awaiting_approval(deployment: GateServices, caller: Caller) -> set[str]:
    page = read_page(
        deployment.store,
        Approval,
        [approvals_of(caller, "pending")],
        cursor=None,
        limit=_MOST_APPROVALS,
        back=False,
        wanted=lambda approval: approval.status == "pending",
    )
    return {approval.root_id or approval.call.run_id for approval in page.records}
