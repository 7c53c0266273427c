"""Bring Slack into line with the stored approvals. Doing so twice changes nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from ringi.core.audit_events import keyed_digest
from ringi.entrypoints.slack.calls import call_blocks
from ringi.entrypoints.slack.messages import Presentation, approval_url
from ringi.entrypoints.slack.newcomers import update_person
from ringi.entrypoints.slack.web_api import Gone, Message, Unfit, Wait
from ringi.entrypoints.slack.words import Words
from ringi.entrypoints.slack.workspace import Workspace
from ringi.gate.approvals import votes
from ringi.gate.approvals.earlier import read_earlier
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.approvals.standings import read_standings
from ringi.gate.deputies import acting_for, appointment_key
from ringi.operations.slack.exclusions import kept_out_of_slack
from ringi.operations.slack.links import Link, confirmed_links
from ringi.operations.slack.sent_messages import SentMessage, sent_in_run
from ringi.operations.slack.updates import RunUpdate, Update
from ringi.wire.callers import Caller
from ringi.wire.text import Language
from ringi.wire.values import JsonObject

_UPDATE = TypeAdapter[Update](Update)


@dataclass(frozen=True)
class Reader:
    """A linked person, as the pool has them now."""

    link: Link
    person: Caller
    acts_for: Sequence[Caller]


def serve_update(workspace: Workspace, record: JsonObject, deadline: float) -> None:
    """Raises `Wait` at a rate limit or the deadline. The next try goes on from there."""
    workspace.api.require_not_held()
    update = _UPDATE.validate_json(record["body"])
    if isinstance(update, RunUpdate):
        _update_run(workspace, update, deadline)
    else:
        update_person(workspace, update)


def _update_run(workspace: Workspace, update: RunUpdate, deadline: float) -> None:
    store = workspace.deployment.store
    sent = sent_in_run(store, update.tenant, update.run_id)
    wanted = {update.approval_id} if update.approval_id else {each.approval_id for each in sent}
    for approval_id in sorted(wanted):
        approval = store.get(approval_key(update.tenant, approval_id))
        if approval and approval.call.run_id == update.run_id:
            own = [each for each in sent if each.approval_id == approval_id]
            _Delivery(workspace, approval, deadline).serve(own)


class _Delivery:
    def __init__(self, workspace: Workspace, approval: Approval, deadline: float) -> None:
        self._workspace, self._approval, self._deadline = workspace, approval, deadline
        self._deployment = deployment = workspace.deployment
        self._now, self._version = deployment.now(), len(approval.versions) - 1
        self._standing = read_standings(deployment, [approval])[approval.id]
        self._links = confirmed_links(deployment, approval.call.tenant)

    def serve(self, sent: list[SentMessage]) -> None:
        """Those who have no message come first, because the approval waits for them."""
        current = {each.member_id for each in sent if each.version == self._version}
        for member_id in sorted(self._candidates() - current):
            reader = self._reader(member_id)
            if reader and self._awaits(reader):
                with suppress(Gone):
                    self._rewrite(self._post(member_id, reader.link.language), reader)
        for each in sent:
            if not each.is_gone:
                self._rewrite(each, self._reader(each.member_id))

    def _candidates(self) -> set[str]:
        """The Slack accounts whose people are worth reading from the pool, one by one."""
        if not self._links or self._approval.status_at(self._now) != "pending":
            return set()
        deciders, pool = self._approval.progress.deciders, self._workspace.pool
        escalated = deciders.escalate_to if deciders.has_escalated(self._now) else None
        groups = filter(None, (*deciders.groups[:1], escalated))
        users = set(deciders.people).union(*map(pool.members_of, groups))
        keys = [appointment_key(self._approval.call.tenant, user) for user in users]
        appointments = self._deployment.store.existing(keys)
        users |= {each.deputy for each in appointments}
        return {member_id for member_id, link in self._links.items() if link.user in users}

    def _reader(self, member_id: str) -> Reader | None:
        if self._deployment.now() >= self._deadline:
            raise Wait(1)
        link = self._links.get(member_id)
        if not (link and (person := self._workspace.person_behind(link))):
            return None
        return Reader(link, person, acting_for(self._deployment, person))

    def _awaits(self, reader: Reader) -> bool:
        return votes.awaits(reader.person, self._approval, self._now, reader.acts_for)

    def _post(self, member_id: str, language: Language) -> SentMessage:
        """Post only a link, and record where it is before the call goes into it.

        If Slack's answer is lost, the post is repeated. The stray message then holds nothing that
        an erasure would have to find, and no button.
        """
        approval, first = (
            self._approval,
            self._presented(language).link_only("asks", "in_the_console"),
        )
        sent = SentMessage(
            tenant=approval.call.tenant,
            run_id=approval.call.run_id,
            approval_id=approval.id,
            version=self._version,
            member_id=member_id,
            language=language,
            place=self._workspace.api.post(member_id, first),
            shows=self._digest(first),
            reminded_of=approval.expires_at if approval.reminded else None,
        )
        return self._store(sent)

    def _rewrite(self, sent: SentMessage, reader: Reader | None) -> None:
        api, shown = self._workspace.api, self._presented(sent.language)
        is_asked = bool(reader and sent.version == self._version and self._awaits(reader))
        message = self._message(shown, sent, reader, is_asked=is_asked)
        try:
            if (shows := self._digest(message)) != sent.shows:
                try:
                    api.update(sent.place, message)
                except Unfit:
                    api.update(
                        sent.place, shown.link_only("asks" if is_asked else "no_longer", "too_long")
                    )
                sent = self._store(sent.but(shows=shows))
            expires_at = self._approval.expires_at
            if is_asked and self._approval.reminded and sent.reminded_of != expires_at:
                api.post(sent.member_id, shown.link_only("expiring"), sent.place.ts)
                self._store(sent.but(reminded_of=expires_at))
        except Gone:
            self._store(sent.but(is_gone=True))

    def _message(
        self, shown: Presentation, sent: SentMessage, reader: Reader | None, *, is_asked: bool
    ) -> Message:
        approval, now = self._approval, self._now
        if approval.erased:
            return shown.link_only("erased")
        if kept_out_of_slack(self._deployment.catalog, approval.agent, approval.call.tool):
            return shown.link_only(*(("asks", "in_the_console") if is_asked else ("no_longer",)))
        if not (reader and votes.may_see(reader.person, approval, now, reader.acts_for)):
            return shown.link_only("no_longer")
        if sent.version != self._version:
            return shown.link_only("replaced")
        principal = votes.acting_as(reader.person, approval, now, reader.acts_for)
        call = call_blocks(approval, sent.language)
        return shown.whole(call, may_vote=is_asked, deputy_of=principal.user if principal else None)

    @cached_property
    def _turned_down(self) -> int:
        """A requester who confirms their own call is not told what others have asked for."""
        if self._approval.status != "pending" or self._approval.current.requirement.by_requester:
            return 0
        earlier = read_earlier(self._deployment.store, [self._approval])[self._approval.id]
        return sum(each.status in votes.TURNED_DOWN.values() for each in earlier)

    def _presented(self, language: Language) -> Presentation:
        return Presentation(
            approval=self._approval,
            standing=self._standing,
            turned_down=self._turned_down,
            now=self._now,
            url=approval_url(self._workspace.console_url, self._approval.id),
            language=language,
            t=Words(language, self._deployment.options.utc_offset_hours),
        )

    def _digest(self, message: Message) -> str:
        """Keyed, so that after an erasure nobody can find the arguments by guessing."""
        return keyed_digest(self._approval.digest_key, message.model_dump())

    def _store(self, sent: SentMessage) -> SentMessage:
        self._deployment.commit([sent])
        return sent.stored()
