"""How far a requirement has come, worked out from its votes in the order they were cast. Pure."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pydantic import Field

from ringi.core.identity import POLICY_ADMINS, is_pool_user, same_person
from ringi.gate.approvals.staffing import first_unstaffed
from ringi.gate.requirements import RequiredStage, Requirement
from ringi.wire.callers import Caller
from ringi.wire.statuses import Choice
from ringi.wire.values import Value


class Vote(Value):
    by: Caller
    choice: Choice
    at: float
    # An index into `Approval.versions`. An edit counts as a vote for the version that it created.
    version: int
    comment: str | None = None
    # For a deputy's vote: the person who named them, with the groups that they had at that time.
    on_behalf_of: Caller | None = Field(None, exclude_if=lambda person: person is None)

    @property
    def agrees(self) -> bool:
        return self.choice in ("approve", "edit")

    @property
    def names(self) -> set[str]:
        """The people whom it uses up for the whole route."""
        return {person.user for person in (self.by, self.on_behalf_of) if person}


@dataclass(frozen=True, kw_only=True)
class Deciders:
    """Whom a stage is put to. `Progress.admits` also leaves out those who have had their turn."""

    # Anyone who is in all of these groups. If there are none, this admits nobody.
    groups: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    # Members of this group too, from `escalates_at`.
    escalate_to: str | None = None
    escalates_at: float | None = None

    def has_escalated(self, now: float) -> bool:
        return self.escalates_at is not None and now >= self.escalates_at

    def include(self, person: Caller, now: float) -> bool:
        in_groups = bool(self.groups) and set(self.groups) <= set(person.groups)
        escalated = self.has_escalated(now) and self.escalate_to in person.groups
        return in_groups or escalated or person.user in self.people


@dataclass(frozen=True, kw_only=True)
class Progress:
    required: Requirement
    requester: Caller
    # When the open stage opened.
    opened_at: float
    # The votes that count, for each stage up to the open one. The last stage never closes here.
    agreed: tuple[tuple[Vote, ...], ...] = ((),)
    # Each completed stage, as it stood before its last vote.
    earlier: tuple["Progress", ...] = ()

    @property
    def index(self) -> int:
        return len(self.agreed) - 1

    @property
    def stage(self) -> RequiredStage:
        """The open stage, or the last one once all have agreed."""
        return self.required.stages[self.index]

    @property
    def missing(self) -> int:
        return self.stage.approvers - len(self.agreed[-1])

    @property
    def is_complete(self) -> bool:
        return not self.missing

    @property
    def used(self) -> set[str]:
        return {name for votes in self.agreed for vote in votes for name in vote.names}

    @property
    def deciders(self) -> Deciders:
        stage, required = self.stage, self.required
        if required.by_requester or required.or_requester:
            return Deciders(groups=stage.groups, people=(self.requester.user,))
        later = stage.escalation
        return Deciders(
            groups=(stage.fallback,) if stage.fallback and self.falls_back else stage.groups,
            people=stage.people or (),
            escalate_to=later.to if later else None,
            escalates_at=self.opened_at + later.after_seconds if later else None,
        )

    @cached_property
    def falls_back(self) -> bool:
        """Whether too few of the stage's own people are left, so that its fallback decides."""
        if not self.stage.fallback:
            return False
        if self.is_complete:
            return self.earlier[-1].falls_back
        alone = self.stage.but(approvers=self.missing, fallback=None)
        return first_unstaffed([alone, *self._later_stages], self.used) is not None

    def admits(self, by: Caller, on_behalf_of: Caller | None, now: float) -> bool:
        """Whether this person may decide the open stage, even if they have voted in it already."""
        people = [by, on_behalf_of] if on_behalf_of else [by]
        if self.is_asked_of_the_requester(by):
            return on_behalf_of is None
        # Two people must hold this right themselves, so it cannot be lent to a deputy.
        if on_behalf_of and POLICY_ADMINS in self.stage.groups:
            return False
        if not all(map(self.is_independent, people)):
            return False
        names = {person.user for person in people}
        if any(names & vote.names for votes in self.agreed[:-1] for vote in votes):
            return False
        if not self.deciders.include(people[-1], now):
            return False
        return bool(names & self.used) or self.stage_left_short(names) is None

    def is_asked_of_the_requester(self, person: Caller) -> bool:
        in_person = person.identity in ("verified", "vouched") and person.toolbox is None
        is_asked = self.required.by_requester or self.required.or_requester
        return is_asked and in_person and same_person(person, self.requester)

    def is_independent(self, person: Caller) -> bool:
        """Whether they can approve anything of this requester's."""
        requester = self.requester
        is_other = person.tenant == requester.tenant and person.user != requester.user
        return is_other and is_pool_user(person)

    def stage_left_short(self, names: Collection[str]) -> RequiredStage | None:
        """The stage that could no longer be completed if one vote used up these people now."""
        rest = self.stage.but(approvers=max(0, self.missing - 1))
        return first_unstaffed([rest, *self._later_stages], self.used | set(names))

    def stage_of(self, vote: Vote) -> RequiredStage | None:
        """The stage in which a vote counts."""
        pairs = zip(self.required.stages, self.agreed, strict=False)
        return next((stage for stage, votes in pairs if vote in votes), None)

    def after(self, votes: Iterable[Vote]) -> Self:
        """A vote is passed over unless it agrees, and its voter could decide the stage then."""
        progress = self
        for vote in votes:
            is_new = vote.agrees and not progress.is_complete and not vote.names & progress.used
            if is_new and progress.admits(vote.by, vote.on_behalf_of, vote.at):
                progress = progress._with(vote)
        return progress

    def _with(self, vote: Vote) -> Self:
        agreed = (*self.agreed[:-1], (*self.agreed[-1], vote))
        if self.missing > 1:
            return replace(self, agreed=agreed)
        earlier: tuple[Progress, ...] = (*self.earlier, self)
        if not self._later_stages:
            return replace(self, agreed=agreed, earlier=earlier)
        return replace(self, agreed=(*agreed, ()), earlier=earlier, opened_at=vote.at)

    @property
    def _later_stages(self) -> tuple[RequiredStage, ...]:
        return self.required.stages[self.index + 1 :]
