"""The one evaluator of a policy: whether a call may run, and who must agree first. Pure."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from ringi.core.errors import ToolError
from ringi.core.identity import APPROVERS
from ringi.definitions.policy import Deny, Policy, Review, Rule, cedar_of
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.arguments import Arguments, validate, words_of
from ringi.definitions.tools.direct_calls import refusing_writes
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.provenance import Provenance, sentence_about
from ringi.gate.calls.reports import Repetition
from ringi.gate.calls.results import DEFINITION_CHANGED, NOT_ALLOWED, Result, denied, errored
from ringi.gate.requirements import RequiredStage, Requirement, combined
from ringi.gate.rulings import Ruling
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller
from ringi.wire.codes import RelayedCode
from ringi.wire.reasons import Reason
from ringi.wire.text import japanese_of
from ringi.wire.values import Json, JsonObject

if TYPE_CHECKING:
    from ringi.definitions.cedar.sets import CedarSet, Opinion

# The source of untrusted text for a call to a toolbox.
OUTSIDE_CALLER = "an outside caller"
_REPETITIONS: dict[Repetition, str] = {
    "again": "This has already been done to the same thing.",
    "redo": "This was done before, and a model or an outside caller then reversed it.",
}
_ASSERTED = Reason(
    code="asserted_requester",
    message="The requester's identity was stated, not verified. It could be an approver.",
)


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    caller: Caller
    # The tools whose untrusted text had been read when the call was proposed.
    untrusted_sources: Sequence[str] = ()
    # An earlier plan of the same run was rejected, or expired.
    plan_turned_down: bool = False
    # What the ledger said when the call was checked.
    repetition: Repetition | None = None
    provenance: Provenance = field(default_factory=Provenance)
    # The tenant's Cedar sets. Each applies in addition to the deployed policy.
    published: Sequence["CedarSet"] = ()
    policy_version: int = 0
    # What the tool's check told the rules. None until it has run.
    facts: JsonObject | None = None
    # For `context.system.now`. `judge` takes the present time if this is None.
    now: float | None = None


@dataclass(frozen=True)
class Permit:
    """The call may run, at once or after a review.

    `rule` names what decided: a list of the policy, one of its rules as in `rules[2]`, the code of
    a reason that Ringi adds, or `default`.
    """

    rule: str
    args: Arguments
    # None when nobody needs to agree.
    required: Requirement | None = None
    # Every rule that had a part in the decision.
    rules: tuple[str, ...] = ()
    # Cedar rules read the check's facts, so the call must be judged again once it has them.
    awaits_facts: bool = False
    # The facts that the decision rests on. The call may run only while they still hold.
    facts: JsonObject = field(default_factory=dict)

    @property
    def action(self) -> Literal["allow", "review"]:
        return "review" if self.required else "allow"

    @property
    def reason_codes(self) -> str | None:
        """Why it needs a review, as the audit trail records that."""
        return ",".join(each.code for each in self.required.reasons) if self.required else None


@dataclass(frozen=True)
class Denial:
    rule: str
    result: Result
    action: Literal["deny"] = "deny"
    rules: tuple[str, ...] = ()

    @property
    def late_result(self) -> Result:
        """The result of a call that the policy accepted earlier, and has now judged again.

        Its arguments were valid then. If they are invalid now, the tool's definition has changed.
        """
        return self.result if self.result.outcome == "denied" else DEFINITION_CHANGED


def ruling_of(judged: Permit | Denial, policy: Policy, given: Circumstances) -> Ruling:
    """`policy` is the agent's own, as it was declared."""
    is_open = isinstance(judged, Permit) and judged.awaits_facts and not judged.required
    return Ruling(
        decision="check" if is_open else judged.action,
        rules=tuple(dict.fromkeys(judged.rules or (judged.rule,))),
        policy=policy.digest,
        published=tuple(dict.fromkeys(each.digest for each in given.published)),
        policy_version=given.policy_version,
    )


def deployed_policy(deployment: CallServices, agent: str) -> Policy:
    agents = deployment.catalog.agents
    return agents[agent].policy if agent in agents else Policy()


def judge(
    deployment: CallServices, agent: str, tool: str, arguments: Json, given: Circumstances
) -> Permit | Denial:
    """Evaluate a call under the deployed definitions, which may be newer than the call."""
    policy, options = deployed_policy(deployment, agent), deployment.options
    allowed = deployment.catalog.reachable_tool(agent, tool)
    given = replace(given, now=deployment.now()) if given.now is None else given
    return evaluate(policy, allowed, arguments, given, options.approvers_for_asserted)


