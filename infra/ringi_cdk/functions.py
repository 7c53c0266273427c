"""A function with a role and a log group of its own."""

from collections.abc import Mapping, Sequence

from aws_cdk import Duration
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from ringi.core.settings import NAME_VARIABLE
from ringi_cdk.bundle import ARCHITECTURE, RUNTIME, Bundle
from ringi_cdk.logs import log_group
from ringi_cdk.settings import Settings
from ringi_cdk.tool_stacks import Nesting

MEMORY_MB = 1024
# CDK spreads a large role's statements over managed policies of 6,144 characters, but never splits
# one statement. It counts 150 characters for an ARN.
FUNCTIONS_PER_STATEMENT = 38
# AWS's managed policy for a VPC has these too, but also opens every log group of the account.
_VPC_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


class Function(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        settings: Settings,
        bundle: Bundle,
        function_name: str,
        handler: str,
        seconds: int,
        environment: Mapping[str, str],
        role_name: str | None = None,
        vpc: ec2.IVpc | None = None,
        nesting: Nesting | None = None,
    ) -> None:
        super().__init__(scope, name)
        roles_scope = Construct(nesting.stack, name) if nesting else self
        groups_scope = roles_scope if nesting and nesting.has_groups else self
        service = iam.ServicePrincipal("lambda.amazonaws.com")
        self.role = iam.Role(roles_scope, "Role", assumed_by=service, role_name=role_name)
        if vpc:
            self.allow(_VPC_ACTIONS, ["*"])
        logs = log_group(groups_scope, "Logs", settings)
        logs.grant_write(self.role)
        # Given none, CDK makes the same security group beside the function.
        groups = None
        if vpc and groups_scope is not self:
            groups = [ec2.SecurityGroup(groups_scope, "SecurityGroup", vpc=vpc)]
        self.function = lambda_.Function(
            self,
            "Function",
            function_name=function_name,
            runtime=RUNTIME,
            architecture=ARCHITECTURE,
            code=bundle.code,
            layers=bundle.layers,
            vpc=vpc,
            security_groups=groups,
            handler=handler,
            role=self.role,
            log_group=logs,
            memory_size=MEMORY_MB,
            timeout=Duration.seconds(seconds),
            environment={
                NAME_VARIABLE: settings.name_prefix,
                # Metrics travel in log lines of this level.
                "POWERTOOLS_LOG_LEVEL": "INFO",
                **(nesting.as_outputs(environment) if nesting else environment),
            },
            tracing=lambda_.Tracing.ACTIVE if settings.tracing else None,
        )

    def allow(self, actions: list[str], resources: list[str]) -> None:
        self.role.add_to_policy(iam.PolicyStatement(actions=actions, resources=resources))


def allow_invoking(role: iam.IRole, functions: Sequence[Function]) -> None:
    arns = [each.function.function_arn for each in functions]
    for first in range(0, len(arns), FUNCTIONS_PER_STATEMENT):
        some = arns[first : first + FUNCTIONS_PER_STATEMENT]
        role.add_to_principal_policy(
            iam.PolicyStatement(actions=["lambda:InvokeFunction"], resources=some)
        )
