"""Deputies: a person names someone to decide approvals in their place, for a period."""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import ClassVar, Self

from ringi.core.audit_events import Event, EventType, event_of_no_run
from ringi.core.errors import Forbidden, Invalid, NotFound
from ringi.core.identity import is_operator, is_pool_user, require_operator
from ringi.core.services import Services
from ringi.core.storage.pages import Page, read_page
from ringi.core.storage.records import Key, Listing, Record, Table, partition, position
from ringi.core.storage.store import Change, Delete, retry_lost_races
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller

LONGEST_DAYS = 366
# How many people can have the same deputy. Each of them is read from the pool at each vote.
MAX_REPRESENTED = 10
# How many of a tenant's appointments are searched for the deputies of a group's members.
MOST_LOOKED_UP = 50


class Appointment(Record):
    """A person has one deputy at a time. No tool can write to its table."""

    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"

    tenant: str
    user: str
    deputy: str
    starts_at: float
    ends_at: float
    named_by: str
    named_at: float
    # Ties a deputy's vote to the `deputy.named` event that allowed it.
    id: str

    def key(self) -> Key[Self]:
        return Key(type(self), appointment_key(self.tenant, self.user).partition)

    def listings(self) -> dict[Listing, str]:
        place = position(self.ends_at, self.id)
        return {_of_tenant(self.tenant): place, _held_by(self.tenant, self.deputy): place}

    def stands(self, deployment: Services) -> bool:
        """Whether it is present or to come. A backup may hold one that was ended afterwards."""
        is_void = deployment.options.is_before_a_restore(self.named_at)
        return deployment.now() < self.ends_at and not is_void

    def is_active(self, deployment: Services) -> bool:
        return self.starts_at <= deployment.now() and self.stands(deployment)

    def event(self, kind: EventType, by: Caller, now: float) -> Event:
        starts_at, ends_at = (
            datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
            for moment in (self.starts_at, self.ends_at)
        )
        return event_of_no_run(
            kind,
            by,
            now,
            f"user:{self.user}",
            self.id,
            user=self.user,
            deputy=self.deputy,
            starts_at=starts_at,
            ends_at=ends_at,
        )


def appointment_key(tenant: str, user: str) -> Key[Appointment]:
    return Key(Appointment, partition(tenant, "deputy", user))


def _of_tenant(tenant: str) -> Listing:
    return Listing("by_tenant", partition(tenant, "deputies"), shards=1)


def _held_by(tenant: str, deputy: str) -> Listing:
    return Listing("by_user", partition(tenant, "deputy-for", deputy), shards=1)


def held_by(deployment: Services, tenant: str, deputy: str) -> list[Appointment]:
    """The appointments that name this deputy, present or to come."""
    page = read_page(
        deployment.store,
        Appointment,
        [_held_by(tenant, deputy)],
        cursor=position(deployment.now()),
        limit=2 * MAX_REPRESENTED,
        back=False,
        wanted=lambda each: each.deputy == deputy and each.stands(deployment),
    )
    return page.records


def mandates(deployment: CallServices, caller: Caller) -> list[tuple[Caller, Appointment]]:
    """Each person whose deputy the caller is now, with the groups that the person has now.

    Only the caller's own appointments count, so a deputy's deputy gets nothing from them.
    """
    if not is_pool_user(caller):
        return []
    return [
        (person, appointment)
        for appointment in held_by(deployment, caller.tenant, caller.user)
        if appointment.is_active(deployment)
        and (person := deployment.directory.person(caller.tenant, appointment.user))
    ]


def acting_for(deployment: CallServices, caller: Caller) -> list[Caller]:
    return [person for person, _ in mandates(deployment, caller)]


def appointment_of(deployment: Services, tenant: str, user: str) -> Appointment | None:
    """The user's deputy, present or to come."""
    found = deployment.store.get(appointment_key(tenant, user))
    return found if found and found.stands(deployment) else None


def standing_in(
    deployment: CallServices,
    tenant: str,
    people: Sequence[str],
    groups: Sequence[Sequence[str]],
    *,
    but_not: Collection[str],
) -> list[str]:
    """The present deputies of these people, and of anyone who is in all of one of these `groups`.

    An appointment is passed over if either of its two names is in `but_not`.
    """
    now, store = deployment.now(), deployment.store

    def counts(each: Appointment) -> bool:
        return each.is_active(deployment) and not {each.user, each.deputy}.intersection(but_not)

    def is_asked(user: str) -> bool:
        person = deployment.directory.person(tenant, user)
        return any(person and each and set(each) <= set(person.groups) for each in groups)

    keys = [appointment_key(tenant, user) for user in people]
    found = list(filter(counts, store.existing(keys)))
    if any(groups):
        listings, since = [_of_tenant(tenant)], position(now)
        page = read_page(
            store,
            Appointment,
            listings,
            cursor=since,
            limit=MOST_LOOKED_UP,
            back=False,
            wanted=counts,
        )
        found += [each for each in page.records if is_asked(each.user)]
    return sorted({each.deputy for each in found})


