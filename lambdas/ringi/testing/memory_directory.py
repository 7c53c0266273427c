"""A stand-in for the user pool, in which everyone exists until a test says otherwise.

Like the pool that Ringi creates, it finds a known user whatever the letter case of their name.
"""

from collections.abc import Iterable

from ringi.core.directory import could_be_a_user
from ringi.wire.callers import Caller


class MemoryDirectory:
    def __init__(self, issuer_prefixes: Iterable[str] = ()) -> None:
        self._outside = tuple(filter(None, issuer_prefixes))
        self._people: dict[tuple[str, str], Caller | None] = {}

    def add(self, person: Caller) -> None:
        known = Caller(tenant=person.tenant, user=person.user, groups=person.groups)
        self._people[person.tenant, person.user.lower()] = known

    def remove(self, person: Caller) -> None:
        self._people[person.tenant, person.user.lower()] = None

    def person(self, tenant: str, user: str) -> Caller | None:
        if not could_be_a_user(user) or user.startswith(self._outside):
            return None
        return self._people.get((tenant, user.lower()), Caller(tenant=tenant, user=user))
