"""An agent: instructions, tools and a policy, checked against each other at import."""

import os
import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel

from ringi.core.errors import DefinitionError
from ringi.core.settings import MODEL_ID_PATTERN
from ringi.definitions.answer_tool import answer_tool
from ringi.definitions.cedar.files import text_of
from ringi.definitions.delegation_tools import delegate, planner
from ringi.definitions.field_checks import (
    require_flag,
    require_group,
    require_list,
    require_text,
    require_type,
)
from ringi.definitions.memory_tool import remember_tool
from ringi.definitions.policy import Policy, cedar_of
from ringi.definitions.procedures import MOST_CALLS_BESIDE_PROCEDURES, Procedure
from ringi.definitions.tools.model_spec import model_spec
from ringi.definitions.tools.signatures import is_model
from ringi.definitions.tools.tool import AnyTool, Tool
from ringi.definitions.tools.undo_arguments import check_undo

if TYPE_CHECKING:
    from ringi.definitions.cedar.footing import Footing
    from ringi.definitions.cedar.sets import CedarSet, Origin
    from ringi.definitions.cedar.vocabulary import Vocabulary

MAX_NAMES = 20
# In one deployment. Each tool has a function, and a CloudFormation stack holds 500 resources.
MAX_TOOLS = 200
# Levels of agents below the one that a person asks.
MAX_DEPTH = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Agent:
    """A model with instructions, tools and a policy. A mistake raises `DefinitionError`."""

    # False for a toolbox.
    has_model: ClassVar[bool] = True

    # What a request calls it. Its state machine is named after it.
    name: str
    # The model's system prompt.
    instructions: str
    # What the model may ask to run.
    tools: Sequence[AnyTool] = ()
    # Which calls need a person, and the limits of a run.
    policy: Policy = field(default_factory=Policy)
    # The names of the attributes that a request may set for its whole session.
    session_attributes: Sequence[str] = ()
    # The names of the attributes that a request may set for one run.
    prompt_attributes: Sequence[str] = ()
    # The ids of the models that a chat app may ask for, in place of the deployment's.
    models: Sequence[str] = ()
    # If there are any, only a member of one may use this agent, even through another agent.
    groups: Sequence[str] = ()
    # What it is good for. An agent that delegates to it reads this.
    description: str = ""
    # The agents to which it may hand work.
    delegates: Sequence["Agent"] = ()
    # It reaches its delegates only through a plan.
    plans: bool = False
    # Tool results, its delegates' too, get a tag to cite, and the tags in its answer are checked.
    cites: bool = False
    # It keeps a signed-in user's stated preferences, and summaries of its investigations for them.
    remembers: bool = False
    # The type of its answer, which a run then has as `output`.
    answer: type[BaseModel] | None = None

    def __post_init__(self) -> None:
        _check_fields(self)
        object.__setattr__(self, "policy", _with_external_writes_gated(self.policy, self.tools))
        _check_delegates(self)
        _require_distinct("tool", (tool.name for tool in (*self.tools, *self._made_tools)))
        _require_distinct("tool", (tool.name for tool in _with_those_used(self.tools)))
        for tool in (*self.tools, *self._made_tools):
            model_spec(tool)
        for tool in _with_those_used(self.tools):
            check_undo(tool)
        _check_approvals(self)
        _check_policy(self)
        object.__setattr__(self, "policy", _with_cedar_parsed(self))
        _check_shared_tools(self)
        _check_shared_cedar(self)

    @cached_property
    def _made_tools(self) -> list[AnyTool]:
        about = {agent.name: agent.description for agent in self.delegates}
        tools: list[AnyTool] = [delegate(*each) for each in about.items()]
        tools += [remember_tool(self.name)] if self.remembers else []
        tools += [answer_tool(self.answer)] if self.answer else []
        acting = {agent.name for agent in self.delegates if _acts(agent)}
        return [planner(self.name, about, acting), *tools] if self.plans else tools


def kind_of(agent: Agent) -> str:
    return "agent" if agent.has_model else "toolbox"


