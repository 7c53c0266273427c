"""A run's messages, one item each, in its session's order. No tool can read them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from ringi.core.storage.records import Key, Record, Table
from ringi.core.storage.store import Store
from ringi.core.values import canonical_json, digest
from ringi.definitions.answer_tool import NAME as FINAL_ANSWER
from ringi.definitions.tools.tool import Attributes
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.results import Result
from ringi.gate.procedures.records import calls_made_by
from ringi.loop.agent_run import AgentRun, LeftOut
from ringi.wire.attachments import Attachment
from ringi.wire.calls import CallKind, Outcome
from ringi.wire.codes import CallError
from ringi.wire.values import JsonObject, Value

MAX_ARGUMENT_CHARACTERS = 200


_RAN: tuple[Outcome, ...] = (
    "ok",
    "created",
    "replayed",
    "conflict",
    "error",
    "in_doubt",
    "accepted",
)
# With these errors, a tool did not get to say how far it had come.
_CUT_OFF = frozenset[CallError](
    ("run_ended", "tool_timeout", "tool_failed", "invalid_result", "result_too_large")
)


class Prompt(Attributes):
    type: Literal["prompt"] = "prompt"
    text: str
    at: float
    attachments: tuple[Attachment, ...] = ()
    # Earlier messages that a chat client sent along. Ringi has no record of them to verify.
    hearsay: str = ""
    # For a delegated run: the findings that its plan step builds on, and the sources of untrusted
    # text that its ancestors had read.
    briefing: JsonObject = {}
    untrusted_sources: tuple[str, ...] = ()

    @property
    def attributes(self) -> Attributes:
        return Attributes.model_validate(self.model_dump(include=set(Attributes.model_fields)))


class ProposedCall(Value):
    """One call of a reply."""

    ref: CallRef
    tool_use_id: str
    # Canonical if they are valid, and otherwise as the model wrote them.
    arguments: JsonObject
    # Set when the call was turned down at once, and never reached a tool or a person.
    refusal: Result | None = None
    # It is checked first, and runs only when the gate grants it.
    gated: bool = False
    # For a call to a toolbox: the policy sends it to a person, unless its check ends it first.
    reviewed: bool = False
    # For a call to a toolbox: what tells it from an identical call that is no retry of it, such as
    # the tick of a schedule, or the key of the effect that it undoes.
    occasion: str = Field(default="", exclude_if=lambda occasion: not occasion)
    untrusted: bool = False
    # Its tool is trusted, and no untrusted text can have chosen what it was asked.
    trusted: bool = False
    sends: bool = False
    # Copied from the tool's definition. Both are False in a call that release 0.1.0 stored.
    read_only: bool = False
    has_effect: bool = False
    # What a write acts on, in the model's spelling, if its arguments say.
    entity: str | None = None
    # The agent has no tool of this name.
    made_up: bool = False
    # For a delegation: the agent that is asked, and the step of a plan that it serves.
    delegate: str | None = None
    plan_step: int | None = None
    is_plan: bool = False
    is_procedure: bool = Field(default=False, exclude_if=lambda flag: not flag)
    citable: bool = False

    @property
    def kind(self) -> CallKind:
        return "plan" if self.is_plan else "delegation" if self.delegate else "tool"

    @property
    def reaches_a_tool(self) -> bool:
        return not (self.refusal or self.delegate)

    @property
    def has_child(self) -> bool:
        return bool(self.delegate and not self.refusal)

    @property
    def child_id(self) -> str:
        return digest(["child", self.ref.id])[:32]

    def citation(self, result: Result) -> str | None:
        """The tag by which an answer cites this call, once it has run."""
        return digest(self.ref.id)[:6] if self.citable and result.outcome in _RAN else None

    @property
    def may_act(self) -> bool:
        """Any tool may change something, unless it declares that it only reads."""
        is_a_tool = self.kind == "tool" and not self.made_up and self.ref.tool != FINAL_ANSWER
        return is_a_tool and (self.sends or not self.read_only)

    @property
    def only_reads(self) -> bool:
        return self.kind == "tool" and not self.may_act

    @property
    def needs_an_execution(self) -> bool:
        """For a call to a toolbox. A plain read, or a call that was refused at once, needs none."""
        return not self.refusal and (self.may_act or self.gated)

    @property
    def undeclared(self) -> bool:
        """Whether its tool leaves it unsaid if it reads or writes."""
        return self.may_act and not (self.has_effect or self.sends or self.gated)

    def left_in_doubt(self, result: Result) -> bool:
        """Whether it ended in an error, with no ledger entry, and may have acted all the same."""
        if not self.may_act or self.refusal or result.outcome != "error" or result.key:
            return False
        # A write with an effect runs only once it has claimed a key.
        return result.uncertain or (result.error in _CUT_OFF and not self.has_effect)


class CallBelow(Value):
    """A call that a delegated run made. `via` is the index of the delegation in the reply."""

    via: int
    agent: str
    proposal: ProposedCall
    result: Result
    # Whether it was in doubt at the time when the parent's model was told of it.
    was_in_doubt: bool


class Source(Value):
    tag: str
    agent: str
    ref: CallRef
    arguments: str
    outcome: Outcome


class Citations(Value):
    sources: tuple[Source, ...]
    # Tags in the answer that match no call that ran.
    unfounded: tuple[str, ...]


class Reply(Value):
    type: Literal["reply"] = "reply"
    # Empty for a wave of a plan, which no model wrote.
    model_id: str
    text: str
    reasoning: tuple[JsonObject, ...] = ()
    # See `loop/model/reasoning.py`. Release 0.1.0 stored none, so its reasoning is not sent back.
    fingerprints: tuple[str, ...] = ()
    # The order of its blocks, if that is not the usual one. See `layout_of`.
    layout: tuple[JsonObject, ...] = ()
    # What the request had to leave out before Bedrock gave this reply.
    left_out: LeftOut = LeftOut()
    proposals: tuple[ProposedCall, ...] = ()
    # Where the untrusted text came from that the model had read, in this turn or an earlier one.
    untrusted_sources: tuple[str, ...] = ()
    # An earlier plan of this run had been rejected, or had expired.
    plan_turned_down: bool = False
    # The run is top-level, and its agent has `cites=True`. Only a final answer has `citations`.
    cites: bool = False
    citations: Citations | None = None
    # The typed answer, if the agent declares one. `text` then holds it as JSON.
    output: JsonObject | None = None
    # False if release 0.1.0 stored it. That release's notice listed only unknown outcomes.
    gets_full_notice: bool = False
    # It holds a call to a toolbox, whose caller gets the result itself and not an excerpt.
    whole_results: bool = False


class Results(Value):
    """The results that the model was given for the previous reply, one for each call."""

    type: Literal["results"] = "results"
    results: tuple[Result, ...]
    below: tuple[CallBelow, ...] = ()


class Action(Value):
    """A call that could change something, kept after the rest of its turn has been trimmed."""

    ref: CallRef
    arguments: str | None
    result: Result
    at: float
    # Its tool does not say whether it reads or writes.
    undeclared: bool = False


class Recap(Value):
    """A summary that replaces all the turns before the history's window."""

    type: Literal["recap"] = "recap"
    actions: tuple[Action, ...] = ()
    # For each tool, how many more calls took effect than there is room to list.
    older: dict[str, int] = {}
    # The same, for calls that may or may not have changed something.
    older_unsure: dict[str, int] = {}
    # Turns whose runs had not ended, and so may yet act. They stay in the history whole.
    open_turns: tuple[int, ...] = ()
    untrusted_sources: tuple[str, ...] = ()


