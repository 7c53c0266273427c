"""The function that sends each ended run's spans to an OTLP endpoint."""

from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from ringi.operations.notifications.messages import SOURCE, TYPES
from ringi_cdk import rights
from ringi_cdk.runtime import Runtime


class SpanExport(Construct):
    def __init__(
        self, scope: Construct, name: str, *, runtime: Runtime, bus: events.IEventBus
    ) -> None:
        super().__init__(scope, name)
        exporter = runtime.function("span_exporter", 30, rights.SPAN_EXPORTER)
        exporter.function.add_layers(runtime.bundle.layer_of("otlp"))
        if secret_name := runtime.settings.otlp_headers_secret:
            secret = secretsmanager.Secret.from_secret_name_v2(self, "Secret", secret_name)
            # Secrets Manager ends a secret's ARN with six characters of its own.
            exporter.allow(["secretsmanager:GetSecretValue"], [f"{secret.secret_arn}-??????"])
        # The bus, because a DynamoDB stream throttles a third reader.
        events.Rule(
            self,
            "EndedRuns",
            event_bus=bus,
            event_pattern=events.EventPattern(source=[SOURCE], detail_type=[TYPES["run.ended"]]),
            targets=[targets.LambdaFunction(exporter.function)],
        )
