"""A Cedar policy set, parsed and checked against the tools, and what it says about a call."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ringi.definitions.cedar import engine
from ringi.definitions.cedar.footing import Footing, footing_of, lapses_since
from ringi.definitions.cedar.rules import CedarRule
from ringi.definitions.cedar.shapes import Unreadable, cedar_value
from ringi.definitions.cedar.statements import InvalidCedar, Problem, normalized, statements_of
from ringi.definitions.cedar.vocabulary import GROUP, Entity, Vocabulary, request_shape
from ringi.definitions.tools.reviews import Review
from ringi.definitions.tools.tool import AnyTool
from ringi.wire.callers import Caller
from ringi.wire.text import Text
from ringi.wire.values import JsonObject

# `cedar` for the set that is deployed, and `published` for a tenant's. It prefixes a rule's name.
Origin = Literal["cedar", "published"]

_NO_PERMIT = Text(
    en="No rule of the policy permits this call.",
    ja="この呼び出しを許可するルールが、ポリシーにありません。",
)
_FORBIDDEN = Text(
    en='The rule "{}" forbids this call.', ja="ルール「{}」により、この呼び出しは禁止されています。"
)
_FAILED = Text(
    en='The rule "{}" could not be evaluated, so the call is denied.',
    ja="ルール「{}」を評価できなかったため、呼び出しを拒否しました。",
)
_MISFIT = Text(
    en='The rule "{}" no longer fits the tools{}. Calls are denied until the policy is corrected.',
    ja="ルール「{}」が現在のツールに合いません{}。ポリシーが修正されるまで呼び出しを拒否します。",
)
_UNREADABLE = Text(
    en="The policy reads {}, which is missing or out of range. A number can have 4 decimal places "
    "at most, and a time needs its offset from UTC.",
    ja="ポリシーが参照する {} がないか、範囲外です。小数は 4 桁まで、日時には時差が必要です。",
)


@dataclass(frozen=True, kw_only=True)
class Opinion:
    """What one set says about one call."""

    # The rules that decided, each with its set's origin, as in `cedar:large-payment`.
    rules: tuple[str, ...] = ()
    # Set if the call is denied.
    denial: str | Text | None = None
    reviews: tuple[Review, ...] = ()
    # The facts that its rules for this tool read. Those rules wait until the check has run.
    facts_read: frozenset[str] = frozenset()


@dataclass
class _ForTool:
    """The rules that are evaluated together for one tool."""

    rules: list[CedarRule]
    facts_read: frozenset[str]
    # A `permit` that reads facts has been left out, and may yet match.
    may_yet_permit: bool
    # Those that could be for this tool, but no longer fit it. They are not evaluated.
    misfits: dict[CedarRule, Problem]
    programs: list[tuple[list[CedarRule], engine.Program]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.trails = {trail for rule in self.rules for trail in rule.trails}
        for forbids in (False, True):
            if rules := [rule for rule in self.rules if rule.forbids == forbids]:
                self.programs.append((rules, engine.Program([rule.statement for rule in rules])))


class CedarSet:
    """Raises InvalidCedar if the text cannot be parsed. `validated` also requires it to fit.

    A set that was valid once may not fit the tools of a later deployment. It can still be used: a
    `permit` that does not fit permits nothing, and such a `forbid` denies all that it could be for.
    Given the `footing` that it was published on, a rule that is still valid is treated in the same
    way for each tool that has lost something that the rule read.
    """

    def __init__(
        self,
        text: str,
        vocabulary: Vocabulary,
        resource: Entity,
        origin: Origin,
        source: str | Path,
        footing: Footing | None = None,
    ) -> None:
        self.text, self.origin, self.source = normalized(text), origin, str(source)
        self.file = source if isinstance(source, Path) else None
        self.digest = hashlib.sha256(self.text.encode(errors="replace")).hexdigest()
        self._vocabulary, self._resource = vocabulary, resource
        self.rules = _parsed_rules(self.text, self.source)
        self._misfits = _misfits(self.rules, vocabulary)
        fitting = [rule for rule in self.rules if rule not in self._misfits]
        self._lapses = lapses_since(footing, fitting, vocabulary) if footing else []
        self.reviews = {rule: rule.review(vocabulary) for rule in fitting if rule.asks_for_review}
        self._by_tool: dict[tuple[str, bool], _ForTool] = {}

    @property
    def problems(self) -> list[Problem]:
        return [*self._misfits.values(), *(lapse.problem for lapse in self._lapses)]

    @property
    def footing(self) -> Footing:
        """On the tools as they are now."""
        return footing_of(self.rules, self._vocabulary)

    def validated(self) -> "CedarSet":
        if self.problems:
            raise InvalidCedar(self.source, self.problems)
        return self

    @property
    def groups(self) -> set[str]:
        """Those that its rules test for, or ask."""
        tested = (each.id for rule in self.rules for each in rule.entities if each.type == GROUP)
        return {*tested, *(group for review in self.reviews.values() for group in review.groups)}

    def rules_for(self, tool: str) -> list[CedarRule]:
        return [rule for rule in self.rules if rule.is_for(tool)]

    def is_no_stricter_than(self, other: "CedarSet | None", tool: str) -> bool:
        """Whether `other` has each of its forbids for the tool, and permits nothing further."""
        if tool not in self._vocabulary.tools:
            return True
        ours, theirs = self.rules_for(tool), other.rules_for(tool) if other else []
        we_have, they_have = ([rule.meaning for rule in each] for each in (ours, theirs))
        permits_all = any(rule.is_unconditional and not rule.forbids for rule in ours)
        permits_as_much = other and all(r.meaning in we_have for r in theirs if not r.forbids)
        forbids_no_more = all(rule.meaning in they_have for rule in ours if rule.forbids)
        return forbids_no_more and bool(permits_all or permits_as_much)

    def may_hold(self, tool: AnyTool) -> bool:
        """Whether it can make a call of the tool wait, for its check or for a person."""
        if tool.name not in self._vocabulary.tools or tool.why_it_cannot_wait:
            return False
        return any(r.asks_for_review or r.facts_read(tool) for r in self.rules_for(tool.name))

    def opinion(
        self,
        tool: AnyTool,
        arguments: JsonObject,
        caller: Caller,
        facts: JsonObject | None,
        now: float | None,
    ) -> Opinion:
        """`arguments` are canonical. `facts` is None until the tool's check has run."""
        if tool.name not in self._vocabulary.tools:
            return Opinion()
        chosen = self._chosen(tool, has_facts=facts is not None)
        if misfits := {rule: why for rule, why in chosen.misfits.items() if rule.forbids}:
            return self._denied_by_misfits(misfits)
        moment = None if now is None else datetime.fromtimestamp(now, UTC).isoformat()
        given = {"context": {"input": arguments, "facts": facts or {}, "system": {"now": moment}}}
        try:
            read = (trail for trail in chosen.trails if trail[0] == "context")
            context = cedar_value(request_shape(tool), given, read).get("context", {})
        except Unreadable as error:
            lost = error.trail
            readers = [
                r for r in chosen.rules if any(t[: len(lost)] == lost[: len(t)] for t in r.trails)
            ]
            return self._denied(readers, _filled(_UNREADABLE, ".".join(lost)))
        user = {"id": caller.user, "tenant": caller.tenant, "identity": caller.identity}
        user |= {"client": caller.client} if caller.client else {}
        matched: list[CedarRule] = []
        for rules, program in chosen.programs:
            matches, failures = program.run(user, caller.groups, tool.name, self._resource, context)
            # Cedar itself would skip a rule that fails, and so allow what a `forbid` should stop.
            if failed := [rules[number] for number in failures]:
                return self._denied(failed, _filled(_FAILED, failed[0].name))
            matched += [rules[number] for number in matches]
        return self._concluded(tool, matched, chosen)

    def _concluded(self, tool: AnyTool, matched: list[CedarRule], chosen: _ForTool) -> Opinion:
        forbids = [rule for rule in matched if rule.forbids]
        if final := [r for r in forbids if not r.asks_for_review or tool.why_it_cannot_wait]:
            return self._denied(final, final[0].reason(_filled(_FORBIDDEN, final[0].name)))
        if len(forbids) == len(matched) and not chosen.may_yet_permit:
            if chosen.misfits:
                return self._denied_by_misfits(chosen.misfits)
            return Opinion(rules=(f"{self.origin}:(no permit)",), denial=_NO_PERMIT)
        return Opinion(
            rules=self._names(forbids or matched),
            reviews=tuple(self.reviews[rule] for rule in forbids),
            facts_read=chosen.facts_read,
        )

    def _could_be_for(self, misfit: CedarRule, tool: AnyTool) -> bool:
        # A tool that is gone may only have been renamed, and nothing says to what.
        names_a_lost_tool = not set(misfit.actions or ()) <= self._vocabulary.tools.keys()
        return misfit.is_for(tool.name) or names_a_lost_tool

    def _chosen(self, tool: AnyTool, *, has_facts: bool) -> _ForTool:
        if (key := (tool.name, has_facts)) not in self._by_tool:
            misfits = {r: why for r, why in self._misfits.items() if self._could_be_for(r, tool)}
            misfits |= {each.rule: each.problem for each in self._lapses if each.tool == tool.name}
            rules = [rule for rule in self.rules_for(tool.name) if rule not in misfits]
            later = [] if has_facts else [rule for rule in rules if rule.facts_read(tool)]
            self._by_tool[key] = _ForTool(
                rules=[rule for rule in rules if rule not in later],
                facts_read=frozenset(name for rule in rules for name in rule.facts_read(tool)),
                may_yet_permit=any(not rule.forbids for rule in later),
                misfits=misfits,
            )
        return self._by_tool[key]

    def _denied_by_misfits(self, misfits: dict[CedarRule, Problem]) -> Opinion:
        rule, problem = next(iter(misfits.items()))
        subject = f" ({problem.subject})" if problem.subject else ""
        return self._denied(list(misfits), _filled(_MISFIT, rule.name, subject))

    def _denied(self, rules: Sequence[CedarRule], reason: str | Text) -> Opinion:
        return Opinion(rules=self._names(rules), denial=reason)

    def _names(self, rules: Sequence[CedarRule]) -> tuple[str, ...]:
        return tuple(f"{self.origin}:{rule.name}" for rule in rules)