Body = Recap | Prompt | Reply | Results
_ORDER = ("recap", "prompt", "reply", "results")


class Message(Record):
    table: ClassVar = Table.CONVERSATIONS
    retention: ClassVar = "conversation"

    session: str
    turn: int
    run_id: str
    step: int
    body: Annotated[Body, Field(discriminator="type")]

    def owning_run(self, commit: Sequence[object]) -> str | None:
        """The run under which a large body is tracked for erasure: the parent, for a new child.

        Other bodies are found through their session, but a new child's session may never be
        committed.
        """
        new = (c for c in commit if isinstance(c, AgentRun) and c.ancestors and not c.revision)
        return next((c.ancestors[-1].id for c in new if c.id == self.run_id), None)

    def key(self) -> Key[Self]:
        return Key(type(self), self.session, _sort(self.turn, self.step, self.body.type))


def brief(arguments: JsonObject) -> str:
    text = canonical_json(arguments)
    return text if len(text) <= MAX_ARGUMENT_CHARACTERS else f"{text[:MAX_ARGUMENT_CHARACTERS]}…"


def _sort(turn: int, step: int, kind: str) -> str:
    return f"{turn:08d}.{step:03d}.{_ORDER.index(kind)}"


def turn_range(first: int, last: int) -> tuple[str, str]:
    return f"{first:08d}", f"{last:08d}.999"


def message(run: AgentRun, step: int, body: Body) -> Message:
    return Message(session=run.session, turn=run.turn, run_id=run.id, step=step, body=body)


def prompt_key(session: str, turn: int) -> Key[Message]:
    return Key(Message, session, _sort(turn, 0, "prompt"))


def reply_key(run: AgentRun, step: int) -> Key[Message]:
    return Key(Message, run.session, _sort(run.turn, step, "reply"))


def read_reply(store: Store, run: AgentRun, step: int) -> Reply | None:
    found = store.get(reply_key(run, step))
    return found.body if found and isinstance(found.body, Reply) else None


def read_messages(store: Store, session: str, first_turn: int, last_turn: int) -> Iterator[Message]:
    start, end = turn_range(first_turn, last_turn)
    return store.query(Message, session, start=start, end=end)


def read_proposals(store: Store, session: str, turn: int) -> list[ProposedCall]:
    """The turn's calls that have records of their own, in their tools' partitions."""
    bodies = (each.body for each in read_messages(store, session, turn, turn))
    replies = (body for body in bodies if isinstance(body, Reply))
    return [p for reply in replies for p in reply.proposals if p.reaches_a_tool]


def refs_with_records(store: Store, proposals: Sequence[ProposedCall]) -> list[CallRef]:
    """These calls, after those that their procedures have made."""
    made = calls_made_by(store, [each.ref for each in proposals if each.is_procedure])
    return [*made, *(each.ref for each in proposals)]
