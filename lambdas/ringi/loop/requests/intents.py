"""Recognise a call that its client sends again.

An MCP client's retry is a new request with a new id. The ledger stops a second once-only effect,
but not a second approval, a second mail or a second repeatable effect.
"""

from typing import ClassVar, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.values import digest
from ringi.definitions.catalog import POLICY_TOOLBOX
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.results import EFFECT_DONE, Result
from ringi.gate.ledger.done_effects import latest_done
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import read_turn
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
    # For a repeatable effect: the idempotency keys of the effects that were already done on its
    # entity. Whatever the clocks say, none of them came after it.
    done_before: tuple[str, ...] = Field(default=(), exclude_if=lambda keys: not keys)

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


def answered_by(
    deployment: CallServices, intent: Intent, run: AgentRun, tool: AnyTool, call: ProposedCall
) -> Intent:
    """The intent as it is stored with a new run."""
    entity = call.entity if tool.effect and tool.effect.repeatable else None
    entries = latest_done(deployment, run.caller, entity) if entity else ()
    done_before = tuple(entry.idempotency_key for entry in entries)
    return intent.but(run_id=run.id, heard=False, done_before=done_before)


def as_a_retry(
    deployment: CallServices, intent: Intent, run: AgentRun, reason: str
) -> Intent | None:
    """The intent as it stands once an identical call has got its run. None if that call is new."""
    if run.ended_at is None:
        return intent
    # An undo or a policy may be asked for again at once. Its key stops a second effect.
    is_keyed = run.undoes or run.agent == POLICY_TOOLBOX
    if is_keyed or deployment.now() > run.ended_at + REMEMBERED_SECONDS:
        return None
    if not (turn := read_turn(deployment.store, run)):
        return None
    call, result = next(turn.calls())
    if result.outcome != "sent_back":
        return intent if _still_answers(deployment, intent, run, call, result) else None
    # Sending back invites the same call again, perhaps once a receipt has been filed elsewhere.
    # But a client that only retries must hear the comment before an approver is asked again.
    has_new_reason = reason.strip() not in ("", turn.prompt.text.strip())
    return None if intent.heard or has_new_reason else intent.but(heard=True)


def _still_answers(
    deployment: CallServices, intent: Intent, run: AgentRun, call: ProposedCall, result: Result
) -> bool:
    # A retry can start the execution just as the reconciler closes the run for having none. So
    # only the call's own result shows that nothing ran.
    if result.outcome == "denied" and (result.error in _FOR_NOW or run.reason == "not_started"):
        return False
    if result.steps:
        return not _has_a_step_overtaken(deployment, run, result)
    return not (call.entity and _is_overtaken(deployment, intent, run, call.entity, result))


def _has_a_step_overtaken(deployment: CallServices, run: AgentRun, result: Result) -> bool:
    """Whether another run has since acted on a step's entity, or has begun to undo a step."""
    standing = {step.key for step in result.steps if step.outcome in EFFECT_DONE}
    return any(
        (entry.run_id != run.id and (entry.settled_at or 0) > run.created_at)
        or (entry.undo and str(entry.effect) in standing)
        for entity in {step.entity for step in result.steps if step.entity}
        for entry in latest_done(deployment, run.caller, entity)
    )


def _is_overtaken(
    deployment: CallServices, intent: Intent, run: AgentRun, entity: str, result: Result
) -> bool:
    """After "scale to 3" and "scale to 5", another "scale to 3" is a new wish."""
    entries = list(latest_done(deployment, run.caller, entity))
    if any(entry.undo and str(entry.effect) == result.key for entry in entries):
        return True
    entries = [entry for entry in entries if entry.idempotency_key not in intent.done_before]
    done = {str(entry.effect): entry.settled_at or 0 for entry in entries}
    own = done.pop(result.key or "", None)
    if result.outcome == "created":
        # Its own effect is missing here if a later one of the same operation has followed it.
        since = own or run.created_at
    else:
        # What made a call stale was done while it waited.
        since = run.created_at if result.error == "stale" else run.ended_at or 0
    return any(at > since for at in done.values())
