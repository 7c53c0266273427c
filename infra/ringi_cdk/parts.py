"""A deployment's two parts. They only wire constructs together, in whatever scope they get."""

import json
from collections.abc import Sequence

from aws_cdk import CfnOutput, Stack, Stage
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_kms as kms
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from ringi.core.settings import Address, address_parameter
from ringi.core.storage.records import Table
from ringi_cdk.agentcore import AgentCoreStack
from ringi_cdk.agentcore_access import AgentCoreAccess
from ringi_cdk.api import Api
from ringi_cdk.audit import Sealer, Seals
from ringi_cdk.authorizers import has_toolboxes
from ringi_cdk.bundle import Requirements
from ringi_cdk.console import Console
from ringi_cdk.environments import environment_of
from ringi_cdk.groups import Groups
from ringi_cdk.knowledge_bases import allow_retrieval
from ringi_cdk.mcp import Mcp
from ringi_cdk.notifications import Channels, Notifier
from ringi_cdk.operations import Monitor, Operations
from ringi_cdk.runtime import Runtime
from ringi_cdk.settings import Settings
from ringi_cdk.slack import Slack
from ringi_cdk.span_export import SpanExport
from ringi_cdk.storage import Storage
from ringi_cdk.users import Users


def _output(scope: Construct, **values: str) -> None:
    """Named plainly, unless another deployment in the stack has taken the name."""
    stack = Stack.of(scope)
    for name, value in values.items():
        CfnOutput(scope if stack.node.try_find_child(name) else stack, name, value=value)


class Data:
    """What must outlive a redeploy."""

    def __init__(
        self,
        scope: Construct,
        settings: Settings,
        *,
        user_pool: cognito.IUserPool | None = None,
        key: kms.IKey | None = None,
    ) -> None:
        self.settings = settings
        self.storage = Storage(scope, "Storage", settings, key)
        self.seals = Seals(scope, "Seals", settings)
        self.users = Users(scope, "Users", settings, user_pool)
        self.channels = Channels(scope, "Channels", settings)
        _output(
            scope,
            UserPoolId=self.users.pool.user_pool_id,
            UserPoolClientId=self.users.client.user_pool_client_id,
            SealKeyArn=self.seals.key.key_arn,
            SealBucket=self.seals.bucket.bucket_name,
            NotificationTopicArn=self.channels.topic.topic_arn,
            EventBusName=self.channels.bus.event_bus_name,
        )


class Service:
    """What can be replaced."""

    def __init__(
        self,
        scope: Construct,
        data: Data,
        agents: Sequence[str],
        *,
        requirements: Requirements = (),
        vpc: ec2.IVpc | None = None,
    ) -> None:
        settings, storage, users = data.settings, data.storage, data.users
        self.runtime = runtime = Runtime(
            scope,
            "Runtime",
            settings=settings,
            storage=storage,
            # Generated for each deployment, and as lasting as its data.
            deployment_id=storage.bucket.bucket_name,
            agents=agents,
            requirements=requirements,
            vpc=vpc,
        )
        allow_retrieval(runtime.agents.values(), runtime.tools)
        Groups(scope, "Groups", runtime=runtime, users=users)
        self.api = Api(scope, "Api", runtime=runtime, users=users)
        self.console = Console(scope, "Console", runtime=runtime, users=users, api=self.api)
        for reader in (runtime.gate, self.api.handler, self.console.handler):
            users.allow_reading(reader)
        sealer = Sealer(scope, "Sealer", runtime=runtime, storage=storage, seals=data.seals)
        sealer.serve(self.api.handler)
        sealer.serve(self.console.handler)
        # The report of effects checks signatures, with that layer's `cryptography`.
        self.api.handler.function.add_layers(runtime.bundle.layer_of("web"))
        url = self.console.url
        self.mcp_urls: dict[str, str] = {}
        if has_toolboxes(runtime):
            mcp = Mcp(scope, "Mcp", runtime=runtime, storage=storage, api=self.api, console_url=url)
            self.mcp_urls = mcp.urls
            _output(scope, McpUrls=json.dumps(mcp.urls))
        slack = None
        if settings.slack_secret:
            slack = Slack(
                scope, "Slack", runtime=runtime, users=users, api=self.api, console_url=url
            )
            _output(scope, SlackManifest=slack.manifest)
        notifier = Notifier(
            scope,
            "Notifier",
            runtime=runtime,
            storage=storage,
            channels=data.channels,
            console_url=url,
            slack_updates=slack.updates if slack else None,
        )
        users.allow_reading(notifier.handler)
        if settings.otlp_endpoint:
            SpanExport(scope, "SpanExport", runtime=runtime, bus=data.channels.bus)
        access = AgentCoreAccess(
            scope, "Front", runtime=runtime, storage=storage, users=users, console_url=url
        )
        stack = Stack.of(scope)
        if settings.operations:
            Monitor(scope, "Monitor", runtime=runtime, storage=storage, sealer=sealer)
            OperationsStack(stack, settings).add_dependency(stack)
        if settings.agentcore:
            AgentCoreStack(stack, access)

        address = Address(
            api_url=self.api.url,
            pool_id=users.pool.user_pool_id,
            client_id=users.client.user_pool_client_id,
            model_id=settings.model_id,
            state_machines={name: runtime.wiring.machine_arn(name) for name in runtime.askable},
            usage_table=runtime.wiring.tables[Table.RUNS],
            utc_offset_hours=settings.utc_offset_hours,
        )
        # How the `ringi` command finds a deployment, whatever its stacks are called.
        ssm.StringParameter(
            scope,
            "Address",
            parameter_name=address_parameter(settings.name_prefix),
            string_value=address.model_dump_json(),
        )
        _output(
            scope,
            ApiUrl=self.api.url,
            ConsoleUrl=url,
            StateMachines=json.dumps(address.state_machines),
            ApprovalUrl=access.approval_url,
            FrontPolicyArn=access.policy.managed_policy_arn,
        )


class OperationsStack(Stack):
    """The dashboard and the alarms. It refers to metrics by name, and to no other stack."""

    def __init__(self, beside: Stack, settings: Settings) -> None:
        super().__init__(
            Stage.of(beside), settings.stack_name("Operations"), env=environment_of(beside)
        )
        self.operations = Operations(self, "Operations", settings)
