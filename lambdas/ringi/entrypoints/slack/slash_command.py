"""Slack's step in linking an account: the slash command that brings the console's code."""

from ringi.core.storage.store import retry_lost_races
from ringi.entrypoints.slack.messages import notice
from ringi.entrypoints.slack.workspace import Workspace
from ringi.operations.slack.links import Link, Member, awaiting


def serve_command(workspace: Workspace, member: Member, text: str) -> None:
    # A code that is copied from the page can keep its formatting, which Slack sends as backticks.
    link = _claim(workspace, member, text.strip().strip("`"))
    t = workspace.words_for(link)
    line = t("link.confirm", member=member.id) if link else t("link.how")
    workspace.api.post(member.id, notice(t, f"{workspace.console_url}/slack", line))


@retry_lost_races
def _claim(workspace: Workspace, member: Member, code: str) -> Link | None:
    """The first Slack account to send a code keeps it. That gives it no right yet."""
    link = awaiting(workspace.deployment, code)
    if not link or (link.member and link.member.id != member.id):
        return None
    if not (subject := workspace.pool.subject_of(link.user)):
        return None
    workspace.deployment.commit([link.but(member=member, subject=subject)])
    return link
