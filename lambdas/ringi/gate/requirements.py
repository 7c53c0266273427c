"""Who must agree to a call, stage by stage, and how several such requirements combine. Pure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from pydantic import model_serializer, model_validator

from ringi.core.identity import APPROVERS
from ringi.definitions.stages import Stage
from ringi.wire.reasons import Reason
from ringi.wire.values import JsonObject, Value

People = Mapping[str, Sequence[str]]


class Escalation(Value):
    after_seconds: float
    to: str


class RequiredStage(Value):
    """`approvers` different people, who are each in all of `groups`, or else among `people`."""

    name: str
    approvers: int = 1
    groups: tuple[str, ...] = ()
    # None for a group's stage. For any other, it is empty until the tool's check has run.
    people: tuple[str, ...] | None = None
    fallback: str | None = None
    # None takes the policy's `approval_timeout`.
    timeout_seconds: float | None = None
    escalation: Escalation | None = None
    # It comes from a plain review or a list of the policy, and not from a route.
    plain: bool = False

    @classmethod
    def declared(cls, stage: Stage) -> Self:
        after, to = stage.escalate_after, stage.escalate_to
        return cls(
            name=stage.name,
            approvers=stage.approvers,
            groups=(stage.group,) if stage.group else (),
            people=None if stage.group else (),
            fallback=stage.fallback,
            timeout_seconds=stage.timeout.total_seconds() if stage.timeout else None,
            escalation=Escalation(after_seconds=after.total_seconds(), to=to)
            if after and to
            else None,
        )

    @classmethod
    def of_groups(cls, groups: Iterable[str], approvers: int = 1) -> Self:
        """A plain stage. With no groups, it is the requester's own confirmation."""
        names = tuple(sorted(set(groups)))
        name = "+".join(names) or "requester"
        return cls(name=name, approvers=approvers, groups=names, plain=True)


class Requirement(Value):
    """The stages that must agree, in order. One person counts in only one of them."""

    stages: tuple[RequiredStage, ...]
    # The requester confirms the call, and nobody else can.
    by_requester: bool = False
    # The requester's own confirmation is also enough.
    or_requester: bool = False
    reasons: tuple[Reason, ...]

    @property
    def is_route(self) -> bool:
        return len(self.stages) > 1 or not self.stages[0].plain

    @property
    def is_default(self) -> bool:
        """Whether it asks only for one member of `approvers`, and no rule asked for that."""
        by_rule = any(reason.code == "rule" for reason in self.reasons)
        return not by_rule and self.stages == (RequiredStage.of_groups([APPROVERS]),)

    @property
    def approvers(self) -> int:
        """How many different people must agree in all."""
        return sum(stage.approvers for stage in self.stages)

    @property
    def groups(self) -> set[str]:
        """Every group whose members could come to decide one of its stages."""
        further = (stage.escalation.to for stage in self.stages if stage.escalation)
        named = (group for stage in self.stages for group in (*stage.groups, stage.fallback))
        return {*filter(None, named), *further}

    def with_people(self, people: People) -> Self:
        """Fill each stage that has no group, and no people yet, with those under its name."""
        stages = (
            stage.but(people=tuple(people.get(stage.name, ()))) if stage.people == () else stage
            for stage in self.stages
        )
        return self.but(stages=tuple(stages))

    # One plain stage is stored as release 0.1.0 stored it, so that either release opens it.
    @model_validator(mode="before")
    @classmethod
    def _open_as_one_stage(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or "stages" in stored:
            return stored
        return stored | {
            "stages": (RequiredStage.of_groups(stored["groups"], stored["approvers"]),)
        }

    @model_serializer(mode="wrap")
    def _store_one_stage_flat(self, dump: Callable[[Self], JsonObject]) -> JsonObject:
        stored = dump(self)
        if self.is_route:
            return stored
        [stage] = stored.pop("stages")
        return {"approvers": stage["approvers"], "groups": stage["groups"]} | stored


def combined(requirements: Sequence[Requirement]) -> Requirement:
    """One requirement that is met only if each of these is. It needs at least one.

    A stage that several of them share is asked once. Plain stages come last. The requester's own
    confirmation stays only if no requirement asks for anyone else.
    """
    by_requester = all(each.by_requester for each in requirements)
    of_others = [each for each in requirements if by_requester or not each.by_requester]
    stages: list[RequiredStage] = []
    for requirement in of_others:
        stages = _woven(stages, requirement.stages)
    reasons: list[Reason] = []
    for requirement in requirements:
        reasons += [reason for reason in requirement.reasons if reason not in reasons]
    return Requirement(
        stages=tuple(sorted(stages, key=lambda stage: stage.plain)),
        by_requester=by_requester,
        or_requester=all(each.or_requester for each in of_others),
        reasons=tuple(reasons),
    )


def _woven(earlier: list[RequiredStage], route: Sequence[RequiredStage]) -> list[RequiredStage]:
    """Add a route's stages, keeping its order wherever the earlier stages allow that."""
    stages, waiting = list(earlier), list[RequiredStage]()
    # The route's own stages never merge with each other, since each needs its own people.
    unmatched = list(earlier)
    for stage in route:
        if twin := next((each for each in unmatched if _are_twins(each, stage)), None):
            unmatched.remove(twin)
            place = stages.index(twin)
            stages[place : place + 1] = [*waiting, _stricter(twin, stage)]
            waiting = []
        else:
            waiting.append(stage)
    return [*stages, *waiting]


def _are_twins(one: RequiredStage, other: RequiredStage) -> bool:
    """Whether one set of approvers can answer for both stages."""
    if one.plain or other.plain:
        return one.plain == other.plain and _is_nested(one.groups, other.groups)
    if (one.name, one.groups) != (other.name, other.groups):
        return False
    if one.people and other.people:
        fewer = min(len(one.people), len(other.people))
        enough = fewer >= max(one.approvers, other.approvers) or one.people == other.people
        return enough and _is_nested(one.people, other.people)
    return one.people == other.people


def _is_nested(one: Sequence[str], other: Sequence[str]) -> bool:
    return set(one) <= set(other) or set(other) <= set(one)


def _stricter(one: RequiredStage, other: RequiredStage) -> RequiredStage:
    """A fallback or an escalation lets more people decide, so it stays only if both have it."""
    approvers = max(one.approvers, other.approvers)
    if one.plain:
        return RequiredStage.of_groups((*one.groups, *other.groups), approvers)
    first, second, escalation = one.escalation, other.escalation, None
    if first and second and first.to == second.to:
        escalation = max(first, second, key=lambda each: each.after_seconds)
    return one.but(
        approvers=approvers,
        people=one.people and other.people and min(one.people, other.people, key=len),
        fallback=one.fallback if one.fallback == other.fallback else None,
        timeout_seconds=min(
            filter(None, (one.timeout_seconds, other.timeout_seconds)), default=None
        ),
        escalation=escalation,
    )
