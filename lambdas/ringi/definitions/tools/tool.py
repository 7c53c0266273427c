"""A tool is defined once. Its schema, validation, function, role and state all follow."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Generic, Never, TypeVar

from pydantic import BaseModel

from ringi.core.errors import DefinitionError
from ringi.core.identity import APPROVERS
from ringi.definitions.field_checks import (
    given,
    require_flag,
    require_function,
    require_group,
    require_list,
    require_period,
    require_text,
    require_type,
)
from ringi.definitions.limits import Breaker
from ringi.definitions.tools.descriptions import Labels, Summary, require_labels
from ringi.definitions.tools.direct_calls import require_that_writes_may_run
from ringi.definitions.tools.original import Original
from ringi.definitions.tools.reviews import Review
from ringi.definitions.tools.signatures import is_model, read_signature
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject, Value

Args = TypeVar("Args", bound=BaseModel)
Output = TypeVar("Output", bound=BaseModel)

TOOL_NAME = r"[a-zA-Z0-9_-]{1,64}"
MAX_ENTITY_LENGTH = 256
MAX_VERSION_LENGTH = 128
# The argument that Ringi adds to a tool with `again`, by which a call names an earlier effect.
FOLLOWS = "follows"
LONGEST_TIMEOUT = timedelta(minutes=14)
_NO_LABELS: Labels = {}


Progress = Callable[[str], None]


def unheard(note: str) -> None:
    """The default `progress`, which drops the note."""


def no_steps(tool: object) -> list[Any]:
    """The default `earlier_steps`, for a call that has no unfinished steps before it."""
    return []


class Attributes(Value):
    session_attributes: dict[str, str] = {}
    prompt_attributes: dict[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a tool knows about the call that it serves. None of it comes from the model."""

    # For whom the call is made. Use it to decide what they may touch.
    caller: Caller
    run_id: str
    # The client chose these, so use them as context and never to decide what a caller may do.
    session_attributes: Mapping[str, str] = field(default_factory=dict)
    # The same, for this run alone.
    prompt_attributes: Mapping[str, str] = field(default_factory=dict)
    # The W3C header that joins a downstream's spans to this call's. Empty if nothing is traced.
    traceparent: str = ""
    # Shows a short note to whoever follows the run.
    progress: Progress = unheard
    # For a write and its lookup: the effect's key in the ledger.
    key: str = ""
    # For a write and its lookup: the key to hand to the downstream.
    idempotency_key: str = ""
    # For the check of a procedure's step, before any step has run: given a tool, the arguments of
    # its steps that will run before this one. At the step's own turn, there are none.
    earlier_steps: Callable[["Tool[Any, Any]"], list[Any]] = no_steps
    # For a lookup: the reference of an effect that was `Accepted`, if Ringi has stored one.
    reference: str = ""
    # For a call that undoes an effect, and for its check and its lookup: that effect.
    original: Original | None = None


@dataclass(frozen=True, kw_only=True)
class Checked:
    """What a check found. An approval covers the preview, so a changed preview voids it."""

    # What the approver reads beside the arguments.
    preview: Mapping[str, Any] = field(default_factory=dict)
    # For a repeatable effect: the entity's present version.
    version: str | int | None = None
    # For each stage of a route that has no group: the user names of those who may decide it.
    people: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For a tool that declares `facts`: an instance of that model, or its fields by name.
    facts: BaseModel | Mapping[str, Any] | None = None


Check = Callable[[Any, Call], Checked | Awaitable[Checked | None] | None]


