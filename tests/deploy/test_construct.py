"""The construct in an app of a user's own."""

import json
import sys
from pathlib import Path

import pytest

from ringi import DefinitionError
from tests.deploy.templates import ACCOUNT, REGION, Assembly, listed
from tests.deploy.test_stages import STATEFUL

AGENT = '''
import yaml
from ringi import Agent, tool

@tool(read_only=True)
def parse(text: str) -> str:
    """Parse."""
    return yaml.safe_load(text)

agent = Agent(name="own", instructions="Help.", tools=[parse])
'''


@pytest.fixture
def make(cdk, tmp_path, monkeypatch):
    from ringi_cdk import Ringi

    (tmp_path / "own_agent.py").write_text(AGENT)
    monkeypatch.syspath_prepend(tmp_path)

    def construct(arguments=lambda stack: {}, region=REGION, **context):
        context.setdefault("aws:cdk:enable-path-metadata", True)
        app = cdk.App(outdir=str(tmp_path / "out"), context=context)
        stack = cdk.Stack(app, "Own", env={"account": ACCOUNT, "region": region})
        given = {"name": "desk", "agents": ["own_agent:agent"]} | arguments(stack)
        return app, Ringi(stack, "Ringi", **given)

    yield construct
    sys.modules.pop("own_agent", None)


def test_it_takes_a_pool_a_vpc_a_key_and_requirements(cdk, make):
    def own(stack):
        return {
            "user_pool": cdk.aws_cognito.UserPool.from_user_pool_id(stack, "Pool", f"{REGION}_own"),
            "pool_tenant": "acme",
            "vpc": cdk.aws_ec2.Vpc.from_vpc_attributes(
                stack,
                "Vpc",
                vpc_id="vpc-1",
                availability_zones=["a"],
                private_subnet_ids=["subnet-1"],
            ),
            "key": cdk.aws_kms.Key.from_key_arn(stack, "Key", key),
            "requirements": ["pyyaml", "pydantic"],
        }

    key = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1"
    app, _ = make(own, **{"ringi:stage": "prod", "stage": "staging"})
    assembly = Assembly(app)
    assert not assembly.of_type("AWS::Cognito::UserPool")
    for table in assembly.of_type("AWS::DynamoDB::Table"):
        assert table.properties["SSESpecification"]["KMSMasterKeyId"] == key
    assert key in json.dumps(assembly.at("Ringi/Storage/Bodies").properties)
    tool = assembly.at("Ringi/Runtime/Tool-parse/Function")
    assert tool.properties["FunctionName"] == "desk-prod-tool-parse"
    inside = {each.name for each in assembly.python_functions() if "VpcConfig" in each.properties}
    own = ("doctor_read", "doctor_write", "publish_policy")
    assert inside == {tool.name, *(f"desk-prod-tool-ringi_{name}" for name in own)}
    its_role = assembly.role_of(tool)
    assert {"kms:Decrypt", "ec2:CreateNetworkInterface"} <= assembly.rights(its_role).actions
    # AWS's policy for a VPC would let it write to any log group, and create its own again.
    assert "ManagedPolicyArns" not in its_role.properties
    assert any("RoleDefaultPolicy" in name for name in tool.raw["DependsOn"])
    through = {"kms:ViaService": [f"{each}.{REGION}.amazonaws.com" for each in ("dynamodb", "s3")]}
    for role in assembly.of_type("AWS::IAM::Role"):
        for statement in assembly.rights(role).statements:
            if key in listed(statement["Resource"]):
                assert statement.get("Condition") == {"StringEquals": through}, role

    def asset(name):
        return assembly.folder / f"asset.{name.removesuffix('.zip')}"

    layer = asset(assembly.at("Ringi/Runtime/Bundle/Layer-own").properties["Content"]["S3Key"])
    assert list(layer.glob("python/yaml/*aarch64*.so"))
    assert not (layer / "python" / "pydantic").exists()
    code = asset(tool.properties["Code"]["S3Key"])
    assert {path.name for path in code.iterdir()} == {"ringi", "own_agent.py"}
    assert not (code / "ringi" / "testing").exists()


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({}, "imports yaml.*`requirements`"),
        ({"requirements": ["pydantic<2"]}, "agree with Ringi's own"),
        ({"requirements": ["--no-index", "pyyaml"]}, "remove --no-index.*uv.toml"),
        ({"requirements": ["pyyaml", " -f wheels"]}, "remove -f"),
        ({"requirements": Path("absent.txt")}, "Cannot read absent.txt"),
        ({"agents": "own_agent:agent"}, "takes a list"),
        ({"modelid": "a.b"}, "Did you mean 'model_id'"),
        ({"name": "My Desk"}, "name"),
        ({"user_pool": "any"}, "pool_tenant"),
        (
            {"issuers": [{"url": "http://a.example", "audience": "a", "user_prefix": ""}]},
            "https://",
        ),
    ],
)
def test_a_mistake_stops_the_synth_with_its_fix(make, given, fix):
    with pytest.raises(DefinitionError, match=fix):
        make(lambda stack: given)


def test_no_stateful_resource_of_the_construct_changes_its_logical_id(make):
    app, _ = make(**{"aws:cdk:bundling-stacks": []})
    pinned = json.loads(Path(__file__).with_name("logical_ids.json").read_bytes())["Construct"]
    assert {each.id: each.type for each in Assembly(app).of_type(*STATEFUL)} == pinned


def test_two_in_one_stack_have_a_sign_in_domain_each(cdk, make):
    app, first = make(**{"aws:cdk:bundling-stacks": []})
    type(first)(cdk.Stack.of(first), "Second", name="aws-desk", agents=["own_agent:agent"])
    domains = Assembly(app).of_type("AWS::Cognito::UserPoolDomain")
    one, other = (each.properties["Domain"] for each in domains)
    assert one != other
    assert "aws" not in one + other


def test_a_given_pools_users_may_write_what_it_can_require_but_not_their_tenant(cdk, make):
    def own(stack):
        pool = cdk.aws_cognito.UserPool.from_user_pool_id(stack, "Pool", f"{REGION}_own")
        return {"user_pool": pool, "pool_tenant_claim": "custom:org"}

    app, _ = make(own, **{"aws:cdk:bundling-stacks": []})
    api, console = Assembly(app).of_type("AWS::Cognito::UserPoolClient")
    for client in (api.properties, console.properties):
        assert {"email", "name", "phone_number"} <= set(client["WriteAttributes"])
        assert set(client["ReadAttributes"]) - set(client["WriteAttributes"]) == {"custom:org"}