def _check_fields(agent: Agent) -> None:
    require_text(name=agent.name, instructions=agent.instructions, description=agent.description)
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", agent.name):
        raise DefinitionError(
            f"The {kind_of(agent)} name {agent.name!r} must be up to 32 lower-case letters, "
            "digits, hyphens and underscores."
        )
    if agent.has_model and not agent.instructions.strip():
        raise DefinitionError(f"The agent {agent.name} needs instructions.")
    require_list(Tool, "functions that are decorated with @tool()", tools=agent.tools)
    require_type(Policy, "Policy(…)", policy=agent.policy)
    require_flag(plans=agent.plans, cites=agent.cites, remembers=agent.remembers)
    if agent.answer is not None and not is_model(agent.answer):
        raise DefinitionError(f"The answer of {agent.name} must be a pydantic model's class.")
    for setting in ("session_attributes", "prompt_attributes", "models", "groups"):
        names = getattr(agent, setting)
        require_list(str, f"up to {MAX_NAMES} names", **{setting: names})
        if len(names) > MAX_NAMES or not all(name.strip() for name in names):
            raise DefinitionError(f"{setting} takes a list of up to {MAX_NAMES} names, none blank.")
    for group in agent.groups:
        require_group(groups=group)
    for model_id in agent.models:
        if not re.fullmatch(MODEL_ID_PATTERN, model_id):
            raise DefinitionError(f"models takes the ids of models or profiles, not {model_id!r}.")


def _with_external_writes_gated(policy: Policy, tools: Sequence[AnyTool]) -> Policy:
    external = (tool for tool in _ungated(policy, tools) if tool.gated_by_default)
    if not (writes := [tool.name for tool in external if tool.effect]):
        return policy
    return replace(policy, approval_required=[*policy.approval_required, *writes])


def _with_cedar_parsed(agent: Agent) -> Policy:
    if any(tool.facts for tool in reachable_tools(agent).values()):
        # This checks the facts' types, which a tenant's rules may read even if none here does.
        vocabulary_of([agent]).schema()
    source: str | Path
    match cedar := agent.policy.cedar:
        case None:
            return agent.policy
        case str():
            text, source = cedar, f"The Cedar text of {agent.name}"
        case os.PathLike():
            text, source = text_of(agent.name, Path(cedar)), Path(cedar)
        case _:
            text, source = cedar.text, cedar.file or cedar.source
    return replace(agent.policy, cedar=cedar_set(text, agent, "cedar", source).validated())


def cedar_set(
    text: str,
    agent: Agent,
    origin: "Origin",
    source: str | Path,
    among: Sequence[Agent] = (),
    footing: "Footing | None" = None,
) -> "CedarSet":
    """Parse a set for the calls of `agent`. Its rules may also name the agents `among`."""
    # Imported here, so that a deployment with no Cedar never loads it.
    from ringi.definitions.cedar.sets import CedarSet

    vocabulary = vocabulary_of([agent, *(other for other in among if other is not agent)])
    return CedarSet(text, vocabulary, vocabulary.resources[0], origin, source, footing)


def vocabulary_of(agents: Sequence[Agent]) -> "Vocabulary":
    """If two of the agents have a route of the same name, the first one's counts."""
    from ringi.definitions.cedar.vocabulary import AGENT, TOOLBOX, Entity, Vocabulary

    # A tool that `allowed_tools` leaves out is here too, so that its rules can stay.
    tools = (t for each in agents for t in _with_those_used((*each.tools, *each._made_tools)))
    return Vocabulary(
        tools={tool.name: tool for tool in tools if not tool.is_final_answer},
        routes={name: route for each in agents[::-1] for name, route in each.policy.routes.items()},
        resources=[Entity(AGENT if each.has_model else TOOLBOX, each.name) for each in agents],
    )


def _times_listed(policy: Policy, name: str) -> int:
    gates = (policy.approval_required, policy.self_confirmed, policy.unattended)
    return sum(name in gate for gate in gates)


def _ungated(policy: Policy, tools: Sequence[AnyTool]) -> list[AnyTool]:
    return [tool for tool in tools if not _times_listed(policy, tool.name)]


def allowed_tools(agent: Agent) -> dict[str, AnyTool]:
    own = (tool for tool in agent.tools if agent.policy.allows(tool.name))
    return {tool.name: tool for tool in (*own, *agent._made_tools)}


def reachable_tools(agent: Agent) -> dict[str, AnyTool]:
    """Those that can run for the agent: the allowed ones, and any that Ringi runs for those."""
    return {tool.name: tool for tool in _with_those_used(allowed_tools(agent).values())}


def _with_those_used(tools: Iterable[AnyTool]) -> list[AnyTool]:
    """The tools, followed by the steps of those that are procedures, and by every undo."""
    found = list(tools)
    found += [step for tool in found if isinstance(tool, Procedure) for step in tool.uses]
    undos = found
    while undos := [tool.undo for tool in undos if tool.undo]:
        found += undos
    return list(dict.fromkeys(found))


def has_procedures(agent: Agent) -> bool:
    return any(isinstance(tool, Procedure) for tool in allowed_tools(agent).values())


def offered_tools(agent: Agent) -> dict[str, AnyTool]:
    """Those that the model may call by itself."""
    tools = allowed_tools(agent).items()
    return {name: tool for name, tool in tools if not (agent.plans and tool.delegate)}


