"""Whose lists an approval is in, and which lists a caller reads.

A list only says where to look. Whoever reads one still asks `votes` what the caller may see.
"""

from collections.abc import Iterable
from typing import ClassVar, Literal, NamedTuple, Self

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Store
from ringi.core.values import digest
from ringi.gate.approvals.progress import Deciders
from ringi.gate.approvals.record import Approval

Role = Literal[
    "operator",
    "requester",
    # The open stage is theirs.
    "decider",
    # They have voted, or another stage of the route is theirs.
    "involved",
    # The open stage becomes theirs when it escalates, and they have not been told yet.
    "reserve",
]


class Audience(NamedTuple):
    """One user, or whoever is in all of `groups`, or with neither the tenant's operators."""

    role: Role
    user: str = ""
    groups: tuple[str, ...] = ()


OPERATORS = Audience("operator")


def audiences_of(approval: Approval) -> set[Audience]:
    progress = approval.progress
    deciders = progress.deciders
    closed_at = min(approval.decided_at or 0, approval.expires_at)
    has_escalated = approval.escalated or deciders.has_escalated(closed_at)
    deciding = _of_stage("decider", deciders, has_escalated=has_escalated)

    involved = {Audience("involved", name) for vote in approval.votes for name in vote.names}
    for stage in progress.required.stages:
        involved |= _named("involved", stage.people or (), stage.groups)
    for earlier, votes in zip(progress.earlier, progress.agreed, strict=False):
        escalated = earlier.deciders.has_escalated(votes[-1].at)
        involved |= _of_stage("involved", earlier.deciders, has_escalated=escalated)
    # A person who has voted keeps the entry of their own, since it no longer waits for them.
    voters = {name for vote in approval.votes for name in vote.names}
    involved = {
        each
        for each in involved
        if each.user in voters or each._replace(role="decider") not in deciding
    }

    found = {OPERATORS, Audience("requester", approval.requester.user), *deciding, *involved}
    if approval.status == "pending" and deciders.escalate_to and not has_escalated:
        found.add(Audience("reserve", groups=(deciders.escalate_to,)))
    return found


def _of_stage(role: Role, deciders: Deciders, *, has_escalated: bool) -> set[Audience]:
    found = _named(role, deciders.people, deciders.groups)
    if deciders.escalate_to and has_escalated:
        found.add(Audience(role, groups=(deciders.escalate_to,)))
    return found


def _named(role: Role, people: Iterable[str], groups: tuple[str, ...]) -> set[Audience]:
    found = {Audience(role, user) for user in people}
    return found | {Audience(role, groups=tuple(sorted(groups)))} if groups else found


class GroupAudience(Record):
    """Says that an approval of this tenant has had this audience.

    Without it, a reader would have to try every role for every subset of their groups.
    """

    table: ClassVar = Table.APPROVALS

    tenant: str
    role: Role
    groups: tuple[str, ...]

    def key(self) -> Key[Self]:
        return Key(type(self), _partition_of(self.tenant), digest([self.role, *self.groups]))


def _partition_of(tenant: str) -> str:
    return partition(tenant, "audiences", "groups")


def group_audiences_of(approval: Approval) -> set[GroupAudience]:
    return {
        GroupAudience(tenant=approval.call.tenant, role=each.role, groups=each.groups)
        for each in audiences_of(approval)
        if each.groups
    }


def read_group_audiences(store: Store, tenant: str) -> list[Audience]:
    known = store.query(GroupAudience, _partition_of(tenant))
    return [Audience(each.role, groups=each.groups) for each in known]