def own_appointment(deployment: Services, caller: Caller) -> Appointment | None:
    return appointment_of(deployment, caller.tenant, caller.user) if is_pool_user(caller) else None


def list_appointments(
    deployment: Services, caller: Caller, cursor: str | None, limit: int
) -> Page[Appointment]:
    """Those that have not ended. An operator gets the tenant's, and anyone else their own."""
    _require_a_pool_user(caller)
    now, own = deployment.now(), own_appointment(deployment, caller)
    if not is_operator(caller):
        held = held_by(deployment, caller.tenant, caller.user)
        return Page([*filter(None, [own]), *held], None)
    return read_page(
        deployment.store,
        Appointment,
        [_of_tenant(caller.tenant)],
        cursor=cursor or position(now),
        limit=limit,
        back=False,
        wanted=lambda each: each.stands(deployment),
    )


@retry_lost_races
def name_deputy(
    deployment: CallServices,
    by: Caller,
    *,
    user: str | None,
    deputy: str,
    starts_at: float | None,
    ends_at: float,
) -> Appointment:
    """Name a deputy for `user`, or for the caller. It replaces the one that they had."""
    now = deployment.now()
    _require_the_right(by, user)
    starts_at = max(starts_at or now, now)
    days = min(LONGEST_DAYS, deployment.options.audit_days)
    if not starts_at < ends_at <= now + days * 86_400:
        detail = f"A deputy's period must end after it starts, in the next {days} days."
        raise Invalid("invalid_period", detail)
    user = by.user if user in (None, by.user) else _name_in_the_pool(deployment, by, user)
    deputy = _name_in_the_pool(deployment, by, deputy)
    if deputy == user:
        raise Invalid("own_deputy", "Nobody can be their own deputy.")
    if deputy == by.user:
        raise Forbidden("own_appointment", "You cannot name yourself as someone's deputy.")
    others = [each for each in held_by(deployment, by.tenant, deputy) if each.user != user]
    if len(others) >= MAX_REPRESENTED:
        detail = f"{deputy} is already the deputy of {MAX_REPRESENTED} people, which is the most."
        raise Invalid("too_many_appointments", detail)
    before = deployment.store.get(appointment_key(by.tenant, user))
    named = Appointment(
        revision=before.revision if before else 0,
        tenant=by.tenant,
        user=user,
        deputy=deputy,
        starts_at=starts_at,
        ends_at=ends_at,
        named_by=by.user,
        named_at=now,
        id=uuid.uuid4().hex,
    )
    changes: list[Change] = [named, named.event("deputy.named", by, now)]
    if before and before.stands(deployment):
        changes.append(before.event("deputy.ended", by, now))
    deployment.commit(changes)
    return named


@retry_lost_races
def end_deputy(deployment: CallServices, by: Caller, user: str | None) -> Appointment:
    """The votes that the deputy has already cast still count."""
    _require_the_right(by, user)
    # The pool spells the name, as it did at the naming. A user who has left keeps the given one.
    person = deployment.directory.person(by.tenant, user) if user else by
    now, name = deployment.now(), person.user if person else str(user)
    if not (found := appointment_of(deployment, by.tenant, name)):
        raise NotFound("deputy")
    ended = found.but(ends_at=now)
    deployment.commit([ended, ended.event("deputy.ended", by, now)])
    return ended


def erase_appointments(deployment: Services, tenant: str, user: str) -> None:
    """Delete the user's own appointment, and those that name them."""
    if own := deployment.store.get(appointment_key(tenant, user)):
        deployment.commit([Delete(own.key())])
    cursor: str | None = position(0)
    while cursor:
        page = read_page(
            deployment.store,
            Appointment,
            [_held_by(tenant, user)],
            cursor=cursor,
            limit=MOST_LOOKED_UP,
            back=False,
            wanted=lambda each: each.deputy == user,
        )
        if page.records:
            deployment.commit([Delete(each.key()) for each in page.records])
        cursor = page.cursor


def _require_a_pool_user(caller: Caller) -> None:
    if not is_pool_user(caller):
        detail = "Only a person who has signed in to Ringi's own user pool can have a deputy."
        raise Forbidden("not_permitted", detail)


def _require_the_right(by: Caller, user: str | None) -> None:
    _require_a_pool_user(by)
    if user not in (None, by.user):
        require_operator(by)


def _name_in_the_pool(deployment: CallServices, by: Caller, name: str) -> str:
    if not (person := deployment.directory.person(by.tenant, name)):
        raise Invalid("unknown_user", "This tenant has no active user of that name.", user=name)
    return person.user