def _acts(agent: Agent) -> bool:
    """Whether a plan that uses the agent waits for its requester to confirm it.

    Only a tool with an effect, or one that sends, counts. Confirming a plan approves no action and
    only draws attention, so counting undeclared tools would interrupt people for mere reads.
    """
    return any(tool.effect or tool.sends for tool in all_tools(_tree(agent, ())))


def _tree(agent: Agent, above: tuple[Agent, ...]) -> list[Agent]:
    names = [each.name for each in (*above, agent)]
    if agent.name in names[:-1]:
        raise DefinitionError(f"These agents delegate in a cycle: {' -> '.join(names)}.")
    below = [each for child in agent.delegates for each in _tree(child, (*above, agent))]
    if len(above) > MAX_DEPTH:
        raise DefinitionError(f"{' -> '.join(names)} delegates more than {MAX_DEPTH} levels deep.")
    return [agent, *below]


def _check_delegates(agent: Agent) -> None:
    delegates = agent.delegates
    if not isinstance(delegates, list | tuple) or not all(isinstance(d, Agent) for d in delegates):
        raise DefinitionError("delegates takes a list of agents, not of their names.")
    if len(delegates) > MAX_NAMES:
        raise DefinitionError(f"delegates takes up to {MAX_NAMES} agents.")
    if agent.plans and not delegates:
        raise DefinitionError(f"{agent.name} plans, so it needs delegates.")
    for each in delegates:
        if not each.has_model:
            raise DefinitionError(
                f"{each.name} is a toolbox, and cannot take a task. Give {agent.name} its tools."
            )
        if not each.description.strip():
            raise DefinitionError(f"Give {each.name} a description: {agent.name} chooses by it.")
    _require_distinct("agent", (each.name for each in delegates))
    _tree(agent, ())


def _check_policy(agent: Agent) -> None:
    policy = agent.policy
    tools = {tool.name: tool for tool in _with_those_used(agent.tools)}
    named = {
        "allowed_tools": policy.allowed_tools or (),
        "self_confirmed": policy.self_confirmed,
        "unattended": policy.unattended,
        "keep_out_of_slack": policy.keep_out_of_slack,
        "rate_limits": policy.rate_limits,
        "amount_caps": policy.amount_caps,
    }
    for setting, names in named.items():
        if unknown := sorted(set(names) - set(tools)):
            raise _no_such_tool(setting, unknown[0], agent)
    for rule in policy.rules:
        if rule.tool not in tools.values():
            raise DefinitionError(f"A rule is for {rule.tool.name}, no tool of {agent.name}.")
    for name in policy.amount_caps:
        if not tools[name].effect:
            raise DefinitionError(f"amount_caps names {name}, which has no Effect.")
    for name in policy.unattended:
        if (effect := tools[name].effect) and effect.is_keyless:
            raise DefinitionError(
                f"unattended names {name}, an outside write with no key, which every run would "
                'repeat. Give it one: effect=Effect(operation="…", entity="…").'
            )
        if not (_has_a_key(tools[name]) or tools[name].sends):
            raise DefinitionError(
                f"unattended names {name}, a write with no key. "
                'Give it one: @tool(effect=Effect(operation="…", entity="…")).'
            )
    if not allowed_tools(agent):
        raise DefinitionError(f"The {kind_of(agent)} {agent.name} needs at least one allowed tool.")
    if has_procedures(agent) and policy.max_tool_calls > MOST_CALLS_BESIDE_PROCEDURES:
        raise DefinitionError(
            f"{agent.name} has a procedure, whose steps need room in a run's execution. "
            f"Keep max_tool_calls at {MOST_CALLS_BESIDE_PROCEDURES} or below."
        )
    allowed = allowed_tools(agent)
    for name, tool in reachable_tools(agent).items():
        listed = _times_listed(policy, name)
        if listed > 1 or (name in allowed and _has_a_key(tool) and not listed):
            raise DefinitionError(
                f"List {name} in exactly one of approval_required, self_confirmed and unattended."
            )
    for setting in ("self_confirmed", "unattended"):
        for name in named[setting]:
            if not (tools[name].read_only or tools[name].declares_check):
                raise DefinitionError(
                    f"{name} is {setting} and has no check, so any user could run it on another "
                    "user's data. Give it a check that raises ToolError unless call.caller may "
                    "make the call, or check=anyone if every user of the tenant may."
                )


def _has_a_key(tool: AnyTool) -> bool:
    """Each step of a procedure has a key of its own."""
    return bool(tool.effect) or isinstance(tool, Procedure)


