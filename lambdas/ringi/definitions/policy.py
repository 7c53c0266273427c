"""A policy and its rules, as a developer declares them."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from ringi.core.errors import DefinitionError
from ringi.core.settings import Options
from ringi.definitions.field_checks import (
    given,
    require_count,
    require_function,
    require_list,
    require_period,
    require_type,
)
from ringi.definitions.limits import AmountCap, Rate, SpendCaps
from ringi.definitions.policy_digests import digest_of
from ringi.definitions.stages import Stage
from ringi.definitions.tools.descriptions import require_words
from ringi.definitions.tools.reviews import Review as Review
from ringi.definitions.tools.tool import Args, Tool, anyone
from ringi.wire.callers import Caller
from ringi.wire.text import Text

if TYPE_CHECKING:
    from ringi.definitions.cedar.sets import CedarSet

# With these, an execution stays inside Step Functions' 25,000 history events, even if each of its
# tasks is retried three times.
MOST_STEPS = 100
MOST_TOOL_CALLS = 200


@dataclass(frozen=True)
class Deny:
    """The call is refused, and the model hears `reason`."""

    reason: str | Text

    def __post_init__(self) -> None:
        require_words(reason=self.reason)


@dataclass(frozen=True)
class Rule(Generic[Args]):
    """Tightens the policy for the calls of `tool` that match.

    `when` returns True or False. If it returns anything else or raises, the call is denied.
    """

    tool: Tool[Args, Any]
    # Gets the call's arguments and its caller.
    when: Callable[[Args, Caller], bool] = field(kw_only=True)
    # What happens to a call for which `when` returns True.
    then: Review | Deny = field(kw_only=True)
    # What the audit trail calls it. Otherwise that is its place in the list, as in `rules[2]`.
    name: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_type(str, "a text", **given(name=self.name))
        if self.name is not None and not re.fullmatch(r"\w[\w .-]{0,63}", self.name):
            raise DefinitionError(
                "A rule's name is 1 to 64 letters, digits, spaces, dots or hyphens."
            )
        require_type(Tool, "the decorated function itself", tool=self.tool)
        require_type(Review | Deny, "Review(…) or Deny(…)", then=self.then)
        require_function(("args", "caller"), when=self.when)
        stages = self.then.route or () if isinstance(self.then, Review) else ()
        named = [stage.name for stage in stages if not stage.group]
        if named and (not self.tool.declares_check or self.tool.check is anyone):
            raise DefinitionError(
                f"The stage {named[0]!r} has no group, so {self.tool.name} needs a check that "
                f"returns Checked(people={{{named[0]!r}: […]}})."
            )


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What an agent or a toolbox may do.

    List each write in exactly one of `approval_required`, `self_confirmed` and `unattended`.
    """

    # Model calls in a run, up to 100. The last can only answer.
    max_steps: int = 10
    # Calls that a run may propose, up to 200. Refused ones count.
    max_tool_calls: int = 20
    # The time that a run may spend inside model and tool calls.
    timeout_ms: int = 120_000
    # None allows every tool of the agent.
    allowed_tools: Sequence[str] | None = None
    # Tools that wait for an approver.
    approval_required: Sequence[str] = ()
    # Tools that wait for the requester's own confirmation, in place of an approver's.
    self_confirmed: Sequence[str] = ()
    # Writes that run with no person in between.
    unattended: Sequence[str] = ()
    # Tools whose approvers get only a link in Slack, and cannot decide there.
    keep_out_of_slack: Sequence[str] = ()
    # Conditions that deny a call, or send it to more approvers.
    rules: Sequence[Rule[Any]] = ()
    # Cedar rules, as text or as a file. In the policy of an agent, they are already parsed.
    cedar: "str | os.PathLike[str] | CedarSet | None" = None
    # The routes that a Cedar rule can ask for, as in `@review("route:large")`.
    routes: Mapping[str, Sequence[Stage]] = field(default_factory=dict)
    # When an approval expires. None takes the deployment's setting.
    approval_timeout: timedelta | None = None
    # A run stops once one tool has failed with the same arguments in this many steps.
    max_repeated_failures: int = 3
    # What the agent may spend on the model.
    spend: SpendCaps = field(default_factory=SpendCaps)
    # For a write, by its name: how much it may move in a day.
    amount_caps: Mapping[str, AmountCap] = field(default_factory=dict)
    # For a tool, by its name: how often one caller may call it.
    rate_limits: Mapping[str, Rate] = field(default_factory=dict)
    # How often one caller may start a run.
    start_rate: Rate | None = None

    def __post_init__(self) -> None:
        require_count(
            max_steps=self.max_steps,
            max_tool_calls=self.max_tool_calls,
            timeout_ms=self.timeout_ms,
            max_repeated_failures=self.max_repeated_failures,
        )
        require_period(**given(approval_timeout=self.approval_timeout))
        require_type(SpendCaps, "SpendCaps(…)", spend=self.spend)
        require_type(Rate, "Rate(…)", **given(start_rate=self.start_rate))
        for name, kind in (("rate_limits", Rate), ("amount_caps", AmountCap)):
            require_type(Mapping, "a dict by tool name", **{name: getattr(self, name)})
            for tool in getattr(self, name):
                require_type(str, "a dict by tool name", **{name: tool})
            each = {f"{name}[{tool!r}]": limit for tool, limit in getattr(self, name).items()}
            require_type(kind, f"{kind.__name__}(…)", **each)
        require_list(Rule, "Rule(…)", rules=self.rules)
        names = [rule.name for rule in self.rules if rule.name]
        if twice := [name for name in names if names.count(name) > 1]:
            raise DefinitionError(f"The rule name {twice[0]!r} is used twice. Rename one.")
        if not (self.cedar is None or hasattr(self.cedar, "opinion")):
            require_type(str | os.PathLike, "Cedar text, or a Path", cedar=self.cedar)
        if isinstance(self.cedar, str) and re.fullmatch(r"[^;\n]+\.cedar", self.cedar):
            raise DefinitionError(f"cedar takes a file as a Path: Path({self.cedar!r}).")
        require_type(Mapping, "a dict of lists of Stage(…), by name", routes=self.routes)
        for name, route in self.routes.items():
            require_type(str, "a dict by the route's name", routes=name)
            require_list(Stage, "Stage(…)", **{f"routes[{name!r}]": route})
            Review(name, route=route)
        if self.max_steps > MOST_STEPS or self.max_tool_calls > MOST_TOOL_CALLS:
            raise DefinitionError(
                f"max_steps can be at most {MOST_STEPS}, and max_tool_calls {MOST_TOOL_CALLS}."
            )
        # A tool in place of its name would match no call, and so gate nothing.
        require_list(
            str,
            'tool names, such as ["refund_order"]',
            approval_required=self.approval_required,
            self_confirmed=self.self_confirmed,
            unattended=self.unattended,
            keep_out_of_slack=self.keep_out_of_slack,
            **given(allowed_tools=self.allowed_tools),
        )

    @cached_property
    def digest(self) -> str:
        """It covers every setting, the source files of the Python rules, and the Cedar text."""
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        parts["rules"] = [(rule.tool.name, rule.name, rule.when, rule.then) for rule in self.rules]
        cedar = cedar_of(self)
        return digest_of(parts | {"cedar": cedar and cedar.digest})

    def allows(self, tool: str) -> bool:
        return self.allowed_tools is None or tool in self.allowed_tools


def cedar_of(policy: Policy) -> "CedarSet | None":
    if isinstance(policy.cedar, str | os.PathLike):
        raise TypeError("Only the policy of an agent or a toolbox has its Cedar parsed")
    return policy.cedar


def seconds_to_decide(policy: Policy, options: Options) -> float:
    """How long an approval stays open, unless its stage has a timeout of its own."""
    timeout = policy.approval_timeout
    return timeout.total_seconds() if timeout else options.approval_timeout_seconds