def anyone(args: Any, call: Call) -> None:
    """The check of a tool that any user of the tenant may call, whatever the arguments."""


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Declares a tool as a write, keyed by tenant, entity, operation and version."""

    # The name of this kind of effect, such as "refund". It is a part of the key.
    operation: str
    # The name of the argument that says what is acted on, or a function of the arguments.
    entity: str | Callable[[Any], str] = ""
    # It may happen again once the version that the check returns has changed.
    repeatable: bool = False
    # Returns the effect's result if it happened under `call.idempotency_key`, or else None.
    lookup: Callable[[Any, Call], Any] | None = None
    # How long a request may still take effect downstream after its sender has gone.
    lands_within: timedelta = timedelta(minutes=1)
    # How long the downstream deduplicates on `call.idempotency_key`, if it does.
    key_remembered_for: timedelta | None = None
    # Each user may do it once, as with a sign-up, so the caller is a part of the key.
    per_caller: bool = False
    # Any caller who passes the check may be given the result of another's call.
    shared_result: bool = False
    # Entities that differ only in letter case are different things.
    case_sensitive: bool = False
    # The entity identifies a person, so the key holds a keyed digest of it.
    personal: bool = False
    # The write that reverses this one. It gets this one's arguments, by name.
    undo: "Tool[Any, Any] | None" = None
    # Who must agree to a further effect on an entity that already has one.
    again: Review | None = None

    def __post_init__(self) -> None:
        require_text(operation=self.operation)
        require_flag(
            repeatable=self.repeatable,
            per_caller=self.per_caller,
            shared_result=self.shared_result,
            case_sensitive=self.case_sensitive,
            personal=self.personal,
        )
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", self.operation):
            raise DefinitionError(
                f"The operation {self.operation!r} must be lower-case letters, digits and "
                "underscores, such as 'refund'."
            )
        if not self.entity:
            raise DefinitionError(
                f"The write {self.operation!r} has no key. Say what it acts on, "
                'as in entity="order_id".'
            )
        if callable(self.entity):
            require_function(("args",), entity=self.entity)
        else:
            require_type(str, "the name of one argument, or a function", entity=self.entity)
        require_function(("args", "call"), may_be_async=True, **given(lookup=self.lookup))
        require_type(timedelta, "a timedelta", lands_within=self.lands_within)
        if self.lands_within < timedelta(0):
            raise DefinitionError(f"lands_within of {self.operation!r} cannot be negative.")
        require_period(**given(key_remembered_for=self.key_remembered_for))
        require_type(Tool, "the decorated function itself", **given(undo=self.undo))
        if self.undo and not self.undo.effect:
            raise DefinitionError(
                f"{self.undo.name} undoes {self.operation!r}, so it is a write. Give it an Effect."
            )
        require_type(Review, "Review(…)", **given(again=self.again))
        if self.again and self.repeatable:
            raise DefinitionError(
                f"{self.operation!r} is repeatable, so it already runs again whenever its version "
                "moves. Leave out again, or repeatable."
            )

    def entity_of(self, args: object) -> str:
        if callable(self.entity):
            return self.entity(args)
        value = getattr(args, self.entity)
        return "" if value is None else str(value)

    @property
    def is_keyless(self) -> bool:
        """Whether Ringi made it for a write whose developer gave no key."""
        return False

    def ledger_entity(self, entity: str, caller: Caller) -> str:
        return entity


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a deployment has to provide for a tool, beside its function and its role."""

    # The name or ARN of a function that it invokes.
    lambda_function: str | None = None
    mcp_client: bool = False
    knowledge_base_id: str | None = None
    # A folder of documents, and the function that writes their index to a file.
    documents: tuple[Path, Callable[[Path], None]] | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tool(Generic[Args, Output]):
    name: str
    description: str
    function: Callable[[Args, Call], Output]
    input: type[Args]
    output: type[Output]
    effect: Effect | None
    check: Check | None
    approver_group: str
    timeout: timedelta
    breaker: Breaker
    untrusted: bool
    sends: bool
    read_only: bool
    # Its return type names `Accepted`.
    may_accept: bool = False
    trusted: bool = False
    targets: Sequence[str] = ()
    facts: type[BaseModel] | None = None
    summary: Summary | None = None
    labels: Labels = field(default_factory=dict)
    units: Labels = field(default_factory=dict)
    # What calling the tool itself runs, if it was made of a decorated function.
    direct: Callable[..., Any] | None = None

    # The tools that Ringi makes, and those whose code runs elsewhere, override these.
    has_function: ClassVar[bool] = True
    is_plan: ClassVar[bool] = False
    is_final_answer: ClassVar[bool] = False
    # An answer may cite its result.
    citable: ClassVar[bool] = True
    # As a write, it needs approval unless its agent's policy says otherwise.
    gated_by_default: ClassVar[bool] = False
    # Its function is Ringi's own, and raises a ToolError only if nothing can have happened.
    judges_its_requests: ClassVar[bool] = False

    def __post_init__(self) -> None:
        name, effect = self.name, self.effect
        require_text(name=name, description=self.description)
        if not re.fullmatch(TOOL_NAME, name):
            raise DefinitionError(f"Rename the tool {name!r}: Bedrock takes only {TOOL_NAME}.")
        if not self.description.strip():
            raise DefinitionError(f"Give {name} a docstring: the model reads it to choose a tool.")
        require_function(
            ("args", "call"), may_be_async=True, function=self.function, **given(check=self.check)
        )
        for side in ("input", "output"):
            if not is_model(getattr(self, side)):
                raise DefinitionError(f"The {side} of {name} must be a pydantic model.")
        require_group(approver_group=self.approver_group)
        require_flag(untrusted=self.untrusted, sends=self.sends, read_only=self.read_only)
        require_function(("args", "preview"), **given(summary=self.summary))
        require_labels(labels=self.labels, units=self.units)
        require_type(Breaker, "Breaker(…)", breaker=self.breaker)
        require_period(timeout=self.timeout)
        if not timedelta(seconds=1) <= self.timeout <= LONGEST_TIMEOUT:
            raise DefinitionError(f"The timeout of {name} must be from 1 second to 14 minutes.")
        require_type(Effect, "Effect(…)", **given(effect=effect))
        if effect and isinstance(effect.entity, str) and effect.entity not in self.argument_names:
            raise DefinitionError(
                f"The entity of {name} is {effect.entity!r}. "
                f"Choose one of: {', '.join(self.argument_names)}."
            )
        self._check_trust()
        if self.facts is not None and not is_model(self.facts):
            raise DefinitionError(f"The facts of {name} must be a pydantic model's class.")
        if self.facts and (not self.declares_check or self.check in (None, anyone)):
            raise DefinitionError(f"{name} has facts, so its check must return Checked(facts=…).")
        require_flag(may_accept=self.may_accept)
        if self.may_accept and not effect:
            raise DefinitionError(f"{name} may return Accepted, so give it an Effect to settle.")
        aliases = [each.alias for each in self.input.model_fields.values()]
        if effect and effect.again and FOLLOWS in (*self.argument_names, *aliases):
            raise DefinitionError(
                f"Rename the argument {FOLLOWS} of {name}: Ringi adds its own to a tool with again."
            )
        if effect and self.read_only:
            raise DefinitionError(f"{name} has an effect, so leave out read_only.")
        if effect and effect.repeatable and self.check in (None, anyone):
            raise DefinitionError(
                f"{name} is repeatable, so it needs a check that returns Checked(version=…)."
            )

    def _check_trust(self) -> None:
        require_flag(trusted=self.trusted)
        require_list(str, 'argument names, such as ["account"]', targets=self.targets)
        if self.trusted and self.untrusted:
            raise DefinitionError(f"{self.name} cannot be both trusted and untrusted.")
        if self.targets and not self.acts:
            raise DefinitionError(f"{self.name} has targets, so give it an Effect or sends=True.")
        if unknown := [each for each in self.targets if each not in self.argument_names]:
            raise DefinitionError(
                f"A target of {self.name} is {unknown[0]!r}. "
                f"Choose from: {', '.join(self.argument_names)}."
            )

    @property
    def acts(self) -> bool:
        """Whether it declares that it writes or sends, so that text must not steer it."""
        return bool(self.effect or self.sends)

    @property
    def argument_names(self) -> list[str]:
        """As the developer's code reads them, which may not be the aliases that the model sees."""
        return list(self.input.model_fields)

    @property
    def undo(self) -> "Tool[Any, Any] | None":
        return self.effect.undo if self.effect else None

    @property
    def declares_check(self) -> bool:
        """Whether its developer has said who may call it."""
        return self.check is not None

    @property
    def needs(self) -> Needs:
        return Needs()

    @property
    def foreign_schema(self) -> JsonObject | None:
        """Its input's schema as another server wrote it, if one did."""
        return None

    @property
    def delegate(self) -> str | None:
        """The agent that serves its calls, if one does."""
        return None

    @property
    def changes_nothing(self) -> bool:
        return self.read_only

    @property
    def may_act(self) -> bool:
        """Whether a call may change or send something, as any tool that is not read-only may."""
        only_leads_to_other_calls = self.is_plan or self.is_final_answer or self.delegate
        return not only_leads_to_other_calls and (self.sends or not self.changes_nothing)

    @property
    def why_it_cannot_wait(self) -> str | None:
        """Set if its calls do not pass through the gate, and so cannot be approved."""
        return None

    def why_confirm(self, args: Args) -> str | None:
        """Why its requester should see this call first, whatever the policy says."""
        return None

    def quoted_words(self, args: Args) -> str | None:
        """What the call claims that the user said. The loop refuses it if they did not."""
        return None

    def __repr__(self) -> str:
        return f"<the tool {self.name}>"

    def start(self, args: Args, call: Call) -> Any:
        """How the gate starts the function. `crash_test` strikes before and after this."""
        return self.function(args, call)

    def __call__(self, /, *given: Any, **named: Any) -> Any:
        """Run the function as plain Python, with no check, policy or ledger."""
        if self.effect:
            require_that_writes_may_run(self.name)
        return (self.direct or self.function)(*given, **named)


