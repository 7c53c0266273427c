"""Approvals in Slack: one route of the API, two queues and three functions."""

import json
from pathlib import Path
from string import Template

from aws_cdk import Duration
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from ringi.entrypoints.slack.credentials import REQUESTS_VARIABLE, SECRET_VARIABLE
from ringi.entrypoints.slack.wiring import SLACK_VARIABLE, SlackWiring
from ringi.operations.slack.links import command_of
from ringi_cdk import rights
from ringi_cdk.api import Api
from ringi_cdk.functions import Function
from ringi_cdk.runtime import Runtime
from ringi_cdk.users import Users

MANIFEST = Path(__file__).with_name("slack_manifest.json")


class Slack(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        runtime: Runtime,
        users: Users,
        api: Api,
        console_url: str,
    ) -> None:
        super().__init__(scope, name)
        secret_name, prefix = str(runtime.settings.slack_secret), runtime.settings.name_prefix
        # A click holds its message, arguments included, and no erasure reaches into a queue.
        requests = self._queue("Requests", keeps=Duration.minutes(10), seconds=30)
        self.updates = self._queue("Updates", keeps=Duration.days(14), seconds=90)

        receiver = runtime.function("slack_receiver", 10, [])
        receiver.function.add_environment(SECRET_VARIABLE, secret_name)
        receiver.function.add_environment(REQUESTS_VARIABLE, requests.queue_url)
        receiver.allow(["sqs:SendMessage"], [requests.queue_arn])
        # No authorizer: the function verifies Slack's signature.
        integration = apigateway.LambdaIntegration(receiver.function, allow_test_invoke=False)
        api.rest.root.add_resource("slack").add_method("POST", integration)

        voter = runtime.ending_function("slack_requests", 25, rights.SLACK_REQUESTS)
        messenger = runtime.function("slack_messenger", 60, rights.SLACK_MESSENGER)
        messenger.allow(["cognito-idp:ListUsersInGroup"], [users.pool.user_pool_arn])
        # More messengers at once would only reach Slack's rate limits sooner.
        for function, source, at_once in ((voter, requests, 10), (messenger, self.updates, 2)):
            wiring = SlackWiring(
                pool_id=users.pool.user_pool_id,
                console_url=console_url,
                updates_url=self.updates.queue_url,
                source_url=source.queue_url,
            )
            function.function.add_environment(SLACK_VARIABLE, wiring.model_dump_json())
            function.allow(["sqs:SendMessage"], [self.updates.queue_arn])
            users.allow_reading(function)
            _serve(function, source, at_once)

        secret = secretsmanager.Secret.from_secret_name_v2(self, "Secret", secret_name)
        for function in (receiver, voter, messenger):
            function.function.add_layers(runtime.bundle.layer_of("slack"))
            # Secrets Manager ends a secret's ARN with six characters of its own.
            function.allow(["secretsmanager:GetSecretValue"], [f"{secret.secret_arn}-??????"])

        template = Template(json.dumps(json.loads(MANIFEST.read_bytes())))
        self.manifest = template.substitute(
            name=prefix, command=command_of(prefix), url=f"{api.url}/slack"
        )

    def _queue(self, name: str, *, keeps: Duration, seconds: int) -> sqs.Queue:
        return sqs.Queue(
            self,
            name,
            fifo=True,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=keeps,
            visibility_timeout=Duration.seconds(seconds),
        )


def _serve(function: Function, queue: sqs.Queue, at_once: int) -> None:
    queue.grant_consume_messages(function.role)
    # One message at a time, so that one which has to wait holds up only its own run.
    function.function.add_event_source_mapping(
        "Queue",
        event_source_arn=queue.queue_arn,
        batch_size=1,
        max_concurrency=at_once,
        report_batch_item_failures=True,
    )
