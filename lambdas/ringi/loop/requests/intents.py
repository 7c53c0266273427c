"""Recognise a call that its client sends again.

An MCP client's retry is a new request with a new id. The ledger stops a second once-only effect,
but not a second approval, a second mail or a second repeatable effect.
"""

from typing import ClassVar, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.values import digest
from ringi.gate.calls.results import Result
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.later_effects import is_asked_afresh, is_overtaken
from ringi.wire.callers import Caller
from ringi.wire.codes import CallError

REMEMBERED_SECONDS = 600
# These turn a call away for now, and tell its caller to come back. So coming back must work.
_FOR_NOW = frozenset[CallError](("paused", "rate_limited", "circuit_open"))


class Intent(Record):
    """Names the run that answers a call. Racing calls write this one item, so only one wins."""

    table: ClassVar = Table.CONVERSATIONS
    retention: ClassVar = "conversation"

    name: str
    run_id: str = ""
    # For an Idempotency-Key whose request attached to an earlier run: that request.
    request_digest: str | None = None
    # The run's call was sent back, and an identical call has since been answered with the comment.
    heard: bool = Field(default=False, exclude_if=lambda heard: not heard)

    def key(self) -> Key[Self]:
        return Key(type(self), self.name)


def intent_of(caller: Caller, toolbox: str, call: ProposedCall) -> Intent | None:
    """None for a call that is harmless to make again: a plain read, or one that was refused."""
    if not call.needs_an_execution:
        return None
    who = [caller.user, caller.identity, caller.via, caller.client]
    what = [toolbox, call.ref.tool, call.arguments, call.occasion]
    return Intent(name=partition(caller.tenant, "intent", digest([who, what])))


def intent_of_key(tenant: str, keyed_run_id: str) -> Intent:
    return Intent(name=partition(tenant, "intent", keyed_run_id))


def as_a_retry(
    deployment: CallServices, intent: Intent, run: AgentRun, reason: str
) -> Intent | None:
    """The intent as it stands once an identical call has got its run. None if that call is new."""
    if run.ended_at is None:
        return intent
    if is_asked_afresh(run) or deployment.now() > run.ended_at + REMEMBERED_SECONDS:
        return None
    if not (turn := read_turn(deployment.store, run)):
        return None
    call, result = next(turn.calls())
    if result.outcome != "sent_back":
        return intent if _still_answers(deployment, run, call, result) else None
    # Sending back invites the same call again, perhaps once a receipt has been filed elsewhere.
    # But a client that only retries must hear the comment before an approver is asked again.
    has_new_reason = reason.strip() not in ("", turn.prompt.text.strip())
    return None if intent.heard or has_new_reason else intent.but(heard=True)


def _still_answers(
    deployment: CallServices, run: AgentRun, call: ProposedCall, result: Result
) -> bool:
    # A retry can start the execution just as the reconciler closes the run for having none. So
    # only the call's own result shows that nothing ran.
    if result.outcome == "denied" and (result.error in _FOR_NOW or run.reason == "not_started"):
        return False
    return not is_overtaken(deployment, run, call, result)
