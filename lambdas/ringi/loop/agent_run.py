"""A run of Ringi's own loop: the gate's run, plus its session, model and delegation state."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field

from ringi.core.storage.records import Key, partition
from ringi.gate.runs.record import Run, Share, referenced_run, run_key
from ringi.loop.model.usage import Spend, Usage
from ringi.wire.text import Language as Language
from ringi.wire.values import Value


class SessionState(Value):
    """Where a run stands in its session."""

    session_id: str
    turn: int
    # The oldest turn that the model is sent. A recap stands for those before it.
    first_turn: int = 1
    language: Language
    # Distinguishes a repeat of the request from a different request with the same Idempotency-Key.
    request_digest: str | None = None
    untrusted_sources: tuple[str, ...] = ()
    # The run stored a memory, which must be erased with its session.
    remembered: bool = False
    # No record of its tree expires before this. None if no model step has set it yet.
    kept_until: float | None = None
    # Its records were extended beyond `conversation_days`, and are shortened again when it ends.
    kept_longer: bool = False


class LeftOut(Value):
    """What a run leaves out of its requests, because Bedrock refused one that had it."""

    # Earlier turns, by number. Their actions are in the recap.
    turns: tuple[int, ...] = ()
    # The attachments of all earlier turns.
    files: bool = False
    # This many of the run's own replies go back with no reasoning, and with simplified arguments.
    plain_steps: int = 0


class ModelState(Value):
    """What a run has asked of the model so far."""

    # Set when it is not the deployment's model: one that was asked for, or the fallback.
    model_id: str | None = None
    # Bedrock refused the history, so the run goes on with a recap in its place.
    recap_only: bool = False
    left_out: LeftOut = LeftOut()
    # `steps` counts the replies so far, and `attempts` the tries at the next one.
    steps: int = 0
    attempts: int = 0
    # How many of those attempts Bedrock throttled, and how many it failed in another way. The rest
    # failed in Ringi's own Lambda function.
    throttles: int = 0
    bedrock_failures: int = 0
    # The tool calls that the model has proposed, refused ones included.
    calls: int = 0
    # How many of those can change nothing, by themselves or through a delegate.
    reads: int = Field(default=0, exclude_if=lambda count: not count)
    usage: Usage = Usage()
    # `usage`, with its price. Release 0.1.0 did not store it.
    reported: Spend = Spend()
    # Settled spend, plus the worst case of each attempt whose usage is not known.
    charged: Spend = Spend()
    priced: bool = False


class SpendShare(Share):
    """A parent's caps cover its children, so it knows what each has spent."""

    usage: Usage
    reported: Spend = Spend()
    charged: Spend
    priced: bool


class AgentRun(Run, SessionState, ModelState):
    # False for a call to a toolbox, which is a run of one step.
    has_model: bool = True
    # For a run of one call that a person or a service started to undo an effect: that effect's key.
    undoes: str | None = None
    # For a toolbox's call that could be repeated: the idempotency keys of other runs' claims on
    # its entities, as the run ended. None if it was cut short, its own outcome was not known, or
    # there were too many to keep.
    claims_by_its_end: tuple[str, ...] | None = Field(
        default=None, exclude_if=lambda keys: keys is None
    )
    # The caller's own name for the request, which Ringi only hands back.
    caller_reference: str | None = None
    # For a child: the step and the call of its parent that asked for it.
    place: tuple[int, int] | None = None
    below: Mapping[str, SpendShare] = {}

    @classmethod
    def of(cls, run: Run) -> Self:
        """Convert a run that the gate has read. The gate keeps the loop's fields as extras."""
        return cls.model_validate(run.model_dump() | {"revision": run.revision})

    @staticmethod
    def spend_of(run: Run) -> Spend:
        """What a run has spent. Zero if it is not a run of the loop, and so has no model."""
        return Spend.model_validate(getattr(run, "charged", {}))

    @property
    def session(self) -> str:
        return session_partition(self.tenant, self.caller.user, self.agent, self.session_id)

    @property
    def has_only_read(self) -> bool:
        """False if that is unknown, as for the calls that release 0.1.0 stored."""
        return self.reads == self.calls

    @property
    def all_usage(self) -> Usage:
        return sum((share.usage for share in self.below.values()), self.usage)

    @property
    def all_charged(self) -> Spend:
        return sum((share.charged for share in self.below.values()), self.charged)

    @property
    def reported_cost(self) -> int | None:
        """In nanodollars, the price of the tokens that Bedrock reported for the whole tree.

        None for a run of release 0.1.0 in which that is mixed with a failed attempt's worst case.
        """
        reported = sum((share.reported for share in self.below.values()), self.reported)
        exact = (
            each for each in (reported, self.all_charged) if each.tokens == self.all_usage.total
        )
        return next((each.nanodollars for each in exact), None)

    def share(self, before: Share | None) -> Share:
        spent = {
            "usage": self.usage,
            "reported": self.reported,
            "charged": self.charged,
            "priced": self.priced,
        }
        return SpendShare.model_validate(dict(super().share(before)) | spent)


def session_partition(tenant: str, user: str, agent: str, session_id: str) -> str:
    return partition(tenant, "session", user, agent, session_id)


def agent_run_key(tenant: str, run_id: str) -> Key[AgentRun]:
    return Key(AgentRun, run_key(tenant, run_id).partition)


def referenced_agent_run(reference: str) -> Key[AgentRun]:
    return Key(AgentRun, referenced_run(reference).partition)
