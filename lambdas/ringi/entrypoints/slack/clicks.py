"""A click on a button. It becomes a vote through the same function as one from the console."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress

from ringi.core.errors import Refused
from ringi.entrypoints.slack.blocks import prose
from ringi.entrypoints.slack.messages import Ballot, Button, approval_url, notice
from ringi.entrypoints.slack.web_api import SlackRefused, Wait
from ringi.entrypoints.slack.words import Words
from ringi.entrypoints.slack.workspace import Workspace
from ringi.gate import decisions
from ringi.gate.approvals.record import approval_key
from ringi.gate.approvals.votes import require_own_vote
from ringi.operations.slack.exclusions import kept_out_of_slack
from ringi.operations.slack.links import Link, confirmed_links
from ringi.operations.slack.updates import RunUpdate, request_update
from ringi.wire.approvals import MAX_COMMENT_CHARACTERS
from ringi.wire.values import Value

# The audit trail records it with each vote.
VIA = "slack"


class Click(Value):
    team: str
    member_id: str
    channel: str
    choice: Button
    ballot: Ballot
    comment: str | None


def serve_click(workspace: Workspace, click: Click) -> None:
    store, ballot = workspace.deployment.store, click.ballot
    link = confirmed_links(workspace.deployment, ballot.tenant).get(click.member_id)
    t = workspace.words_for(link)
    try:
        why_not = _vote(workspace, click, link, t)
    except Refused as refusal:
        key = f"problem.{refusal.code}"
        why_not = [t(key) if t.has(key) else prose(refusal.detail)]
        if "vote_voided" in refusal.extra:
            why_not.append(t("reply.vote_voided"))
    # A refusal often means that the message is out of date.
    if approval := store.get(approval_key(ballot.tenant, ballot.approval_id)):
        update = RunUpdate(
            tenant=ballot.tenant, run_id=approval.call.run_id, approval_id=approval.id
        )
        request_update(workspace.updates_url, update)
    if why_not:
        _reply(workspace, click, t, t("reply.refused"), *why_not, *_unsent(click, t))
        return
    # The vote is stored, and the message itself will show it.
    with suppress(Wait, SlackRefused, OSError):
        _reply(workspace, click, t, t("reply.recorded"))


def _vote(workspace: Workspace, click: Click, link: Link | None, t: Words) -> list[str]:
    """Why the vote was not stored, or nothing if it was."""
    deployment, ballot = workspace.deployment, click.ballot
    if not (link and (person := workspace.person_behind(link))):
        return [t("problem.not_linked")]
    approval = decisions.get_approval(deployment, person, ballot.approval_id)
    # The button may be older than the policy.
    if kept_out_of_slack(deployment.catalog, approval.agent, approval.call.tool):
        return [t("problem.console_only")]
    if len(click.comment or "") > MAX_COMMENT_CHARACTERS:
        return [t("problem.long_comment")]
    decided = decisions.decide(
        deployment,
        person.but(via=VIA),
        ballot.approval_id,
        choice=click.choice,
        digest=ballot.digest,
        comment=click.comment,
    )
    require_own_vote(decided, person)
    return []


def tell_of_a_failure(workspace: Workspace, click: Click) -> None:
    """It needs only Slack, since what failed may be the store."""
    t = workspace.words_for(None)
    _reply(workspace, click, t, t("reply.unconfirmed"), *_unsent(click, t))


def _unsent(click: Click, t: Words) -> Iterator[str]:
    """The comment box goes when the message loses its buttons, so the text is given back."""
    if click.comment:
        yield t("reply.unsent")
        yield from textwrap.wrap(prose(click.comment), 1000, max_lines=5, placeholder="…")


def _reply(workspace: Workspace, click: Click, t: Words, *lines: str) -> None:
    url = approval_url(workspace.console_url, click.ballot.approval_id)
    workspace.api.whisper(click.channel, click.member_id, notice(t, url, *lines))
