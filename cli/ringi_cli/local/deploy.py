"""Deploy a cloud assembly to the emulator, as `cdk bootstrap` and `cdk deploy --all` would."""

import functools
import graphlib
import io
import itertools
import json
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError

from ringi_cli.local import aws
from ringi_cli.local.errors import LocalStackError

Doc = dict[str, Any]

BOOTSTRAP_VERSION = "99"
TEMPLATE_BUCKET = "ringi-local-templates"
STACK_TIMEOUT_SECONDS = 300
POLL_SECONDS = 0.05
# A warm function is a process. With more, the tools that are left start on their first call.
MOST_WARM_FUNCTIONS = 50


@dataclass(frozen=True)
class Deployment:
    region: str
    outputs: dict[str, str]
    functions: list[str]  # ARNs of the Python functions to warm, which no custom resource uses


def deploy(assembly: Path, endpoint_url: str, progress: Callable[[str], None]) -> Deployment:
    """Creates the stacks, or updates those that exist."""
    artifacts: Doc = _read(assembly / "manifest.json").get("artifacts", {})
    needs = {name: artifact.get("dependencies", []) for name, artifact in artifacts.items()}
    stacks = {
        name: artifacts[name]
        for name in graphlib.TopologicalSorter(needs).static_order()
        if artifacts[name]["type"] == "aws:cloudformation:stack"
    }
    account = _Account(endpoint_url, _only_region(stacks))
    outputs: dict[str, str] = {}
    functions: list[str] = []
    for name, stack in stacks.items():
        properties = stack["properties"]
        stack_name = properties.get("stackName", name)
        file = assembly / properties["templateFile"]
        template = _read(file)
        if _resources(template, "AWS::BedrockAgentCore::Runtime"):
            progress(f"Leaving out {stack_name}: `ringi serve` takes its place")
            continue
        progress(f"Deploying {stack_name}")
        try:
            account.bootstrap(properties.get("bootstrapStackVersionSsmParameter"))
            for need in needs[name]:
                if artifacts[need]["type"] == "cdk:asset-manifest":
                    account.publish(assembly / artifacts[need]["properties"]["file"], template)
            outputs |= account.put_stack(stack_name, file.read_bytes())
        except ClientError as error:
            reason = error.response["Error"]["Message"]
            raise LocalStackError(f"{stack_name} could not be deployed: {reason}") from error
        functions += account.function_arns(stack_name, _working_functions(template))
    functions.sort(key=lambda arn: "-tool-" in arn)
    return Deployment(account.region, outputs, functions[:MOST_WARM_FUNCTIONS])


def update(
    assembly: Path, endpoint_url: str, region: str, progress: Callable[[str], None]
) -> Deployment:
    """Update every stack or none. CloudFormation rolls back only the stack that failed."""
    account = _Account(endpoint_url, region)
    before = account.templates()
    artifacts: Doc = _read(assembly / "manifest.json").get("artifacts", {})
    stacks = {
        each["properties"].get("stackName", name): each
        for name, each in artifacts.items()
        if each["type"] == "aws:cloudformation:stack"
    }
    if gone := [name for name in before if name not in stacks or _only_region(stacks) != region]:
        raise LocalStackError(
            f"The app no longer has {gone[0]} in {region}. That needs a new local stack, with no "
            "data: `ringi down`, then `ringi up`."
        )
    try:
        return deploy(assembly, endpoint_url, progress)
    except LocalStackError:
        progress("Rolling back")
        for name in reversed(account.templates()):
            if name in before:
                account.put_stack(name, json.dumps(before[name], separators=(",", ":")).encode())
            else:
                account.delete_stack(name)
        raise


