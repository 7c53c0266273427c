"""What dev and prod keep, and what must never be replaced."""

import json
from pathlib import Path

DATA = ("AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::Cognito::UserPool", "AWS::KMS::Key")
# Replacing one of these loses data, sign-ins, the API's address, or work that waits.
STATEFUL = (
    *DATA,
    "AWS::Cognito::UserPoolClient",
    "AWS::Cognito::UserPoolGroup",
    "AWS::Cognito::UserPoolDomain",
    "AWS::SecretsManager::Secret",
    "AWS::SNS::Topic",
    "AWS::SQS::Queue",
    "AWS::Events::EventBus",
    "AWS::ApiGateway::RestApi",
    "AWS::StepFunctions::StateMachine",
)
# These are unique only within their role or pool.
SCOPED_NAMES = ("PolicyName", "GroupName")


def test_no_stateful_resource_changes_its_logical_id(dev, prod):
    pinned = json.loads(Path(__file__).with_name("logical_ids.json").read_bytes())
    for stage, assembly in (("dev", dev), ("prod", prod)):
        now = {(each.stack, each.id, each.type) for each in assembly.of_type(*STATEFUL)}
        assert now == {
            (f"Ringi-{stage}-{stack}", *each)
            for stack in ("Data", "Agent")
            for each in pinned[stack].items()
        }


def test_no_stateful_resource_of_an_option_changes_its_logical_id(prod, synthesized):
    pinned = json.loads(Path(__file__).with_name("logical_ids.json").read_bytes())["Options"]
    always = {each.id for each in prod.of_type(*STATEFUL)}
    every = synthesized("every option").of_type(*STATEFUL)
    assert {each.id: each.type for each in every if each.id not in always} == pinned


