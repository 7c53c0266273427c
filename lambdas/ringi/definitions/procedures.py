"""A procedure: one tool to its caller, and a list of ordinary writes to the gate."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal, Never, get_args

from pydantic import BaseModel

from ringi.core.errors import DefinitionError
from ringi.core.identity import APPROVERS
from ringi.definitions.field_checks import require_list
from ringi.definitions.policy import Policy
from ringi.definitions.tools.descriptions import Labels, Summary
from ringi.definitions.tools.signatures import read_signature
from ringi.definitions.tools.tool import AnyTool, Call, Check, Tool, made_tool

OnFailure = Literal["undo", "stop", "continue"]

MAX_STEPS = 100
# With these, an execution stays inside Step Functions' 25,000 history events.
MAX_STEPS_IN_A_RUN = 150
MOST_CALLS_BESIDE_PROCEDURES = 100
# The steps as an approver sees them: their arguments and previews together.
MAX_REVIEWED_BYTES = 128 * 1024
# The amounts of all the tools that a procedure uses are reserved in one DynamoDB transaction.
MAX_USES = 20
GATES = ("approval_required", "self_confirmed", "unattended")


@dataclass(frozen=True, init=False)
class Step:
    """One write of a procedure, as in `Step(create_account, employee="E-7")`."""

    tool: str
    arguments: dict[str, Any]

    def __init__(self, tool: AnyTool, /, **arguments: Any) -> None:
        if not isinstance(tool, Tool):
            raise TypeError("A Step takes the decorated function itself, and then its arguments")
        aliases = {name: field.alias for name, field in tool.input.model_fields.items()}
        named = {aliases.get(name) or name: value for name, value in arguments.items()}
        object.__setattr__(self, "tool", tool.name)
        object.__setattr__(self, "arguments", named)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Procedure(Tool[Any, Any]):
    """Its function only lists the steps. Each step runs in its own tool's function."""

    uses: tuple[AnyTool, ...]
    on_failure: OnFailure

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.on_failure not in get_args(OnFailure):
            raise DefinitionError(f'on_failure of {self.name} is "undo", "stop" or "continue".')
        if not 0 < len(self.uses) <= MAX_USES:
            raise DefinitionError(f"List 1 to {MAX_USES} tools in the uses of {self.name}.")
        for tool in self.uses:
            if isinstance(tool, Procedure):
                raise DefinitionError(
                    f"{self.name} uses {tool.name}, which is a procedure. Use its tools instead."
                )
            if not tool.effect:
                raise DefinitionError(
                    f"{self.name} uses {tool.name}, which has no Effect, so a crash could leave "
                    "nobody knowing whether it ran. Give it an Effect, or if it only reads, do "
                    f"that in the function of {self.name}."
                )

    @property
    def acts(self) -> bool:
        return True

    @property
    def declares_check(self) -> bool:
        return self.check is not None or all(tool.declares_check for tool in self.uses)

    def step_tool(self, name: str) -> AnyTool | None:
        return next((tool for tool in self.uses if tool.name == name), None)

    def policy_for(self, tool: AnyTool, policy: Policy) -> Policy:
        """The policy for a step or its undo. A tool that it does not list takes this one's gate."""
        lists: dict[str, Any] = {gate: getattr(policy, gate) for gate in GATES}
        if any(tool.name in names for names in lists.values()):
            return policy
        own: dict[str, Any] = {
            gate: [*names, tool.name] for gate, names in lists.items() if self.name in names
        }
        return replace(policy, **own)


def procedure(
    *bare: Never,
    uses: Sequence[AnyTool] = (),
    on_failure: OnFailure = "undo",
    check: Check | None = None,
    approver_group: str = APPROVERS,
    timeout: timedelta = timedelta(seconds=10),
    summary: Summary | None = None,
    targets: Sequence[str] = (),
    facts: type[BaseModel] | None = None,
    labels: Labels | None = None,
    units: Labels | None = None,
) -> Callable[[Callable[..., Any]], AnyTool]:
    """Make a procedure of a function that returns a list of `Step`. It must change nothing itself.

    `uses` lists the writes that its steps may call. After a step has failed for certain, `undo`
    reverses the finished steps, `stop` leaves them, and `continue` runs the remaining ones.
    """
    if bare:
        raise DefinitionError("Write @procedure(uses=[…]), and name each of its options.")
    require_list(Tool, "functions that are decorated with @tool()", uses=uses)

    def define(function: Callable[..., Any]) -> AnyTool:
        if not (callable(function) and hasattr(function, "__name__")):
            raise DefinitionError(f"@procedure() takes a function with a name, not {function!r}.")
        signature = read_signature(function, Call)
        fields = made_tool(
            name=function.__name__,
            description=inspect.getdoc(function) or "",
            function=signature.function,
            direct=signature.direct,
            input=signature.input,
            output=signature.output,
            check=check,
            approver_group=approver_group,
            timeout=timeout,
            summary=summary,
            targets=targets,
            facts=facts,
            labels=labels or {},
            units=units or {},
            # Its result holds the results of its steps.
            untrusted=any(tool.untrusted for tool in uses),
        )
        return Procedure(**fields, uses=tuple(dict.fromkeys(uses)), on_failure=on_failure)

    return define
