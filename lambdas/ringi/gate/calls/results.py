"""What became of a call, as the model and the user are told."""

from pydantic import Field

from ringi.core.values import canonical_json
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.calls import Outcome
from ringi.wire.codes import CallError, RelayedCode, call_error
from ringi.wire.procedures import StepView
from ringi.wire.text import Text, japanese_of
from ringi.wire.values import Json, JsonObject, Value

# The write's effect has happened, whether this call made it or an earlier one did.
EFFECT_DONE: tuple[Outcome, ...] = ("created", "replayed")
SUCCESSES: tuple[Outcome, ...] = ("ok", *EFFECT_DONE)
# The write was sent, and nobody knows yet whether its effect happens.
EFFECT_UNKNOWN: tuple[Outcome, ...] = ("accepted", "in_doubt")
NOT_FINAL: tuple[Outcome, ...] = ("pending", *EFFECT_UNKNOWN)
# An accepted call is not done yet, and nothing has gone wrong with it.
NO_FAILURES: tuple[Outcome, ...] = (*SUCCESSES, "accepted")
NOT_APPROVED: tuple[Outcome, ...] = ("rejected", "sent_back", "expired")

# With these errors, a tool or its service broke down. A tool's refusal has a code of its own.
BREAKDOWNS = frozenset[CallError](
    (
        "function_unavailable",
        "invalid_facts",
        "invalid_people",
        "invalid_result",
        "invalid_steps",
        "invalid_version",
        "knowledge_base_unavailable",
        "partly_done",
        "preview_too_large",
        "result_too_large",
        "schema_changed",
        "server_unavailable",
        "tool_failed",
        "tool_timeout",
    )
)


class Watch(Value):
    """The claim whose outcome is this call's outcome: its own, or an identical earlier one."""

    effect: EffectKey
    claim: int
    own: bool


class Result(Value):
    outcome: Outcome
    value: Json = None
    error: str | None = None
    message: str | None = None
    # Set if the rule or the tool that wrote the message also wrote it in Japanese.
    message_ja: str | None = Field(default=None, exclude_if=lambda words: words is None)
    key: str | None = None
    # Set while the effect is not settled, so that a later reader can ask the ledger again.
    watch: Watch | None = None
    approval_id: str | None = None
    comment: str | None = None
    summary: Text | None = Field(default=None, exclude_if=lambda words: words is None)
    # What really ran, when an approver edited the call.
    arguments: JsonObject | None = None
    # For a call with no ledger entry that ended in an error: it may have acted all the same.
    uncertain: bool = False
    # For a procedure: what became of each step.
    steps: tuple[StepView, ...] = Field(default=(), exclude_if=lambda steps: not steps)

    @property
    def is_held(self) -> bool:
        return (self.outcome, self.error) == (HELD.outcome, HELD.error)

    @property
    def broke_down(self) -> bool:
        return self.outcome == "error" and (self.uncertain or self.error in BREAKDOWNS)


PENDING = Result(outcome="pending", error="pending", message="This call has not run yet.")
HELD = Result(
    outcome="pending",
    error=call_error("circuit_open"),
    message="This call is approved, and waits for its tool's service to recover.",
)
NOT_PERFORMED = "It is certain that this action did not happen."
OUTCOME_UNKNOWN = (
    "The outcome is unknown: this action may or may not have happened. It is being settled. "
    "Tell the user that it is unknown, and do not try it again."
)
UNDER_WAY = (
    "This action was accepted and is under way. It is not done yet, and it will finish by itself. "
    "Tell the user so, and do not try it again."
)


def unsuccessful(outcome: Outcome, code: CallError | RelayedCode, message: str | Text) -> Result:
    return Result(
        outcome=outcome, error=code, message=str(message), message_ja=japanese_of(message)
    )


def denied(code: CallError, message: str | Text) -> Result:
    return unsuccessful("denied", code, message)


def errored(code: CallError | RelayedCode, message: str | Text) -> Result:
    return unsuccessful("error", code, message)


NOT_ALLOWED = denied("tool_not_allowed", "This agent may not use that tool.")
DEFINITION_CHANGED = denied(
    "definition_changed", "The tool or its policy changed while this call waited. It did not run."
)
OUT_OF_TIME = denied("timeout", "The run has used up its working time.")
STALE = denied("stale", "What this call acts on has changed since it was checked. It did not run.")
WITHHELD = denied(
    "write_withheld",
    "This run is a trial, in which nothing acts without approval. The call did not run. "
    "Do not try it again.",
)
NO_ANSWER = errored("tool_failed", "The tool did not answer.")


def unsettled_message(result: Result) -> str:
    """What to say of an effect that is not settled, in words that no tool has had a part in."""
    return UNDER_WAY if result.outcome == "accepted" else OUTCOME_UNKNOWN


def watched(watch: Watch, entry: Entry | None) -> Result:
    """What the ledger now says of a claim."""
    key = str(watch.effect)
    # A key passes to a later claim only after a certain failure.
    if entry and entry.claim > watch.claim:
        return errored("not_performed", NOT_PERFORMED).but(key=key)
    if entry and entry.state == "failed":
        return Result(outcome="error", error=entry.error, message=entry.message, key=key)
    if entry and entry.state == "done":
        repeat = "This had already been done, and was not done again."
        message = entry.message if watch.own else " ".join(filter(None, [repeat, entry.message]))
        outcome: Outcome = "created" if watch.own else "replayed"
        return Result(outcome=outcome, value=entry.result, message=message, key=key)
    if entry and entry.state == "accepted" and entry.acceptance:
        message = f"{UNDER_WAY} Its reference is {canonical_json(entry.acceptance.reference)}."
        return Result(outcome="accepted", message=message, key=key, watch=watch)
    message = OUTCOME_UNKNOWN
    # What an MCP server said is the answer to the call that it was sent, and to no other.
    if entry and entry.error == "remote_error" and entry.message and watch.own:
        message += f" {entry.message}"
    return Result(
        outcome="in_doubt",
        error=call_error("outcome_unknown"),
        message=message,
        key=key,
        watch=watch,
    )