class _Account:
    def __init__(self, endpoint_url: str, region: str) -> None:
        self.region = region
        self.endpoint_url = endpoint_url
        self.client = functools.cache(lambda service: aws.client(service, endpoint_url, region))
        self.buckets: set[str] = set()

    def bootstrap(self, parameter: str | None) -> None:
        if parameter:
            self.client("ssm").put_parameter(
                Name=parameter, Value=BOOTSTRAP_VERSION, Type="String", Overwrite=True
            )

    def publish(self, manifest: Path, template: Doc) -> None:
        assets = _read(manifest)
        if assets.get("dockerImages"):
            raise LocalStackError("The local stack cannot run container images.")
        layers = {
            layer["Properties"]["Content"].get("S3Key")
            for layer in _resources(template, "AWS::Lambda::LayerVersion").values()
        }
        for asset in assets.get("files", {}).values():
            source = manifest.parent / asset["source"]["path"]
            for destination in asset["destinations"].values():
                key = destination["objectKey"]
                if source.is_file():
                    body = source.read_bytes()
                else:
                    # A layer that was not bundled points at its sources, which nothing reads.
                    unbundled = key in layers and source.parent != manifest.parent
                    body = _zip(source, [] if unbundled else sorted(source.rglob("*")))
                bucket = destination["bucketName"].replace("${AWS::AccountId}", aws.ACCOUNT)
                self._upload(bucket.replace("${AWS::Region}", self.region), key, body)

    def templates(self) -> dict[str, Doc]:
        """Of each stack that `put_stack` made, oldest first, once none is changing."""
        listed = self.client("s3").list_objects_v2(Bucket=TEMPLATE_BUCKET)
        own = {each["Key"] for each in listed["Contents"]}
        cloudformation = self.client("cloudformation")
        deadline = time.monotonic() + STACK_TIMEOUT_SECONDS
        while True:
            stacks = [
                s for s in cloudformation.describe_stacks()["Stacks"] if s["StackName"] in own
            ]
            if not any(each["StackStatus"].endswith("_IN_PROGRESS") for each in stacks):
                break
            if time.monotonic() > deadline:
                raise LocalStackError("An earlier deployment has still not finished.")
            time.sleep(POLL_SECONDS)
        names = [each["StackName"] for each in sorted(stacks, key=lambda s: s["CreationTime"])]
        return {name: cloudformation.get_template(StackName=name)["TemplateBody"] for name in names}

    def delete_stack(self, name: str) -> None:
        self.client("cloudformation").delete_stack(StackName=name)
        self.templates()  # waits until it is gone

    def put_stack(self, name: str, body: bytes) -> dict[str, str]:
        """Create or update a stack, wait for it, and return its outputs."""
        template = json.loads(body)
        # As the CDK CLI sends it: the indentation counts towards the limit on a template's size.
        self._upload(TEMPLATE_BUCKET, name, body)
        cloudformation = self.client("cloudformation")
        exists = name in (each["StackName"] for each in cloudformation.describe_stacks()["Stacks"])
        if exists and cloudformation.get_template(StackName=name)["TemplateBody"] == template:
            # Its status may be that of a later update, which failed and was rolled back.
            return _outputs_of(cloudformation.describe_stacks(StackName=name)["Stacks"][0])
        (cloudformation.update_stack if exists else cloudformation.create_stack)(
            StackName=name,
            TemplateURL=f"{self.endpoint_url}/{TEMPLATE_BUCKET}/{name}",
            Capabilities=["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"],
            DisableRollback=not exists,
            # Or a table that a failed update has made would be in the way of the next update.
            RetainExceptOnCreate=True,
        )
        return self._outputs(name, template)

    def _outputs(self, name: str, template: Doc) -> dict[str, str]:
        cloudformation = self.client("cloudformation")
        deadline = time.monotonic() + STACK_TIMEOUT_SECONDS
        while True:
            stack = cloudformation.describe_stacks(StackName=name)["Stacks"][0]
            if stack["StackStatus"] in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
                return _outputs_of(stack)
            if not stack["StackStatus"].endswith("_IN_PROGRESS") or time.monotonic() > deadline:
                events = cloudformation.describe_stack_events(StackName=name)["StackEvents"]
                raise LocalStackError(f"{name} could not be deployed: {_cause(events, template)}")
            time.sleep(POLL_SECONDS)

    def function_arns(self, stack: str, logical_ids: list[str]) -> list[str]:
        describe = self.client("cloudformation").describe_stack_resources
        return [
            f"arn:aws:lambda:{self.region}:{aws.ACCOUNT}:function:{each['PhysicalResourceId']}"
            for each in describe(StackName=stack)["StackResources"]
            if each["LogicalResourceId"] in logical_ids
        ]

    def _upload(self, bucket: str, key: str, body: bytes) -> None:
        if bucket not in self.buckets:
            location = {"CreateBucketConfiguration": {"LocationConstraint": self.region}}
            with suppress(self.client("s3").exceptions.BucketAlreadyOwnedByYou):
                self.client("s3").create_bucket(
                    Bucket=bucket, **({} if self.region == "us-east-1" else location)
                )
            self.buckets.add(bucket)
        self.client("s3").put_object(Bucket=bucket, Key=key, Body=body)


def _read(path: Path) -> Doc:
    content: Doc = json.loads(path.read_bytes())
    return content


def _only_region(stacks: Doc) -> str:
    if not stacks:
        raise LocalStackError("The CDK app defines no stack.")
    regions = set()
    for name, stack in stacks.items():
        account, region = stack["environment"].removeprefix("aws://").split("/")
        if account not in ("unknown-account", aws.ACCOUNT):
            raise LocalStackError(
                f"{name} is bound to account {account}, and the local one is {aws.ACCOUNT}. "
                "Take the account from CDK_DEFAULT_ACCOUNT, or leave it out."
            )
        regions.add(aws.REGION if region == "unknown-region" else str(region))
    if len(regions) > 1:
        raise LocalStackError(f"The local stack has one region, not {', '.join(sorted(regions))}.")
    return regions.pop()


def _resources(template: Doc, kind: str) -> Doc:
    return {name: each for name, each in template["Resources"].items() if each["Type"] == kind}


def _working_functions(template: Doc) -> list[str]:
    tokens = [
        each.get("Properties", {}).get("ServiceToken") for each in template["Resources"].values()
    ]
    return [
        name
        for name, function in _resources(template, "AWS::Lambda::Function").items()
        if str(function["Properties"].get("Runtime")).startswith("python")
        and {"Fn::GetAtt": [name, "Arn"]} not in tokens
    ]


def _zip(root: Path, files: list[Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(root))
    return content.getvalue()


def _outputs_of(stack: Doc) -> dict[str, str]:
    return {each["OutputKey"]: each["OutputValue"] for each in stack.get("Outputs", [])}


def _begins_an_update(event: Doc) -> bool:
    of_the_stack = event["LogicalResourceId"] == event["StackName"]
    return bool(of_the_stack and event["ResourceStatus"] == "UPDATE_IN_PROGRESS")


def _cause(newest_first: list[Doc], template: Doc) -> str:
    """The first resource that failed this time, or else the one that was still being created."""
    this_time = itertools.takewhile(lambda event: not _begins_an_update(event), newest_first)
    failed = [event for event in this_time if event["ResourceStatus"].endswith("_FAILED")]
    event = failed[-1] if failed else newest_first[0]
    name = event["LogicalResourceId"]
    path = template["Resources"].get(name, {}).get("Metadata", {}).get("aws:cdk:path", name)
    reason = event.get("ResourceStatusReason") if failed else "it took too long"
    return f"{path} ({event['ResourceType']}): {reason}"
