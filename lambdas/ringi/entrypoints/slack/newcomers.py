"""Tell someone who has just linked Slack, or become a deputy, of what already waits for them."""

from contextlib import suppress

from ringi.entrypoints.slack.blocks import prose
from ringi.entrypoints.slack.messages import notice
from ringi.entrypoints.slack.web_api import Gone
from ringi.entrypoints.slack.workspace import Workspace
from ringi.gate.deputies import appointment_of
from ringi.gate.inbox.listing import Inbox, Wanted
from ringi.operations.slack.links import link_of
from ringi.operations.slack.updates import PersonUpdate, RunUpdate, request_update

# Those that expire soonest. The rest are in the inbox, and would only flood the conversation.
MOST_CAUGHT_UP = 20


def update_person(workspace: Workspace, update: PersonUpdate) -> None:
    deployment, tenant, user = workspace.deployment, update.tenant, update.user
    link = link_of(deployment, tenant, user)
    t = workspace.words_for(link)
    if update.news == "slack.linked":
        _catch_up(workspace, tenant, user)
        line, page = t("link.linked", user=prose(user)), "slack"
    else:
        if not (named := appointment_of(deployment, tenant, user)):
            return
        _catch_up(workspace, tenant, named.deputy)
        if named.named_by == user:
            return
        names = {"by": prose(named.named_by), "deputy": prose(named.deputy)}
        line, page = t("link.deputy", at=t.local(named.ends_at), **names), "deputies"
    if link.confirmed_at and link.member and workspace.person_behind(link):
        with suppress(Gone):
            workspace.api.post(link.member.id, notice(t, f"{workspace.console_url}/{page}", line))


def _catch_up(workspace: Workspace, tenant: str, user: str) -> None:
    link = link_of(workspace.deployment, tenant, user)
    if not (link.confirmed_at and (person := workspace.person_behind(link))):
        return
    waiting = Inbox(workspace.deployment, person).page(
        Wanted(view="to_decide"), None, MOST_CAUGHT_UP
    )
    for approval in (row.approval for row in waiting.rows):
        update = RunUpdate(tenant=tenant, run_id=approval.call.run_id, approval_id=approval.id)
        request_update(workspace.updates_url, update)
