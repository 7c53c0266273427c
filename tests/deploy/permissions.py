"""The permissions that a request needs, by AWS's Service Authorization Reference.

This shares no code with the emulator's IAM. A request that it does not know is an error.
"""

import json
import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from ringi_cli.local.aws import ACCOUNT, REGION

IN_A_TRANSACTION = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "ConditionCheck": "ConditionCheckItem",
}
# For these, the action has the operation's name, and one field names the resource.
RESOURCE_FIELDS = {
    "states:StartExecution": "stateMachineArn",
    "states:DescribeExecution": "executionArn",
    "kms:Sign": "KeyId",
    "kms:GetPublicKey": "KeyId",
}


class Need(NamedTuple):
    action: str
    resource: str
    # Condition keys, as pairs, so that equal needs can be dropped.
    context: tuple = ()


def arn(service, resource):
    here = f"arn:aws:{service}:{REGION}:{ACCOUNT}:"
    return resource if resource.startswith("arn:") else here + resource


def function_arn(name):
    return name if name.startswith("arn:") else arn("lambda", f"function:{name}")


def of_request(request, partition_keys):
    """`partition_keys` has the key attribute of each table, and of each `TABLE/index/NAME`."""
    action = f"{request.service}:{request.operation}"
    if request.service == "dynamodb":
        return _of_dynamodb(request.operation, json.loads(request.body), partition_keys)
    if request.service == "s3":
        return _of_s3(request)
    if invoked := re.fullmatch(r"/2015-03-31/functions/([^/]+)/invocations", request.path):
        return [Need("lambda:InvokeFunction", function_arn(unquote(invoked[1])))]
    if request.service == "sns":
        form = parse_qs(request.body)
        return [Need(f"sns:{form['Action'][0]}", form["TopicArn"][0])]
    if action in RESOURCE_FIELDS:
        return [Need(action, json.loads(request.body)[RESOURCE_FIELDS[action]])]
    if action == "secretsmanager:GetSecretValue":
        # Secrets Manager adds six characters of its own to a name.
        name = json.loads(request.body)["SecretId"]
        return [Need(action, arn("secretsmanager", f"secret:{name}-a1B2c3"))]
    if action == "logs:FilterLogEvents":
        group = json.loads(request.body)["logGroupName"]
        return [Need(action, arn("logs", f"log-group:{group}:log-stream:"))]
    if request.service == "monitoring":
        return [Need(f"cloudwatch:{request.operation or request.path.rpartition('/')[2]}", "*")]
    if action == "states:SendTaskSuccess":
        return [Need(action, "*")]
    if action == "events:PutEvents":
        buses = {entry["EventBusName"] for entry in json.loads(request.body)["Entries"]}
        return [Need(action, arn("events", f"event-bus/{bus}")) for bus in buses]
    raise AssertionError(f"Say which permission this needs: {request}")


def _of_dynamodb(operation, body, partition_keys):
    """One need for each action and table, with all the partition keys that it touches there."""
    if operation == "TransactWriteItems":
        members = (member for item in body["TransactItems"] for member in item.items())
        parts = [(IN_A_TRANSACTION[kind], part) for kind, part in members]
    elif operation == "BatchGetItem":
        parts = [
            (operation, {"TableName": table, "Key": key})
            for table, wanted in body["RequestItems"].items()
            for key in wanted["Keys"]
        ]
    else:
        parts = [(operation, body)]
    touched = {}
    for action, part in parts:
        where = "/index/".join(filter(None, (part["TableName"], part.get("IndexName"))))
        touched.setdefault((action, where), set()).add(_partition(part, partition_keys[where]))
    return [
        Need(
            f"dynamodb:{action}",
            arn("dynamodb", f"table/{where}"),
            (("dynamodb:LeadingKeys", tuple(sorted(keys))),),
        )
        for (action, where), keys in touched.items()
    ]


def _partition(part, attribute):
    if item := part.get("Key") or part.get("Item"):
        return item[attribute]["S"]
    names = part.get("ExpressionAttributeNames", {})
    equalities = re.findall(r"(#?\w+) = (:\w+)", part["KeyConditionExpression"])
    [value] = [value for name, value in equalities if names.get(name, name) == attribute]
    return part["ExpressionAttributeValues"][value]["S"]


def _of_s3(request):
    address = urlsplit(request.path)
    resource = f"arn:aws:s3:::{unquote(address.path).strip('/')}"
    query = parse_qs(address.query, keep_blank_values=True)
    match request.method, "/" in resource:
        case "GET", True:
            return [
                Need("s3:GetObjectVersion" if "versionId" in query else "s3:GetObject", resource)
            ]
        case "GET", False if query.keys() & {"list-type", "versions"}:
            action = "s3:ListBucketVersions" if "versions" in query else "s3:ListBucket"
            return [Need(action, resource, (("s3:prefix", query["prefix"][0]),))]
        case "PUT", True:
            tagging = ["s3:PutObjectTagging"] if "x-amz-tagging" in request.header_names else []
            return [Need(action, resource) for action in ("s3:PutObject", *tagging)]
    raise AssertionError(f"Say which permission this needs: {request}")


def of_states(states):
    """What a state machine's role needs for every task in it, whether a run reaches it or not."""
    for state in states.values():
        if "ItemProcessor" in state:
            yield from of_states(state["ItemProcessor"]["States"])
        elif state["Type"] == "Task" and ":lambda:invoke" in state["Resource"]:
            # A name that is worked out is that of a tool, which the tool's own state names too.
            if not (name := state["Arguments"]["FunctionName"]).startswith("{%"):
                yield Need("lambda:InvokeFunction", function_arn(name))
        elif state["Type"] == "Task":
            assert ":states:startExecution.sync" in state["Resource"], state
            child = state["Arguments"]["StateMachineArn"]
            yield Need("states:StartExecution", child)
            execution = child.replace(":stateMachine:", ":execution:") + ":any"
            yield from (Need(f"states:{verb}Execution", execution) for verb in ("Describe", "Stop"))


def of_model_call(operation, model_id):
    """A `jp.` profile needs its own permission, and its model's in each of its regions."""
    action = {"Converse": "InvokeModel", "ConverseStream": "InvokeModelWithResponseStream"}[
        operation
    ]
    profile = arn("bedrock", f"inference-profile/{model_id}")
    assert model_id.startswith("jp.")
    yield Need(f"bedrock:{action}", profile)
    for region in ("ap-northeast-1", "ap-northeast-3"):
        model = f"arn:aws:bedrock:{region}::foundation-model/{model_id.removeprefix('jp.')}"
        yield Need(f"bedrock:{action}", model, (("bedrock:InferenceProfileArn", profile),))
