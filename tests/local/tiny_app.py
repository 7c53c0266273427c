"""Writes a two-stack cloud assembly by hand, which takes milliseconds where CDK takes seconds."""

import json
import os
from pathlib import Path

context = json.loads(os.environ["CDK_CONTEXT_JSON"])
if "refuse" in context:
    raise ValueError(context["refuse"])

HANDLER = "import os\ndef handler(event, context): return dict(os.environ)"
TRUST = {
    "Effect": "Allow",
    "Principal": {"Service": "lambda.amazonaws.com"},
    "Action": "sts:AssumeRole",
}
POOL = {"UserPoolId": {"Ref": "Pool"}}


def resource(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


data = {
    "Resources": {
        "Pool": resource(
            "Cognito::UserPool", Schema=[{"Name": "tenant", "AttributeDataType": "String"}]
        ),
        "Client": resource(
            "Cognito::UserPoolClient", **POOL, ExplicitAuthFlows=["ALLOW_USER_PASSWORD_AUTH"]
        ),
        "Approvers": resource("Cognito::UserPoolGroup", **POOL, GroupName="approvers"),
        "Operators": resource("Cognito::UserPoolGroup", **POOL, GroupName="operators"),
        "Role": resource("IAM::Role", AssumeRolePolicyDocument={"Statement": [TRUST]}),
    },
    "Outputs": {
        "UserPoolId": {"Value": {"Ref": "Pool"}},
        "UserPoolClientId": {"Value": {"Ref": "Client"}},
        "Role": {"Value": {"Fn::GetAtt": ["Role", "Arn"]}, "Export": {"Name": "role"}},
    },
}
agent = {
    "Resources": {
        "Function": resource(
            "Lambda::Function",
            FunctionName="environment",
            Runtime="python3.14",
            Handler="index.handler",
            Timeout=30,
            Role={"Fn::ImportValue": "role"},
            Code={"ZipFile": HANDLER},
        )
    },
    "Outputs": {
        "ApiUrl": {"Value": "https://abc123.execute-api.ap-northeast-1.amazonaws.com/dev/"},
        "StateMachines": {"Value": '{"support": "arn:support"}'},
    },
}
if "group" in context:
    data["Resources"]["New"] = resource(
        "Cognito::UserPoolGroup", **POOL, GroupName=context["group"]
    )
if "provider" in context:
    seed = resource("CloudFormation::CustomResource", ServiceToken=context["provider"])
    agent["Resources"]["Seed"] = seed

output = Path(os.environ["CDK_OUTDIR"])
output.mkdir()
artifacts = {}
for name, template, needs in (("Agent", agent, ["Data"]), ("Data", data, [])):
    if name == context.get("without"):
        continue
    (output / f"{name}.json").write_text(json.dumps(template))
    artifacts[name] = {
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": {"templateFile": f"{name}.json"},
        "dependencies": needs,
    }
(output / "manifest.json").write_text(json.dumps({"artifacts": artifacts}))
(output / "seen.json").write_text(json.dumps(dict(os.environ)))
