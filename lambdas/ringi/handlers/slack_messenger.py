"""Sends approvals to Slack, and keeps those messages up to date."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.entrypoints.slack.messenger import serve_update
from ringi.entrypoints.slack.queues import serve_records
from ringi.handlers.slack_workspace import current_workspace, slack_wiring
from ringi.handlers.step_handler import deadline_of, step_handler
from ringi.wire.values import JsonObject

# Enough to finish one person's message, even if each of its requests to Slack times out.
SPARE_SECONDS = 25


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    def serve(record: JsonObject) -> None:
        serve_update(current_workspace(), record, deadline_of(context) - SPARE_SECONDS)

    return serve_records(slack_wiring().source_url, event["Records"], serve)