def _check_approvals(agent: Agent) -> None:
    """Each name in approval_required must make a call wait, whichever agent makes the call."""
    tools = {tool.name: tool for tool in _with_those_used((*agent.tools, *agent._made_tools))}
    below = _tree(agent, ())[1:]
    for name in agent.policy.approval_required:
        tool = tools.get(name)
        if tool and tool.why_it_cannot_wait:
            raise DefinitionError(tool.why_it_cannot_wait)
        holders = [each for each in below if name in reachable_tools(each)]
        if not tool and holders:
            raise DefinitionError(
                f"approval_required of {agent.name} names {name}, which is a tool of "
                f"{holders[0].name}. List it in the policy of {holders[0].name} instead."
            )
        if not tool:
            raise _no_such_tool("approval_required", name, agent)
        for holder in holders:
            if name not in holder.policy.approval_required:
                raise DefinitionError(
                    f"{agent.name} needs approval for {name}, but could have {holder.name} call "
                    f"it with none. List it in approval_required of {holder.name} too."
                )


def _check_shared_tools(agent: Agent) -> None:
    """A delegate must not run, with nobody asked, a call that the agent above would have held."""
    for holder in _tree(agent, ())[1:]:
        theirs, ours = holder.policy, agent.policy
        asks = {*theirs.approval_required, *theirs.self_confirmed}
        unruled = (rule.tool.name for rule in ours.rules if rule not in theirs.rules)
        for name in (*ours.self_confirmed, *unruled):
            if name in reachable_tools(holder) and name not in asks:
                raise DefinitionError(
                    f"{agent.name} has a rule or a confirmation for {name}, but could have "
                    f"{holder.name} call it with neither. Give {holder.name} the same one, or "
                    "list the tool in its approval_required."
                )


def _check_shared_cedar(agent: Agent) -> None:
    """Nor may a delegate be a way around the Cedar rules of the agent above it."""
    if not (ours := cedar_of(agent.policy)):
        return
    for holder in _tree(agent, ())[1:]:
        shared = reachable_tools(agent).keys() & reachable_tools(holder).keys()
        for name in sorted(shared - {*holder.policy.approval_required}):
            if not ours.is_no_stricter_than(cedar_of(holder.policy), name):
                raise DefinitionError(
                    f"{agent.name} has Cedar rules for {name}, but could have {holder.name} call "
                    f"it without them. Give {holder.name} the same rules, or list the tool in its "
                    "approval_required."
                )


def _no_such_tool(setting: str, name: str, agent: Agent) -> DefinitionError:
    return DefinitionError(
        f"{setting} names {name!r}, which is no tool of {agent.name}. "
        f"Its tools are: {', '.join(tool.name for tool in agent.tools) or 'none'}."
    )


def listed_agents(paths: Iterable[str]) -> dict[str, Agent]:
    """The agents at `module:attribute` paths, by name. Only these can be asked directly."""
    agents = []
    for path in paths:
        if not (isinstance(path, str) and ":" in path):
            raise DefinitionError('Name each agent by its import path, as in "shop.agent:agent".')
        if not isinstance(agent := pkgutil.resolve_name(path), Agent):
            raise DefinitionError(f"{path} is not an Agent or a Toolbox.")
        agents.append(agent)
    _require_distinct("agent", (agent.name for agent in agents))
    return {agent.name: agent for agent in agents}


def load_agents(paths: Iterable[str]) -> dict[str, Agent]:
    return with_delegates(list(listed_agents(paths).values()))


def with_delegates(listed: Sequence[Agent]) -> dict[str, Agent]:
    """The listed agents, then all those that they delegate to."""
    agents = list(dict.fromkeys([*listed, *(each for top in listed for each in _tree(top, ()))]))
    _require_distinct("agent", (agent.name for agent in agents))
    tools = all_tools(agents)
    if len(tools) > MAX_TOOLS:
        raise DefinitionError(
            f"A deployment can have at most {MAX_TOOLS} tools, and these agents have {len(tools)}. "
            "List only the ones you need in allowed_tools, or move some agents to a second "
            "deployment with another name."
        )
    _require_distinct("tool", (tool.name for tool in tools))
    _require_distinct("operation", (tool.effect.operation for tool in tools if tool.effect))
    return {agent.name: agent for agent in agents}


def all_tools(agents: Iterable[Agent]) -> list[AnyTool]:
    """Each reachable tool that has a function, once, however many agents share it."""
    tools = (tool for agent in agents for tool in reachable_tools(agent).values())
    return list(dict.fromkeys(tool for tool in tools if tool.has_function))


def _require_distinct(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise DefinitionError(f"The {what} name {name!r} is used twice. Rename one.")
