"""Serve a request that the receiver has queued: a click on a button, or the slash command."""

import json
from contextlib import suppress
from typing import get_args
from urllib.parse import parse_qsl

from ringi.core.telemetry import log_error, logger
from ringi.entrypoints.slack.clicks import Click, serve_click, tell_of_a_failure
from ringi.entrypoints.slack.messages import COMMENT, Button
from ringi.entrypoints.slack.receiver import SignedRequest
from ringi.entrypoints.slack.slash_command import serve_command
from ringi.entrypoints.slack.web_api import Gone, Wait
from ringi.entrypoints.slack.workspace import Workspace
from ringi.operations.slack.links import Member
from ringi.wire.values import JsonObject

# A click that has failed for this long is given up, and its sender is told.
PATIENCE_SECONDS = 60


def serve_request(workspace: Workspace, record: JsonObject) -> None:
    """It checks the signature again, so the right to send to the queue is no right to vote."""
    request = SignedRequest(**json.loads(record["body"]))
    arrived_at = int(record["attributes"]["SentTimestamp"]) / 1000
    if not request.is_from_slack(workspace.api.credentials, arrived_at):
        logger.warning("A queued request has no valid signature")
        return
    form = dict(parse_qsl(request.body))
    with suppress(Gone):
        if (click := _click_in(form)) and click.team == workspace.api.workspace:
            is_late = workspace.deployment.now() > arrived_at + PATIENCE_SECONDS
            _serve_click(workspace, click, is_the_last_try=is_late)
        elif form.get("user_id") and form.get("team_id") == workspace.api.workspace:
            member = Member(id=form["user_id"], handle=form.get("user_name", ""))
            serve_command(workspace, member, form.get("text", ""))


def _serve_click(workspace: Workspace, click: Click, *, is_the_last_try: bool) -> None:
    try:
        serve_click(workspace, click)
    except Wait:
        raise
    except Exception as error:
        if not is_the_last_try:
            raise
        log_error("A decision from Slack was given up", error)
        tell_of_a_failure(workspace, click)


def _click_in(form: dict[str, str]) -> Click | None:
    """None for anything else. Slack also reports a click on a link to the console."""
    try:
        payload = json.loads(form["payload"])
        [action] = payload["actions"]
        if payload["type"] != "block_actions" or action["action_id"] not in get_args(Button):
            return None
        typed = payload.get("state", {}).get("values", {}).get(COMMENT, {}).get(COMMENT, {})
        return Click(
            team=payload["team"]["id"],
            member_id=payload["user"]["id"],
            channel=payload["container"]["channel_id"],
            choice=action["action_id"],
            ballot=json.loads(action["value"]),
            comment=(typed.get("value") or "").strip() or None,
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