def _parsed_rules(text: str, source: str) -> list[CedarRule]:
    trees = [(statement, engine.parsed(statement)) for statement in statements_of(text, source)]
    if problems := [tree for _, tree in trees if isinstance(tree, Problem)]:
        raise InvalidCedar(source, problems)
    rules = [CedarRule(each, tree) for each, tree in trees if not isinstance(tree, Problem)]
    names = [rule.name for rule in rules]
    for number, rule in enumerate(rules):
        if "id" in rule.notes and rule.name in names[:number]:
            problems.append(Problem(rule.statement.line, f"The id {rule.name!r} is used twice."))
    if all(rule.forbids for rule in rules):
        advice = "Begin with: permit (principal, action, resource);"
        problems.append(Problem(1, f"With no permit, every call would be denied. {advice}"))
    if problems:
        raise InvalidCedar(source, problems)
    return rules


def _misfits(rules: list[CedarRule], vocabulary: Vocabulary) -> dict[CedarRule, Problem]:
    errors = engine.type_errors([rule.statement for rule in rules], vocabulary.schema())
    found = {rule: rule.problem(vocabulary) or errors.get(n) for n, rule in enumerate(rules)}
    return {rule: problem for rule, problem in found.items() if problem}


def _filled(words: Text, *names: str) -> Text:
    return Text(en=words.en.format(*names), ja=words.ja.format(*names))
