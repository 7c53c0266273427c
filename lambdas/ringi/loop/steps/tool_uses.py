"""Apply the loop's own limits to the tool uses in a model's reply, and propose them to the gate."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ringi.core.errors import ToolError
from ringi.core.storage.store import Change
from ringi.definitions.agents import allowed_tools
from ringi.definitions.delegation_tools import delegate_name
from ringi.definitions.plans import MAX_DELEGATIONS_PER_REPLY, Plan
from ringi.definitions.policy import Policy
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import MAX_ENTITY_LENGTH, AnyTool
from ringi.gate.calls.results import NOT_ALLOWED, OUT_OF_TIME, Result, denied, errored
from ringi.gate.policy import Denial, Permit
from ringi.gate.proposals import MAX_CALLS_PER_STEP, Draft
from ringi.gate.published.records import InForce
from ringi.gate.runs.record import MAX_RUNS_BELOW
from ringi.gate.runs.tree import read_ancestors
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Prompt, ProposedCall, Reply
from ringi.loop.conversation.turns import History, Turn
from ringi.loop.delegation.children import child_changes
from ringi.loop.delegation.waves import INVALID, Assignment
from ringi.loop.memory.rules import refusal_to_keep
from ringi.loop.model.replies import ToolUse
from ringi.loop.provenance.sources import Sources
from ringi.wire.values import JsonObject

_OUT_OF_STEPS = denied("max_steps", "The run has reached its limit on steps.")
_OUT_OF_CALLS = denied(
    "max_tool_calls", "The run has reached its limit on tool calls. Answer with what you have."
)
_NOT_AN_OBJECT = errored("invalid_arguments", "The arguments must be a plain JSON object.")
_NO_ANSWER_YET = errored(
    "invalid_answer", "Answer by calling this tool alone, once you have every result that you need."
)
_PLAN_FIRST = denied("plan_first", "Specialists take work only through a plan. Make one.")
_ONE_PLAN = denied("too_many_calls", "One reply can make only one plan.")
_NO_BASIS = denied("skipped", "None of the steps that this one needs gave a finding.")
_NOT_PERMITTED = denied("not_permitted", "The user may not use that agent.")
_TOO_MANY_AT_ONCE = denied(
    "too_many_calls", f"One reply can ask at most {MAX_DELEGATIONS_PER_REPLY} agents."
)
_TOO_MANY_IN_ALL = denied(
    "max_delegations", f"One request can ask at most {MAX_RUNS_BELOW}. Answer with what you have."
)


@dataclass
class Proposed:
    calls: list[ProposedCall] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # To be stored only if the run goes on.
    children: list[Change] = field(default_factory=list)


def propose_uses(
    deployment: CallServices,
    run: AgentRun,
    uses: tuple[ToolUse, ...],
    history: History,
    reply: Reply,
    in_force: InForce,
) -> Proposed:
    """`run` already counts this step and its time, but not these calls."""
    return _propose(deployment, run, [(use, None) for use in uses], history, reply, in_force)


def propose_wave(
    deployment: CallServices,
    run: AgentRun,
    wave: list[Assignment],
    turn: Turn,
    reply: Reply,
    in_force: InForce,
) -> Proposed:
    """A plan's steps are judged as if the model had asked for each."""
    uses = [ToolUse("", delegate_name(each.step.agent), {"task": each.step.task}) for each in wave]
    return _propose(
        deployment, run, list(zip(uses, wave, strict=True)), History(turns=[turn]), reply, in_force
    )


def _propose(
    deployment: CallServices,
    run: AgentRun,
    uses: Sequence[tuple[ToolUse, Assignment | None]],
    history: History,
    reply: Reply,
    in_force: InForce,
) -> Proposed:
    prompt, sources = history.turns[-1].prompt, Sources(deployment, run, history)
    agent, proposed = deployment.catalog.agents[run.agent], Proposed()
    tools, listed = allowed_tools(agent), {tool.name: tool for tool in agent.tools}
    draft = Draft(
        deployment,
        run,
        run.steps,
        in_force,
        reason=reply.text,
        attributes=prompt.attributes,
        untrusted_sources=run.untrusted_sources,
        plan_turned_down=reply.plan_turned_down,
    )
    delegates = any(use.name in tools and tools[use.name].delegate for use, _ in uses)
    above = read_ancestors(deployment.store, run) if delegates else []
    for index, (use, assignment) in enumerate(uses):
        tool = tools.get(use.name)
        call = ProposedCall(
            ref=draft.ref(use.name, index),
            tool_use_id=use.id,
            arguments=use.input or {},
            delegate=tool.delegate if tool else None,
            plan_step=assignment.number if assignment else None,
            is_plan=bool(tool and tool.is_plan),
        )
        if tool and (provenance := sources.provenance(tool, call.arguments)):
            draft.trace(call.ref, provenance)
        judged = _judge(draft, agent.policy, run, call, tool, is_object=use.input is not None)
        call = described(call, tool or listed.get(use.name), judged)
        if tool and isinstance(judged, Permit):
            root = [*above, run][0]
            judged = (
                _refusal_by_the_loop(agent.policy, run, prompt, tool, judged, len(uses))
                or _refusal_by_the_tree(deployment, run, root, call, assignment, proposed)
                or judged
            )
        if isinstance(judged, Result):
            call = call.but(refusal=draft.refuse(call.ref, call.arguments, judged).refusal)
        elif call.delegate:
            briefing = assignment.briefing if assignment else {}
            proposed.children += child_changes(deployment, run, call, prompt.attributes, briefing)
            draft.accept_delegation(call.ref, call.arguments, call.child_id)
        else:
            line = deployment.catalog.still_deployed(run.line_of_agents)
            call = call.but(
                arguments=judged.args.canonical,
                gated=draft.accept(call.ref, judged).phase == "check",
                untrusted=tools[use.name].untrusted,
                trusted=sources.result_is_trusted(tools[use.name], judged),
                citable=tools[use.name].citable and any(each.cites for each in line),
            )
        proposed.calls.append(call)
    proposed.changes += draft.changes()
    # Commit the ancestors on condition that they are unchanged, so two children cannot both take
    # the last place under MAX_RUNS_BELOW.
    proposed.children += above
    return proposed


