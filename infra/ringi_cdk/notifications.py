"""The topic and the bus that hear of approvals, effects and runs, and the function that tells."""

from aws_cdk import Duration, RemovalPolicy, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from ringi.core.settings import NOTIFICATIONS_VARIABLE, NotificationWiring
from ringi.core.storage.records import Table
from ringi.operations.notifications.messages import HEADLINES, SOURCE, TYPES
from ringi.operations.slack.updates import WATCHED
from ringi.operations.usage.stream import COUNTED
from ringi_cdk import rights
from ringi_cdk.runtime import Runtime
from ringi_cdk.settings import Settings
from ringi_cdk.storage import Storage

CLOUDWATCH = "cloudwatch.amazonaws.com"


class Channels(Construct):
    """Kept with the data, because people and rules subscribe to them."""

    def __init__(self, scope: Construct, name: str, settings: Settings) -> None:
        super().__init__(scope, name)
        hears_alarms = (settings.alarm_topic_arn or "").endswith(f":{settings.topic_name}")
        self.topic = sns.Topic(
            self,
            "Topic",
            topic_name=settings.topic_name,
            master_key=self._key_for_alarms()
            if hears_alarms
            else kms.Alias.from_alias_name(self, "Key", "alias/aws/sns"),
            enforce_ssl=True,
        )
        self.bus = events.EventBus(self, "Bus", event_bus_name=settings.name_prefix)
        if hears_alarms:
            self._let_alarms_publish(settings)

    def _key_for_alarms(self) -> kms.Key:
        """CloudWatch cannot use AWS's key for SNS. This one costs a dollar a month."""
        stack = Stack.of(self)
        key = kms.Key(
            self,
            "AlarmsKey",
            description="Encrypts a Ringi topic that also hears CloudWatch alarms",
            enable_key_rotation=True,
            # A topic keeps a message only until it is delivered.
            removal_policy=RemovalPolicy.DESTROY,
        )
        # As with AWS's key, whoever in the account may publish needs no further right.
        through_sns = {
            "kms:CallerAccount": stack.account,
            "kms:ViaService": f"sns.{stack.region}.amazonaws.com",
        }
        for principal, conditions in (
            (iam.AnyPrincipal(), {"StringEquals": through_sns}),
            (iam.ServicePrincipal(CLOUDWATCH), None),
        ):
            key.add_to_resource_policy(
                iam.PolicyStatement(
                    principals=[principal],
                    actions=["kms:Decrypt", "kms:GenerateDataKey*"],
                    resources=["*"],
                    conditions=conditions,
                )
            )
        return key

    def _let_alarms_publish(self, settings: Settings) -> None:
        """The policy that requires TLS replaces SNS's default one, which would allow them."""
        stack = Stack.of(self)
        here = f"arn:{stack.partition}:cloudwatch:{stack.region}:{stack.account}"
        self.topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal(CLOUDWATCH)],
                actions=["sns:Publish"],
                resources=[self.topic.topic_arn],
                conditions={"ArnLike": {"aws:SourceArn": f"{here}:alarm:{settings.name_prefix}-*"}},
            )
        )


class Notifier(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        runtime: Runtime,
        storage: Storage,
        channels: Channels,
        console_url: str,
        slack_updates: sqs.IQueue | None,
    ) -> None:
        super().__init__(scope, name)
        summaries = runtime.settings.notification_summaries
        for_summaries: rights.Rights = [(Table.APPROVALS, ("read",), "approval")]
        self.handler = notifier = runtime.function(
            "notifier", 60, [*rights.NOTIFIER, *(for_summaries if summaries else [])]
        )
        # The old notifier counts no usage, so earlier runs are counted only once it is gone.
        runtime.index_again_after(notifier)
        wiring = NotificationWiring(
            bus=channels.bus.event_bus_name,
            topic=channels.topic.topic_arn,
            console_url=console_url,
            summaries=summaries,
            slack_updates=slack_updates.queue_url if slack_updates else None,
        )
        notifier.function.add_environment(NOTIFICATIONS_VARIABLE, wiring.model_dump_json())
        notifier.allow(["events:PutEvents"], [channels.bus.event_bus_arn])
        notifier.allow(["sns:Publish"], [channels.topic.topic_arn])
        if slack_updates:
            notifier.allow(["sqs:SendMessage"], [slack_updates.queue_arn])
        events.Rule(
            self,
            "ForPeople",
            event_bus=channels.bus,
            event_pattern=events.EventPattern(source=[SOURCE], detail_type=list(HEADLINES)),
            targets=[targets.LambdaFunction(notifier.function)],
        )

        audit = storage.tables[Table.AUDIT]
        storage.grant_stream(notifier.role, Table.AUDIT)
        kinds = dict.fromkeys([*TYPES, *COUNTED, *(WATCHED if slack_updates else ())])
        # An event's id ends with its type.
        wanted = {"Keys": {"sk": {"S": [{"suffix": f"/{kind}"} for kind in kinds]}}}
        notifier.function.add_event_source_mapping(
            "Stream",
            event_source_arn=audit.table_stream_arn,
            starting_position=lambda_.StartingPosition.TRIM_HORIZON,
            max_batching_window=Duration.seconds(1),
            filters=[lambda_.FilterCriteria.filter({"eventName": ["INSERT"], "dynamodb": wanted})],
        )
