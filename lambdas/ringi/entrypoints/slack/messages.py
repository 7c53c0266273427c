"""The direct message that shows one approval to one person. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import quote

from ringi.entrypoints.slack import blocks
from ringi.entrypoints.slack.blocks import exact, prose
from ringi.entrypoints.slack.web_api import Message
from ringi.entrypoints.slack.words import Words
from ringi.gate.approvals import votes
from ringi.gate.approvals.progress import Vote
from ringi.gate.approvals.record import Approval
from ringi.gate.approvals.standings import Standing
from ringi.wire.approvals import MAX_COMMENT_CHARACTERS
from ringi.wire.text import Language
from ringi.wire.values import JsonObject, Value

Button = Literal["approve", "reject", "send_back"]
COMMENT = "comment"
# Enough to follow a route. With these, the longest message stays within Slack's limit.
VOTES_SHOWN, EXCERPT_BYTES = 4, 400
_STYLES = {"approve": {"style": "primary"}, "reject": {"style": "danger"}}


class Ballot(Value):
    """What a button carries. It says what is decided, and never who decides."""

    tenant: str
    approval_id: str
    digest: str


def notice(t: Words, url: str, *lines: str) -> Message:
    """Some lines, and a link to the console. A notification shows none of the lines."""
    link = blocks.actions(blocks.button("open", t("message.open"), url=url))
    return Message(text="Ringi", blocks=[*blocks.sections(lines), link])


def approval_url(console_url: str, approval_id: str) -> str:
    return f"{console_url}/approvals/{quote(approval_id, safe='')}"


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """An approval as it stands now, for one reader."""

    approval: Approval
    standing: Standing
    # How many earlier requests on its entity were rejected or sent back.
    turned_down: int
    now: float
    url: str
    language: Language
    t: Words

    def link_only(self, *keys: str) -> Message:
        """It names the tool, and nothing else about the call."""
        lines = [self.t(f"message.{key}", tool=self.approval.call.tool) for key in keys]
        return notice(self.t, self.url, *lines).but(text=lines[0])

    def whole(
        self, call: list[JsonObject] | None, *, may_vote: bool, deputy_of: str | None
    ) -> Message:
        """Without `call`, the message has its news but no way to vote."""
        t, approval = self.t, self.approval
        title = t("message.asks", tool=approval.call.tool) if may_vote else self._title
        shown = [{"type": "header", "text": blocks.plain(title)}]
        why_not = "message.repeats" if approval.repetition else "message.too_long"
        shown += call or [blocks.section(t(why_not))]
        shown += blocks.sections(self._news())
        buttons = [blocks.button("open", t("message.open"), url=self.url)]
        if may_vote and call:
            if deputy_of:
                shown.append(blocks.section(t("message.as_deputy", user=exact(deputy_of))))
            shown.append(self._comment_box())
            buttons[:0] = map(self._button, get_args(Button))
        shown.append(blocks.actions(*buttons))
        shown.append(blocks.small_print(t("message.digest", digest=approval.digest()[:12])))
        return Message(text=title, blocks=shown)

    @property
    def _title(self) -> str:
        return f"{self.t(f'status.{self.approval.status_at(self.now)}')}: {self.approval.call.tool}"

    def _news(self) -> Iterator[str]:
        approval, t = self.approval, self.t
        if earlier := approval.votes[:-VOTES_SHOWN]:
            yield t("message.earlier_votes", count=len(earlier))
        yield from map(self._vote, approval.votes[-VOTES_SHOWN:])
        if approval.status_at(self.now) == "pending":
            yield from self._what_is_missing()
        elif sentence := self.standing.sentence:
            yield _excerpt(prose(sentence[self.language]))

    def _what_is_missing(self) -> Iterator[str]:
        t, progress = self.t, self.approval.progress
        if progress.required.is_route:
            count, name = len(progress.required.stages), prose(progress.stage.name or "")
            yield t("message.stage", number=progress.index + 1, count=count, name=name)
        if progress.deciders.has_escalated(self.now):
            yield t("message.escalated", group=prose(progress.deciders.escalate_to or ""))
        yield t("message.missing", count=progress.missing, at=t.local(self.approval.expires_at))
        if self.turned_down:
            yield t("message.turned_down", count=self.turned_down)
        if self.standing.key_taken:
            yield t("message.key_taken")
        if pause := self.standing.pause:
            yield t("message.paused", name=pause.name)

    def _vote(self, vote: Vote) -> str:
        t, user = self.t, prose(vote.by.user)
        if vote.on_behalf_of:
            user = t("vote.deputy", user=user, person=prose(vote.on_behalf_of.user))
        line = t(f"vote.{vote.choice}", user=user)
        if vote.choice != "edit" and not votes.counts(self.approval, vote):
            line += t("vote.void")
        return _excerpt(f"{line}: {exact(vote.comment)}" if vote.comment else line)

    def _comment_box(self) -> JsonObject:
        """In the message itself. A dialog would have to open within three seconds of the click."""
        box = {"type": "plain_text_input", "action_id": COMMENT, "multiline": True}
        return {
            "type": "input",
            "block_id": COMMENT,
            "optional": True,
            "label": blocks.plain(self.t("message.comment")),
            "element": box | {"max_length": MAX_COMMENT_CHARACTERS},
        }

    def _button(self, choice: Button) -> JsonObject:
        approval = self.approval
        ballot = Ballot(
            tenant=approval.call.tenant, approval_id=approval.id, digest=approval.digest()
        )
        label, style = self.t(f"button.{choice}"), _STYLES.get(choice, {})
        return blocks.button(choice, label, value=ballot.model_dump_json(), **style)


def _excerpt(line: str) -> str:
    kept = line.encode()[:EXCERPT_BYTES].decode(errors="ignore")
    return line if kept == line else f"{kept}…"