def over_the_limits(policy: Policy, step: int, calls: int) -> Result | None:
    """For a call that comes from model call number `step`, after `calls` others."""
    if step >= policy.max_steps:
        return _OUT_OF_STEPS
    return _OUT_OF_CALLS if calls >= policy.max_tool_calls else None


def _judge(
    draft: Draft,
    policy: Policy,
    run: AgentRun,
    call: ProposedCall,
    tool: AnyTool | None,
    *,
    is_object: bool,
) -> Permit | Result:
    if refusal := over_the_limits(policy, run.steps, run.calls + call.ref.index):
        return refusal
    if not tool:
        return NOT_ALLOWED
    if run.working_ms >= policy.timeout_ms:
        return OUT_OF_TIME
    if not is_object and call.ref.index < MAX_CALLS_PER_STEP:
        return _NO_ANSWER_YET if tool.is_final_answer else _NOT_AN_OBJECT
    judged = draft.judge(call.ref, call.arguments)
    return judged.result if isinstance(judged, Denial) else judged


def described(call: ProposedCall, tool: AnyTool | None, judged: Permit | Result) -> ProposedCall:
    """Add what the tool declares. A refused call needs it too, to report a write as not done."""
    if not tool:
        return call.but(made_up=True)
    return call.but(
        sends=tool.sends,
        read_only=tool.changes_nothing,
        has_effect=bool(tool.effect) or isinstance(tool, Procedure),
        is_procedure=isinstance(tool, Procedure),
        entity=_entity(tool, call.arguments, judged),
    )


def _entity(tool: AnyTool, arguments: JsonObject, judged: Permit | Result) -> str | None:
    if not tool.effect or tool.effect.is_keyless:
        return None
    if isinstance(judged, Permit):
        return judged.args.entity
    with suppress(ToolError):
        return validate(tool, arguments).entity
    given = arguments.get(tool.effect.entity) if isinstance(tool.effect.entity, str) else None
    return str(given)[:MAX_ENTITY_LENGTH] if isinstance(given, str | int) else None


def _refusal_by_the_loop(
    policy: Policy, run: AgentRun, prompt: Prompt, tool: AnyTool, permit: Permit, calls: int
) -> Result | None:
    """Why a valid call of a tool that Ringi made is refused, if it is."""
    if tool.is_final_answer:
        return _NO_ANSWER_YET
    if (quote := tool.quoted_words(permit.args.model)) is not None:
        return refusal_to_keep(run, prompt, quote)
    return _too_long(policy, run, permit.args.parsed, calls) if tool.is_plan else None


def _too_long(policy: Policy, run: AgentRun, plan: Plan, calls_in_reply: int) -> Result | None:
    """Refuse a plan that the run's limits would cut short, before anyone is asked to confirm it."""
    waves = max(0, policy.max_steps - run.steps - 1)
    steps = max(0, policy.max_tool_calls - run.calls - calls_in_reply)
    if plan.waves <= waves and len(plan.steps) <= steps:
        return None
    return errored(INVALID, f"There is room for {steps} steps, and chains of {waves} at most.")


def _refusal_by_the_tree(
    deployment: CallServices,
    run: AgentRun,
    root: AgentRun,
    call: ProposedCall,
    assignment: Assignment | None,
    so_far: Proposed,
) -> Result | None:
    """Why a valid plan or delegation is refused, if it is."""
    if call.is_plan and any(p.is_plan and not p.refusal for p in so_far.calls):
        return _ONE_PLAN
    if not call.delegate:
        return None
    if deployment.catalog.agents[run.agent].plans and not assignment:
        return _PLAN_FIRST
    if not deployment.catalog.admits(deployment.catalog.agents[call.delegate], run.caller):
        return _NOT_PERMITTED
    if assignment and assignment.baseless:
        return _NO_BASIS
    siblings = sum(p.has_child for p in so_far.calls)
    if siblings >= MAX_DELEGATIONS_PER_REPLY:
        return _TOO_MANY_AT_ONCE
    return _TOO_MANY_IN_ALL if len(root.below) + siblings >= MAX_RUNS_BELOW else None