AnyTool = Tool[Any, Any]


def tool(
    *bare: Never,
    effect: Effect | None = None,
    check: Check | None = None,
    approver_group: str = APPROVERS,
    timeout: timedelta = timedelta(seconds=10),
    breaker: Breaker | None = None,
    untrusted: bool = False,
    trusted: bool = False,
    targets: Sequence[str] = (),
    facts: type[BaseModel] | None = None,
    sends: bool = False,
    read_only: bool = False,
    summary: Summary | None = None,
    labels: Labels = _NO_LABELS,
    units: Labels = _NO_LABELS,
) -> Callable[[Callable[..., Any]], AnyTool]:
    """Make a tool of a typed function, sync or async. Its docstring describes it to the model.

    `untrusted` says that outsiders can write the tool's output, and `trusted` that they can write
    no part of it. `sends` says that its arguments leave the company, and `targets` which of them
    name who or what it acts on. `read_only` lets Ringi run it again after a crash.
    `timeout` covers the check and the function together. `summary`, `labels` and `units` put a
    call into words for its approver. `facts` is the model of what its check tells Cedar rules.
    """
    if bare:
        raise DefinitionError("Write @tool() with its brackets, and name each of its options.")

    def define(function: Callable[..., Any]) -> AnyTool:
        if not (callable(function) and hasattr(function, "__name__")):
            raise DefinitionError(f"@tool() takes a function with a name, not {function!r}.")
        signature = read_signature(function, Call)
        fields = made_tool(
            name=function.__name__,
            description=inspect.getdoc(function) or "",
            function=signature.function,
            direct=signature.direct,
            input=signature.input,
            output=signature.output,
            may_accept=signature.may_accept,
            effect=effect,
            check=check,
            approver_group=approver_group,
            timeout=timeout,
            breaker=Breaker() if breaker is None else breaker,
            untrusted=untrusted,
            trusted=trusted,
            targets=targets,
            facts=facts,
            sends=sends,
            read_only=read_only,
            summary=summary,
            labels=labels,
            units=units,
        )
        return Tool(**fields)

    return define


def _never_runs(args: Any, call: Call) -> Any:
    raise TypeError("Ringi serves this tool itself")


def made_tool(**fields: Any) -> dict[str, Any]:
    """The fields of a Tool, with the defaults of `tool` for those that are not given."""
    defaults = {"function": _never_runs, "output": fields["input"], "breaker": Breaker()}
    return (tool.__kwdefaults__ or {}) | defaults | fields