def evaluate(
    policy: Policy,
    tool: AnyTool | None,
    arguments: Json,
    given: Circumstances,
    approvers_for_asserted: int,
) -> Permit | Denial:
    """`tool` is None if the policy does not allow it. Rules can only tighten the decision."""
    if not tool:
        return Denial("allowed_tools", NOT_ALLOWED)
    try:
        args = validate(tool, arguments)
    except ToolError as error:
        return Denial("arguments", errored(RelayedCode(error.code), words_of(error)))
    judged = _by_the_code(policy, tool, args, given, approvers_for_asserted)
    for cedar in filter(None, (cedar_of(policy), *given.published)):
        if isinstance(judged, Permit):
            opinion = cedar.opinion(tool, args.own, given.caller, given.facts, given.now)
            judged = _tightened(judged, opinion, tool, given, approvers_for_asserted)
    return judged


def _tightened(
    permit: Permit,
    opinion: "Opinion",
    tool: AnyTool,
    given: Circumstances,
    approvers_for_asserted: int,
) -> Permit | Denial:
    """Add what a Cedar set asks for. Unlike a Python rule's route, it replaces no approver."""
    if opinion.denial:
        refusal = denied("denied_by_rule", opinion.denial)
        return Denial(opinion.rules[0], refusal, rules=opinion.rules)
    facts = {name: fact for name, fact in (given.facts or {}).items() if name in opinion.facts_read}
    permit = replace(
        permit,
        rules=(*(permit.rules or (permit.rule,)), *opinion.rules),
        awaits_facts=permit.awaits_facts or (given.facts is None and bool(opinion.facts_read)),
        facts=permit.facts | facts,
    )
    if not (reviews := list(opinion.reviews)):
        return permit
    asserted = given.caller.identity == "asserted"
    asked = Requirement(
        stages=_stages(tool, reviews, approvers_for_asserted if asserted else 1),
        reasons=(*map(_reason_for, reviews), *([_ASSERTED] if asserted else [])),
    )
    if permit.required:
        return replace(permit, required=combined([permit.required, asked]))
    return replace(permit, rule=opinion.rules[0], required=asked)


def _by_the_code(
    policy: Policy,
    tool: AnyTool,
    args: Arguments,
    given: Circumstances,
    approvers_for_asserted: int,
) -> Permit | Denial:
    reviews = _matching_reviews(policy, tool, args, given.caller)
    if isinstance(reviews, Denial):
        return reviews
    if given.repetition == "again" and tool.effect and tool.effect.again:
        reviews["again"] = tool.effect.again
    if not (reasons := _reasons(policy, tool, args, given, list(reviews.values()))):
        return Permit("unattended" if tool.name in policy.unattended else "default", args)
    # The rule that asks for the most people decides, and otherwise the first reason.
    strictest = max(reviews, key=lambda name: _people_asked(reviews[name]), default=None)
    rule = strictest or _gate_of(policy, tool.name) or reasons[0].code
    others = (reason.code for reason in reasons if reason.code not in ("rule", "human_approval"))
    rules = tuple(dict.fromkeys(filter(None, (_gate_of(policy, tool.name), *reviews, *others))))
    if tool.is_plan:
        # A plan authorises no write, so its requester may confirm it.
        required = Requirement(
            stages=(RequiredStage.of_groups([tool.approver_group]),),
            or_requester=True,
            reasons=tuple(reasons),
        )
        return Permit(rule, args, required, rules)

    asserted = given.caller.identity == "asserted"
    if asserted:
        reasons.append(_ASSERTED)
    # A service has no person behind it who could confirm.
    can_confirm = not asserted and given.caller.identity != "service"
    by_requester = tool.name in policy.self_confirmed and not reviews and can_confirm
    fewest = approvers_for_asserted if asserted else 1
    stages = _stages(tool, list(reviews.values()), fewest)
    required = Requirement(
        stages=(RequiredStage.of_groups(()),) if by_requester else stages,
        by_requester=by_requester,
        reasons=tuple(reasons),
    )
    return Permit(rule, args, required, rules)


def _stages(tool: AnyTool, reviews: list[Review], fewest: int) -> tuple[RequiredStage, ...]:
    """Every route that matched, and then one plain stage for all that a route does not replace.

    A route replaces only the default group. At least `fewest` people must agree in all.
    """
    routes = [
        Requirement(stages=tuple(map(RequiredStage.declared, review.route)), reasons=())
        for review in reviews
        if review.route
    ]
    routed = combined(routes).stages if routes else ()
    plain = [review for review in reviews if not review.route]
    short = fewest - sum(stage.approvers for stage in routed)
    if routed and not plain and tool.approver_group == APPROVERS and short <= 0:
        return routed
    groups = [tool.approver_group, *(review.group for review in plain if review.group)]
    approvers = max([1, short, *(review.approvers for review in plain)])
    return (*routed, RequiredStage.of_groups(groups, approvers))


