"""Serves the clicks and slash commands that Slack's receiver has queued."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from ringi.entrypoints.slack.queues import serve_records
from ringi.entrypoints.slack.requests import serve_request
from ringi.handlers.slack_workspace import current_workspace, slack_wiring
from ringi.handlers.step_handler import step_handler
from ringi.wire.values import JsonObject


@step_handler
def handler(event: JsonObject, context: LambdaContext) -> JsonObject:
    def serve(record: JsonObject) -> None:
        serve_request(current_workspace(), record)

    return serve_records(slack_wiring().source_url, event["Records"], serve)
