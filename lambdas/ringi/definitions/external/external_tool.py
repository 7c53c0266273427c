"""What Lambda and MCP tools share.

Unless its developer declares otherwise, such a tool is a write that needs approval, and its output
is untrusted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, ClassVar, TypedDict, Unpack

from pydantic import BaseModel

from ringi.core.errors import DefinitionError
from ringi.core.event_loop import resolved
from ringi.core.identity import APPROVERS
from ringi.definitions.field_checks import (
    given,
    require_flag,
    require_function,
    require_period,
    require_text,
    require_type,
)
from ringi.definitions.tools.descriptions import Labels, Summary
from ringi.definitions.tools.keyless import keyless
from ringi.definitions.tools.tool import (
    Call,
    Check,
    Checked,
    Effect,
    Needs,
    Tool,
    anyone,
    made_tool,
)


class Declared(TypedDict, total=False):
    """What a developer declares about an external tool. A server's own hints are ignored."""

    read_only: bool
    trusted: bool
    targets: Sequence[str]
    facts: type[BaseModel]
    effect: Effect
    check: Check
    sends: bool
    approver_group: str
    timeout: timedelta
    summary: Summary
    labels: Labels
    units: Labels


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExternalTool(Tool[Any, Any]):
    # The Lambda function that it invokes. None for a tool of an MCP server.
    lambda_function: str | None = None
    # The developer's check. `check` is Ringi's wrapper around it, which is always there.
    own_check: Check | None

    gated_by_default: ClassVar = True

    @property
    def needs(self) -> Needs:
        return Needs(lambda_function=self.lambda_function, mcp_client=not self.lambda_function)

    @property
    def declares_check(self) -> bool:
        return self.own_check is not None


def timeout_of(declared: Declared) -> timedelta:
    timeout = declared.get("timeout", timedelta(seconds=20))
    require_period(timeout=timeout)
    return timeout


def external_tool_fields(
    name: str,
    description: str,
    models: tuple[type[BaseModel], type[BaseModel]],
    function: Callable[[Any, Call], Any],
    verify: Callable[[], Any] | None = None,
    **declared: Unpack[Declared],
) -> dict[str, Any]:
    """`verify` runs after the developer's check, and raises if the tool must not be called."""
    require_text(name=name)
    if unknown := declared.keys() - Declared.__annotations__.keys():
        known = ", ".join(Declared.__annotations__)
        raise DefinitionError(f"{name} takes no {min(unknown)!r}. It takes: {known}.")
    effect, own_check = declared.get("effect"), declared.get("check")
    # These three are read or wrapped here, before Tool can check them.
    require_type(Effect, "Effect(…)", **given(effect=effect))
    require_function(("args", "call"), may_be_async=True, **given(check=own_check))
    require_flag(trusted=declared.get("trusted", False))
    if effect and effect.repeatable and own_check in (None, anyone):
        raise DefinitionError(f"{name} is repeatable, so it needs a check that gives a version.")
    keyed_by_run = not (effect or declared.get("read_only"))

    def check(args: Any, call: Call) -> Checked | None:
        checked: Checked | None = resolved(own_check(args, call)) if own_check else None
        if verify:
            resolved(verify())
        # Anything but Checked or None is passed on as it is, and is then refused as for any tool.
        if not (keyed_by_run and isinstance(checked, Checked | None)):
            return checked
        return replace(checked or Checked(), version=call.run_id)

    return made_tool(
        name=name,
        description=description,
        input=models[0],
        output=models[1],
        function=function,
        effect=keyless(name) if keyed_by_run else effect,
        check=check,
        own_check=own_check,
        untrusted=not declared.get("trusted"),
        trusted=declared.get("trusted", False),
        targets=declared.get("targets", ()),
        facts=declared.get("facts"),
        sends=declared.get("sends", False),
        read_only=declared.get("read_only", False),
        approver_group=declared.get("approver_group", APPROVERS),
        timeout=timeout_of(declared),
        summary=declared.get("summary"),
        labels=declared.get("labels", {}),
        units=declared.get("units", {}),
    )