def _people_asked(review: Review) -> int:
    return sum(stage.approvers for stage in review.route) if review.route else review.approvers


def always_waits(policy: Policy, tool: str) -> bool:
    """Whether every call of the tool waits for a person."""
    return _gate_of(policy, tool) is not None


def may_need_a_grant(policy: Policy, tool: AnyTool) -> bool:
    """Whether any call of the tool can ever wait at the gate."""
    ruled = any(rule.tool is tool for rule in policy.rules) or tool.is_plan
    ruled = ruled or bool((cedar := cedar_of(policy)) and cedar.may_hold(tool))
    writes = bool(tool.effect) or isinstance(tool, Procedure)
    return writes or tool.sends or ruled or always_waits(policy, tool.name)


def _gate_of(policy: Policy, tool: str) -> str | None:
    lists = {"approval_required": policy.approval_required, "self_confirmed": policy.self_confirmed}
    return next((name for name, tools in lists.items() if tool in tools), None)


def _reasons(
    policy: Policy, tool: AnyTool, args: Arguments, given: Circumstances, reviews: list[Review]
) -> list[Reason]:
    reasons = [_reason_for(review) for review in reviews]
    if always_waits(policy, tool.name):
        reasons.insert(0, Reason(code="human_approval", message=f"{tool.name} needs approval."))
    elif tool.effect and tool.name not in policy.unattended:
        message = f"{tool.name} undoes an action, and the policy does not list it as unattended."
        reasons.insert(0, Reason(code="undo", message=message))
    if given.repetition:
        reasons.insert(0, Reason(code=given.repetition, message=_REPETITIONS[given.repetition]))
    if tool.acts and (steered := _why_text_may_have_steered_it(given)):
        reasons.append(steered)
    if why := tool.why_confirm(args.model):
        reasons.append(Reason(code="complex_plan", message=why))
    # After a rejection, review every plan, so the model cannot split it into unreviewed parts.
    if tool.is_plan and given.plan_turned_down:
        message = "An earlier plan for this request was rejected, or was not confirmed in time."
        reasons.append(Reason(code="plan_turned_down", message=message))
    return reasons


def _reason_for(review: Review) -> Reason:
    return Reason(code="rule", message=str(review.reason), message_ja=japanese_of(review.reason))


def _why_text_may_have_steered_it(given: Circumstances) -> Reason | None:
    if OUTSIDE_CALLER in given.untrusted_sources:
        message = "This call came from outside Ringi, which cannot see what its caller had read."
        return Reason(code="untrusted_text", message=message)
    if given.untrusted_sources and not given.provenance.vouched_for:
        sources = ", ".join(given.untrusted_sources)
        message = f"The model had read untrusted text, from {sources}, which may have steered it."
        return Reason(code="untrusted_text", message=message)
    if target := given.provenance.target_from_text:
        said = sentence_about(
            target, (f"The value of {target.argument}", f"{target.argument} の値は")
        )
        return Reason(code="target_from_text", message=said.en, message_ja=said.ja)
    return None


def _matching_reviews(
    policy: Policy, tool: AnyTool, args: Arguments, caller: Caller
) -> dict[str, Review] | Denial:
    reviews = {}
    for number, rule in enumerate(policy.rules):
        if rule.tool is not tool:
            continue
        name, outcome = rule.name or f"rules[{number}]", _apply(rule, args, caller)
        if isinstance(outcome, Deny):
            return Denial(name, denied("denied_by_rule", outcome.reason))
        if outcome:
            reviews[name] = outcome
    return reviews


def _apply(rule: Rule[Any], args: Arguments, caller: Caller) -> Review | Deny | None:
    try:
        with refusing_writes("A rule"):
            matches: object = rule.when(args.parsed, caller)
    except Exception as error:
        return Deny(f"A policy rule could not be evaluated ({type(error).__name__}).")
    # A rule with a forgotten `return` gives None. Treating that as False would silently switch the
    # rule off, so deny the call.
    if not isinstance(matches, bool):
        if inspect.iscoroutine(matches):
            matches.close()
        kind = type(matches).__name__
        return Deny(f"A policy rule returned {kind}, and must return True or False.")
    return rule.then if matches else None
