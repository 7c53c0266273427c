"""List, count and search the approvals that a caller may see."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from ringi.core.errors import Invalid
from ringi.core.identity import is_operator, same_person
from ringi.core.storage.records import Key, Listing, position
from ringi.gate.approvals import votes
from ringi.gate.approvals.record import Approval
from ringi.gate.deputies import acting_for
from ringi.gate.inbox.audiences import OPERATORS, Audience, Role, read_group_audiences
from ringi.gate.inbox.entries import (
    INDEXED_CHARACTERS,
    Order,
    Term,
    list_of,
    place_by_deadline,
    place_by_term,
    reserve_list_of,
    terms_of,
)
from ringi.gate.ledger.entities import folded
from ringi.gate.services import CallServices
from ringi.wire import base64url
from ringi.wire.callers import Caller
from ringi.wire.inbox import MAX_COUNT, InboxView
from ringi.wire.statuses import ApprovalStatus

# One fetch shows whether there are more than `MAX_COUNT`.
FETCH = MAX_COUNT + 1
# A second filter may hide most of a list. A page then comes back short, with a cursor.
MAX_FETCHES = 20

_AFTER_EVERY_TEXT = "\U0010ffff"
_BY_DEADLINE = "[0-9]{14}[0-9a-z-]{0,64}"

# `others` is what the caller asked for, has voted on or oversees, and cannot vote on now.
View = Literal[InboxView, "others"]


@dataclass(frozen=True)
class Wanted:
    """`q` is the start of any term, and `tool` and `requester` are whole names."""

    status: ApprovalStatus = "pending"
    view: View = "all"
    q: str = ""
    tool: str = ""
    requester: str = ""

    @cached_property
    def start(self) -> str:
        return folded(self.q)

    @cached_property
    def names(self) -> dict[Term, str]:
        given: dict[Term, str] = {"requester": self.requester, "tool": self.tool}
        return {term: name for term, text in given.items() if (name := folded(text))}

    @property
    def orders(self) -> tuple[Order, ...]:
        """The lists to read. Any further filter is applied to what they hold."""
        return get_args(Term) if self.start else (next(iter(self.names), "deadline"),)

    @property
    def back(self) -> bool:
        return self.status != "pending"

    def place_of(self, approval: Approval) -> str | None:
        """Its one position among the results, or None if it does not match."""
        terms, deadline = terms_of(approval), place_by_deadline(approval)
        if not self.names.items() <= set(terms):
            return None
        if self.start:
            found = [term for _, term in terms if term.startswith(self.start)]
            return place_by_term(min(found), deadline) if found else None
        return self._place_for(deadline)

    def bounds(self, now: float) -> tuple[str, str]:
        """The positions between which the results lie, in the direction of reading."""
        if self.start:
            low = self.start[:INDEXED_CHARACTERS]
            high = low + _AFTER_EVERY_TEXT
        else:
            low, high = self._place_for(position(0 if self.back else now)), self._place_for("~")
        return (high, low) if self.back else (low, high)

    def _place_for(self, deadline: str) -> str:
        name = next(iter(self.names.values()), None)
        return deadline if name is None else place_by_term(name, deadline)


@dataclass(frozen=True)
class Row:
    place: str
    approval: Approval


@dataclass(frozen=True)
class Rows:
    rows: list[Row]
    # Where to go on from, if there may be more.
    next_place: str | None


@dataclass(frozen=True)
class Count:
    number: int
    is_exact: bool


class Inbox:
    """One caller's approvals, for the length of one request. It reads nothing twice."""

    def __init__(self, deployment: CallServices, caller: Caller) -> None:
        self.store, self._caller, self._now = deployment.store, caller, deployment.now()
        self._deployment = deployment
        self._approvals: dict[str, Approval | None] = {}
        self._fetched: dict[tuple[Listing, str], list[tuple[str, Key[Approval]]]] = {}

    def page(self, wanted: Wanted, after: str | None, limit: int) -> Rows:
        """Pending ones come soonest to expire first, and others latest first.

        A search sorts by the text that matched before that.
        """
        rows: list[Row] = []
        for place, approval, is_last in self._candidates(wanted, after):
            if approval and self.place_of(wanted, approval) == place:
                if len(rows) == limit:
                    return Rows(rows, rows[-1].place)
                rows.append(Row(place, approval))
            if is_last:
                return Rows(rows, place)
        return Rows(rows, None)

    def count(self, wanted: Wanted) -> Count:
        found = self.page(wanted, None, MAX_COUNT)
        return Count(len(found.rows), is_exact=found.next_place is None)

    def place_of(self, wanted: Wanted, approval: Approval) -> str | None:
        """An index may lag or hold an outdated entry, so the approval itself has the last word."""
        if approval.status_at(self._now) != wanted.status or not self._shows(wanted.view, approval):
            return None
        return wanted.place_of(approval)

    def read(self, partitions: list[str]) -> list[Approval | None]:
        keys = [Key(Approval, name) for name in {*partitions} - self._approvals.keys()]
        found = self.store.read(keys)
        self._approvals |= {key.partition: found.get(key) for key in keys}
        return [self._approvals[name] for name in partitions]

    def awaits_vote(self, approval: Approval) -> bool:
        return votes.awaits(self._caller, approval, self._now, self.acts_for)

    def may_see(self, approval: Approval) -> bool:
        return votes.may_see(self._caller, approval, self._now, self.acts_for)

    def _shows(self, view: View, approval: Approval) -> bool:
        if not self.may_see(approval):
            return False
        match view:
            case "to_decide":
                return self.awaits_vote(approval)
            case "others":
                return not self.awaits_vote(approval)
            case "requested":
                return same_person(self._caller, approval.requester)
        return True

    def _audiences(self, view: View) -> set[Audience]:
        caller = self._caller
        own = {Audience("requester", caller.user)}
        if view == "requested":
            return own
        if view != "to_decide" and is_operator(caller):
            return {OPERATORS}
        deciding = self._holding("decider", caller, *self.acts_for)
        if view == "to_decide":
            return deciding
        return own | self._holding("involved", caller) | (deciding if view == "all" else set())

    def _holding(self, role: Role, *people: Caller) -> set[Audience]:
        """The audiences with this role that any of these people belongs to."""
        return {Audience(role, person.user) for person in people} | {
            each
            for person in people
            for each in (self._group_audiences if person.groups else ())
            if each.role == role and set(each.groups) <= set(person.groups)
        }

    @cached_property
    def acts_for(self) -> list[Caller]:
        return acting_for(self._deployment, self._caller)

    @cached_property
    def _group_audiences(self) -> list[Audience]:
        return read_group_audiences(self.store, self._caller.tenant)

    @cached_property
    def _just_escalated(self) -> list[Approval]:
        """Those that the reconciler has yet to put into their further group's lists."""
        reserves = self._holding("reserve", self._caller, *self.acts_for)
        lists = [reserve_list_of(self._caller.tenant, each) for each in reserves if each.groups]
        until = position(self._now, "~")
        found = [row for each in lists for row in self._fetch(each, position(0), until, back=False)]
        return list(filter(None, self.read([key.partition for _, key in found])))

    def _candidates(
        self, wanted: Wanted, after: str | None
    ) -> Iterator[tuple[str, Approval | None, bool]]:
        """Each position and its approval, and whether it is the last that one request examines."""
        first, last = wanted.bounds(self._now)
        after = (min if wanted.back else max)(first, after or first)
        if after <= last if wanted.back else after >= last:
            return
        lists = [
            list_of(self._caller.tenant, wanted.status, audience, order)
            for audience in sorted(self._audiences(wanted.view))
            for order in wanted.orders
        ]
        unlisted = {
            place: approval.key().partition
            for approval in (() if wanted.back else self._just_escalated)
            if (place := wanted.place_of(approval))
        }
        for fetches_left in reversed(range(MAX_FETCHES)):
            found = {place: name for place, name in unlisted.items() if place > after} | {
                place: key.partition
                for each in lists
                for place, key in self._fetch(each, after, last, back=wanted.back)
            }
            places = sorted(found, reverse=wanted.back)[:FETCH]
            approvals = self.read([found[place] for place in places])
            is_full = len(places) == FETCH
            for place, approval in zip(places, approvals, strict=True):
                yield place, approval, is_full and not fetches_left and place == places[-1]
            if not is_full:
                return
            after = places[-1]

    def _fetch(
        self, listing: Listing, after: str, until: str, *, back: bool
    ) -> list[tuple[str, Key[Approval]]]:
        if (asked := (listing, f"{after}\n{until}")) not in self._fetched:
            self._fetched[asked] = self.store.listed(
                Approval, [listing], after=after, until=until, limit=FETCH, back=back
            )
        return self._fetched[asked]


def cursor_at(place: str | None) -> str | None:
    """A position that begins with a term may hold any character, so it is encoded."""
    if place is None or re.fullmatch(_BY_DEADLINE, place):
        return place
    return "_" + base64url.encode(place)


def place_at(cursor: str | None) -> str | None:
    if not cursor or re.fullmatch(_BY_DEADLINE, cursor):
        return cursor or None
    try:
        place = base64url.decode(cursor.removeprefix("_"))
    except ValueError:
        place = ""
    if not re.fullmatch(f"[^ ]{{1,{INDEXED_CHARACTERS}}} {_BY_DEADLINE}", place):
        raise Invalid("invalid_cursor", "The cursor is not one that a list returned as `next`.")
    return place
