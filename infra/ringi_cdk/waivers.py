"""The cdk-nag findings that Ringi accepts, each acknowledged on its one resource with a reason."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import jsii
from aws_cdk import Acknowledgment, App, CfnResource, Stack, Validations
from aws_cdk import aws_iam as iam
from constructs import IValidation


class Waiver(NamedTuple):
    path: str  # a pattern for the resource's path in its stack
    finding: str  # a rule, or for a wildcard in a policy, a pattern for the resource that has it
    reason: str


RULES = (
    Waiver(
        "Storage/Bodies/Resource",
        "S1",
        "Only Ringi's roles reach it. An access log would keep keys past their retention.",
    ),
    Waiver(
        "Seals/Bucket/Resource",
        "S1",
        "Seals hold no conversation text, and a change to one shows in its signature.",
    ),
    Waiver(
        "Users/Pool/Resource",
        "COG2",
        "A second factor is optional in dev. In prod it is required.",
    ),
    Waiver(
        "Users/Pool/Resource",
        "COG8",
        "The Plus plan is billed from the first user, so it is the owner's choice.",
    ),
    Waiver(
        "Api/Rest/Resource",
        "APIG2",
        "The function validates each request, and its problem details name the cause.",
    ),
    Waiver(
        r"Api/Rest/DeploymentStage\.\w+/Resource",
        "APIG3",
        "Routes need a sign-in and are throttled. A web ACL is billed monthly: see web_acl_arn.",
    ),
    *(
        Waiver(
            "Api/Rest/Default/console/.+",
            finding,
            "A browser's token is in a cookie, which the console's function verifies itself.",
        )
        for finding in ("APIG4", "COG4")
    ),
    Waiver(
        r"Api/Rest/Default/\{proxy\+\}/ANY/Resource",
        "COG4",
        "With issuers, a Lambda authorizer verifies their tokens and the pool's.",
    ),
    Waiver(
        "Api/Rest/Default/(v1|mcp)/.+",
        "COG4",
        "Cognito cannot verify an agent's token, so a Lambda authorizer checks these routes.",
    ),
    *(
        Waiver(
            r"Api/Rest/Default/(oauth|\.well-known)/.+",
            finding,
            "A client asks these routes for its token, so it has none yet.",
        )
        for finding in ("APIG4", "COG4")
    ),
    *(
        Waiver("Api/Rest/Default/slack/.+", finding, "Its function verifies Slack's signature.")
        for finding in ("APIG4", "COG4")
    ),
    Waiver(
        "Slack/.+",
        "SQS3",
        "An update is retried for 14 days, and a click's sender is told when it is given up.",
    ),
    Waiver(
        "Api/TokenSecret/Resource",
        "SMG4",
        "Replacing it disconnects every agent, so its owner chooses when.",
    ),
    Waiver(
        r"Api/Rest/DeploymentStage\.\w+/Resource",
        "APIG6",
        "Access logs are on. Execution logs would hold paths, in a group that outlives the stack.",
    ),
    Waiver(
        "Api/Rest/CloudWatchRole/Resource",
        "IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/service-role/"
        "AmazonAPIGatewayPushToCloudWatchLogs]",
        "This role logs for every API in the region, with the policy that API Gateway asks for.",
    ),
)
WILDCARDS = (
    Waiver(
        "(Runtime|Front)/.+",
        r".*StorageBodies[^/]+/\*/[a-z]+/([\w:-]+/)?\*",
        "Objects are named by tenant and content. The table, and a tool's own scope, are fixed.",
    ),
    Waiver(
        "Sealer/.+",
        r".*SealsBucket[^/]+/\*",
        "The bucket holds only seals, and this function writes them all.",
    ),
    Waiver(
        "Runtime/(Api|Console)/.+",
        r".*SealsBucket[^/]+/\*",
        "The report of effects reads the seals of the operator's tenant, which may be any.",
    ),
    Waiver(
        "Monitor/.+",
        r".*StorageBodies[^/]+/\*/approvals/\*",
        "It reads approvals of every tenant to find the oldest, and a large one lies in S3.",
    ),
    Waiver(
        "(Runtime|Front)/.+",
        r"arn:.+:execution:[\w-]+:\*",
        "Any execution of this one state machine: each run has its own.",
    ),
    Waiver(
        "Runtime/Converse/.+",
        r"arn:[^/]+:bedrock:[^/]+::foundation-model/.+",
        "A profile picks the region, and a condition allows the model only through that profile.",
    ),
    Waiver(
        "Runtime/Converse/.+",
        r"arn:[^/]+:guardrail-profile/\*",
        "A cross-region guardrail picks its own profile. The guardrail itself is named.",
    ),
    Waiver(
        r"Runtime/(Tools\d/)?Tool-.+",
        r"arn:.+:log-group:[^*]+:\*",
        "The streams of one configured log group.",
    ),
    Waiver(
        "AgentCore-.+",
        r"arn:.+:log-group:/aws/bedrock-agentcore/runtimes/\w+-\*",
        "AgentCore names this runtime's log group after an id that it has yet to choose.",
    ),
)
# These take no resource, so a statement that has only them must name "*".
_UNSCOPED = re.compile(
    r"xray:.+|dynamodb:ListStreams|cloudwatch:(GetMetricData|ListMetrics)"
    r"|logs:(\w+LogDeliver(y|ies)|Describe(LogGroups|ResourcePolicies)|PutResourcePolicy)"
)


def acknowledge_findings(app: App) -> None:
    app.node.add_validation(_Acknowledger(app))


@jsii.implements(IValidation)
class _Acknowledger:
    """A finding quotes references between stacks, which are final only once validation begins."""

    def __init__(self, app: App) -> None:
        self._app = app

    def validate(self) -> list[str]:
        for resource in self._app.node.find_all():
            if isinstance(resource, CfnResource):
                for finding, reason in _accepted(resource):
                    accepted = Acknowledgment(id=f"AwsSolutions-{finding}", reason=reason)
                    Validations.of(resource).acknowledge(accepted)
        return []


def _accepted(resource: CfnResource) -> Iterator[tuple[str, str]]:
    path = resource.node.path.partition("/")[2]
    yield from ((rule.finding, rule.reason) for rule in RULES if re.fullmatch(rule.path, path))
    if not isinstance(resource, iam.CfnPolicy | iam.CfnManagedPolicy):
        return
    statements = Stack.of(resource).resolve(resource.policy_document)["Statement"]
    on_everything = [
        action
        for statement in statements
        if "*" in _listed(statement["Resource"])
        for action in _listed(statement["Action"])
    ]
    if on_everything and all(map(_UNSCOPED.fullmatch, on_everything)):
        yield (
            "IAM5[Resource::*]",
            "X-Ray, log delivery, reading metrics and listing streams have no resource to name.",
        )
    for arn in (_as_quoted(arn) for each in statements for arn in _listed(each["Resource"])):
        for waiver in WILDCARDS:
            if "*" in arn and re.fullmatch(waiver.path, path) and re.fullmatch(waiver.finding, arn):
                yield f"IAM5[Resource::{arn}]", waiver.reason


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_quoted(value: Any) -> str:
    """A template's value as cdk-nag spells it in a finding."""
    match value:
        case str():
            return value
        case {"Fn::Join": [separator, parts]}:
            return str(separator).join(map(_as_quoted, parts))
        case {"Fn::ImportValue": name}:
            return _as_quoted(name)
        case {"Fn::GetAtt": [name, attribute]}:
            return f"<{name}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
    return json.dumps(value, separators=(",", ":"))