def test_data_is_in_the_data_stack_and_is_encrypted_and_recoverable(assembly):
    kept = assembly.of_type("AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::Cognito::UserPool")
    assert {each.stack.rpartition("-")[2] for each in kept} == {"Data"}
    for table in assembly.of_type("AWS::DynamoDB::Table"):
        assert table.properties["SSESpecification"]["SSEEnabled"]
        assert table.properties["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    for bucket in assembly.of_type("AWS::S3::Bucket"):
        assert bucket.properties["BucketEncryption"]["ServerSideEncryptionConfiguration"]
        assert bucket.properties["VersioningConfiguration"] == {"Status": "Enabled"}
        assert list(bucket.properties["PublicAccessBlockConfiguration"].values()) == [True] * 4


def test_prod_retains_and_protects_its_data(prod):
    assert prod.manifest["Ringi-prod-Data"]["properties"]["terminationProtection"]
    for each in prod.of_type(*DATA):
        assert (each.raw["DeletionPolicy"], each.raw["UpdateReplacePolicy"]) == ("Retain",) * 2
    for table in prod.of_type("AWS::DynamoDB::Table"):
        assert table.properties["DeletionProtectionEnabled"]
    assert prod.at("Users/Pool").properties["DeletionProtection"] == "ACTIVE"


def test_prod_seeds_nothing_empties_nothing_and_has_no_default_caller(dev, prod):
    def custom(assembly):
        return [
            each
            for each in assembly.resources.values()
            if "ServiceToken" in each.properties and "Registrar" not in each.path
        ]

    assert custom(dev)
    assert not custom(prod)
    assert "customer-1" in json.dumps(dev.templates)
    assert "customer-1" not in json.dumps(prod.templates)


def test_dev_deletes_everything_and_empties_its_buckets_first(dev):
    for each in dev.resources.values():
        assert each.raw.get("DeletionPolicy", "Delete") == "Delete", each
        assert each.properties.get("DeletionProtectionEnabled") is not True, each
    emptied = {each.properties["BucketName"] for each in dev.of_type("Custom::S3AutoDeleteObjects")}
    assert emptied == {bucket.name for bucket in dev.of_type("AWS::S3::Bucket")}


def test_every_function_logs_to_a_group_that_its_stack_owns(assembly):
    groups = {group.name for group in assembly.of_type("AWS::Logs::LogGroup")}
    for function in assembly.of_type("AWS::Lambda::Function"):
        assert function.properties["LoggingConfig"]["LogGroup"] in groups, function


def test_no_function_can_create_its_log_group_again_once_it_is_deleted(dev):
    denial = {"Effect": "Deny", "Action": "logs:CreateLogGroup", "Resource": "*"}
    for role in map(dev.role_of, dev.of_type("AWS::Lambda::Function")):
        assert "logs:CreateLogGroup" not in dev.rights(role).actions, role
        if "ManagedPolicyArns" in role.properties:
            assert any(denial in policy["Statement"] for policy in dev.policies(role)), role


def test_prod_shares_no_name_with_dev(dev, prod):
    def names(assembly):
        return set(assembly.templates) | {
            value
            for each in assembly.resources.values()
            for key, value in each.properties.items()
            if key.endswith("Name") and key not in SCOPED_NAMES
        }

    assert {"ringi-dev-converse", "ringi-dev-support"} <= names(dev)
    assert names(dev) & names(prod) == set()


def test_nobody_can_sign_up_or_choose_their_tenant(assembly):
    [pool] = assembly.of_type("AWS::Cognito::UserPool")
    assert pool.properties["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"]
    assert [(a["Name"], a["Mutable"]) for a in pool.properties["Schema"]] == [("tenant", False)]
    for client in assembly.of_type("AWS::Cognito::UserPoolClient"):
        # An empty list would mean every attribute.
        assert client.properties["WriteAttributes"] == ["locale"]
        assert "custom:tenant" in client.properties["ReadAttributes"]


def test_every_route_needs_a_token_and_is_throttled_and_logged(assembly):
    methods = assembly.of_type("AWS::ApiGateway::Method")
    console, oauth = (assembly.at(f"Runtime/{name}/Function").arn for name in ("Console", "Oauth"))
    for method in methods:
        # The console's function verifies the token in a cookie, and OAuth's issues tokens.
        is_open = any(arn in method.properties["Integration"]["Uri"] for arn in (console, oauth))
        # Slack's function verifies Slack's signature.
        is_open |= "slack_receiver" in method.properties["Integration"]["Uri"].replace("-", "_")
        assert (method.properties["AuthorizationType"] == "NONE") == is_open
    [stage] = assembly.of_type("AWS::ApiGateway::Stage")
    assert stage.properties["MethodSettings"][0]["ThrottlingRateLimit"] == 200
    assert "log-group" in stage.properties["AccessLogSetting"]["DestinationArn"]
    kinds = {each.properties["Type"] for each in assembly.of_type("AWS::ApiGateway::Authorizer")}
    logged = stage.properties["AccessLogSetting"]["Format"]
    assert ("$context.authorizer.claims.sub" in logged) == ("COGNITO_USER_POOLS" in kinds)
    assert "$context.authorizer.principalId" in logged


def test_mcp_is_asked_about_every_request_and_its_denial_carries_the_challenge(prod):
    authorizer = prod.at("Api/McpAuthorizer").properties
    assert (authorizer["Type"], authorizer["AuthorizerResultTtlInSeconds"]) == ("REQUEST", 0)
    assert not authorizer.get("IdentitySource")
    denial = prod.at("Api/Rest/ACCESS_DENIED").properties
    header = denial["ResponseParameters"]["gatewayresponse.header.WWW-Authenticate"]
    assert (denial["StatusCode"], header) == ("401", "context.authorizer.challenge")


def test_prod_needs_a_second_factor_and_its_tokens_last_five_minutes(prod):
    pool = prod.at("Users/Pool").properties
    assert (pool["MfaConfiguration"], pool["EnabledMfas"]) == ("ON", ["SOFTWARE_TOKEN_MFA"])
    for client in prod.of_type("AWS::Cognito::UserPoolClient"):
        unit = client.properties["TokenValidityUnits"]["IdToken"]
        assert (client.properties["IdTokenValidity"], unit) == (5, "minutes")
    assert prod.at("Console/Client").properties["AllowedOAuthFlows"] == ["code"]


def test_a_web_acl_guards_the_api_and_the_pool_and_a_provider_is_offered(synthesized):
    assembly = synthesized("every option")
    assert len(assembly.of_type("AWS::WAFv2::WebACLAssociation")) == 2
    offered = assembly.at("Console/Client").properties["SupportedIdentityProviders"]
    assert offered == ["COGNITO", "Okta"]
