"""The link between a person and their Slack account.

Linking takes three steps. The signed-in person gets a code in the console, sends it from Slack, and
confirms in the console the Slack account that sent it. No step is an address that someone else
could get them to open, and a code that leaks links nothing without the last step.
"""

import hmac
import re
import secrets
import uuid
from typing import ClassVar, Self

from ringi.core.audit_events import Event, EventType, event_of_no_run
from ringi.core.errors import Conflicting
from ringi.core.services import Services
from ringi.core.settings import TENANT_PATTERN
from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Change, Delete, retry_lost_races
from ringi.wire.callers import Caller
from ringi.wire.text import Language
from ringi.wire.values import Value

LINK_KIND = "slack-links"
CODE_SECONDS = 600


class Member(Value):
    """A Slack account."""

    id: str
    handle: str


class Link(Record):
    # It lets a Slack account vote, so it is in the table that no tool can read or write.
    table: ClassVar = Table.APPROVALS

    tenant: str
    user: str
    language: Language = "en"
    code: str = ""
    # The linking must be confirmed by then.
    code_until: float = 0
    member: Member | None = None
    # The pool's id of the account. A new account that is given the same name has another.
    subject: str = ""
    confirmed_at: float | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), _links_in(self.tenant), self.user)

    def is_under_way(self, now: float) -> bool:
        return self.confirmed_at is None and now < self.code_until


def _links_in(tenant: str) -> str:
    return partition(tenant, LINK_KIND, "all")


def command_of(name_prefix: str) -> str:
    """Each deployment has its own slash command, since several may share a workspace."""
    return f"/{name_prefix}"


def link_of(deployment: Services, tenant: str, user: str) -> Link:
    """A blank one if the person has none."""
    return _unless_restored(deployment, deployment.store.latest(Link(tenant=tenant, user=user)))


def confirmed_links(deployment: Services, tenant: str) -> dict[str, Link]:
    """By the id of the Slack account."""
    stored = deployment.store.query(Link, _links_in(tenant))
    links = (_unless_restored(deployment, link) for link in stored)
    return {link.member.id: link for link in links if link.member and link.confirmed_at}


def _unless_restored(deployment: Services, link: Link) -> Link:
    """A backup may bring back a link that its owner has since removed."""
    if link.confirmed_at and deployment.options.is_before_a_restore(link.confirmed_at):
        return Link(tenant=link.tenant, user=link.user, revision=link.revision)
    return link


@retry_lost_races
def begin(deployment: Services, caller: Caller, language: Language) -> None:
    link = link_of(deployment, caller.tenant, caller.user)
    if link.confirmed_at:
        return
    # Slack's request names no tenant, so the code does.
    code, until = f"{caller.tenant}/{secrets.token_hex(10)}", deployment.now() + CODE_SECONDS
    deployment.commit([link.but(language=language, code=code, code_until=until, member=None)])


def awaiting(deployment: Services, code: str) -> Link | None:
    """The link that was begun with this code, unless its time is up."""
    tenant = code.partition("/")[0]
    if not re.fullmatch(TENANT_PATTERN, tenant):
        return None
    for link in deployment.store.query(Link, _links_in(tenant)):
        matches = hmac.compare_digest(link.code.encode(), code.encode())
        if matches and link.is_under_way(deployment.now()):
            return link
    return None


@retry_lost_races
def confirm(deployment: Services, caller: Caller, member_id: str) -> None:
    """`member_id` is the Slack account that the person was shown."""
    link, now = link_of(deployment, caller.tenant, caller.user), deployment.now()
    is_as_shown = link.member is not None and link.member.id == member_id
    if is_as_shown and link.confirmed_at:
        return
    if not (is_as_shown and link.is_under_way(now)):
        raise Conflicting("link_expired", "The code has expired or was replaced. Get a new one.")
    if member_id in confirmed_links(deployment, caller.tenant):
        raise Conflicting("link_taken", "That Slack account is linked to someone else.")
    linked = link.but(confirmed_at=now, code="")
    deployment.commit([linked, _event("slack.linked", caller, linked, now)])


@retry_lost_races
def unlink(deployment: Services, by: Caller, user: str) -> None:
    """`by` is the person, or an operator who erases them."""
    link = link_of(deployment, by.tenant, user)
    if not link.revision:
        return
    changes: list[Change] = [Delete(link.key())]
    if link.confirmed_at:
        changes.append(_event("slack.unlinked", by, link, deployment.now()))
    deployment.commit(changes)


def _event(kind: EventType, by: Caller, link: Link, now: float) -> Event:
    member = link.member.id if link.member else None
    return event_of_no_run(kind, by, now, f"user:{link.user}", uuid.uuid4().hex, member=member)
