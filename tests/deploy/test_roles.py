"""What each role's policy allows. Roles, tools and tables all come from the template."""

import json
from types import SimpleNamespace

import pytest

from ringi.core.settings import TOOL_VARIABLE, WIRING_VARIABLE
from ringi.core.storage.records import Table, partition, tool_scope
from ringi.gate.ledger.keys import effect_scope
from ringi.gate.ledger.secret import SECRET_OBJECT
from ringi_cdk.settings import Settings
from ringi_examples.sre import kubernetes, logs, metrics
from ringi_examples.support import support
from tests.deploy.templates import ACCOUNT, REGION, Rights

READS = {"dynamodb:BatchGetItem", "dynamodb:GetItem", "dynamodb:ConditionCheckItem"}
INVOKE = {"bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"}
HERE = f"arn:aws:bedrock:{REGION}:{ACCOUNT}"
NOVA_2 = "amazon.nova-2-lite-v1:0"


def roles(assembly):
    return {role.path: assembly.rights(role) for role in assembly.of_type("AWS::IAM::Role")}


def variables(function):
    return function.properties.get("Environment", {}).get("Variables", {})


def tools(assembly):
    found = {
        variables(function)[TOOL_VARIABLE]: assembly.rights(assembly.role_of(function))
        for function in assembly.python_functions()
        if TOOL_VARIABLE in variables(function)
    }
    assert found.keys() >= {tool.name for tool in support.tools}
    return found


def on_data(assembly, rights, table, kind=None):
    """The actions allowed on a table, its indexes and its bodies, for one kind or for any."""
    wiring = json.loads(variables(assembly.at("Runtime/Gate/Function"))[WIRING_VARIABLE])
    arn = f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{wiring['tables'][table]}"
    keys = {"LeadingKeys": partition("tenant-a", kind, "1")} if kind else {}
    body = f"arn:aws:s3:::{wiring['bucket']}/tenant-a/{table}/{kind or 'any'}/1/1"
    indexes = {a for name in ("by_tenant", "by_due") for a in rights.on(f"{arn}/index/{name}")}
    return rights.on(arn, **keys) | rights.on(body) | indexes


def test_each_function_has_a_role_of_its_own_with_no_managed_policy(assembly):
    own = [assembly.role_of(function) for function in assembly.python_functions()]
    assert len({role.id for role in own}) == len(own)
    assert not [role for role in own if "ManagedPolicyArns" in role.properties]


def test_only_the_model_step_may_call_bedrock(assembly):
    callers = [
        path
        for path, rights in roles(assembly).items()
        if any(action.startswith("bedrock:") for action in rights.actions)
    ]
    assert callers == ["Runtime/Converse/Role/Resource"]


def test_only_the_sealer_may_sign_or_store_a_seal_and_nobody_may_delete_one(assembly):
    key, seal = assembly.at("Seals/Key").arn, f"{assembly.at('Seals/Bucket').arn}/tenant-a/1"
    for path, rights in roles(assembly).items():
        allowed = rights.on(key) | rights.on(seal)
        changes = {action for action in allowed if ":Get" not in action}
        assert changes == ({"kms:Sign", "s3:PutObject"} if path.startswith("Sealer/") else set())


def test_only_the_registrar_may_scan_and_no_role_has_a_wildcard_action(assembly):
    for path, rights in roles(assembly).items():
        broad = {a for a in rights.actions if "*" in a or "Scan" in a or "PartiQL" in a}
        # The registrar reads the ledger, approvals and runs once, to index an older release's.
        assert broad == ({"dynamodb:Scan"} if "Registrar" in path else set()), path


def test_no_role_may_update_or_delete_an_audit_event_or_a_ledger_entry(assembly):
    for path, rights in roles(assembly).items():
        for table in (Table.AUDIT, Table.LEDGER):
            actions = on_data(assembly, rights, table)
            # Erasing a user deletes a large result's body, and never its entry.
            if table is Table.LEDGER and path.startswith(("Runtime/Api/", "Runtime/Reconciler/")):
                actions = set(actions) - {"s3:DeleteObject"}
            assert not [a for a in actions if "Delete" in a or "Update" in a], (path, table)


def test_no_tool_may_touch_a_transcript_or_a_decision(assembly):
    for name, rights in tools(assembly).items():
        assert on_data(assembly, rights, Table.CONVERSATIONS) == set(), name
        # The tool that publishes keeps its versions in this table too.
        kind = "approval" if name == "ringi_publish_policy" else None
        assert on_data(assembly, rights, Table.APPROVALS, kind) == set(), name


def test_the_mcp_function_decides_no_approval_and_invokes_only_reads(prod):
    rights = prod.rights(prod.role_of(prod.at("Runtime/Mcp/Function")))
    assert on_data(prod, rights, Table.APPROVALS) <= READS | {"s3:GetObject"}
    assert {a for a in rights.actions if a.startswith("states:")} == {"states:StartExecution"}
    invoked = {
        variables(function).get(TOOL_VARIABLE)
        for function in prod.python_functions()
        if "lambda:InvokeFunction" in rights.on(function.arn)
    }
    assert invoked == {tool.name for tool in support.tools if tool.read_only}


def test_only_three_functions_hold_the_token_secret_and_two_of_them_reach_no_data(prod):
    holders = {
        path.removesuffix("/Role/Resource"): rights
        for path, rights in roles(prod).items()
        if "secretsmanager:GetSecretValue" in rights.actions
    }
    assert holders.keys() == {"Runtime/Api", "Runtime/Oauth", "Api/Verifier"}
    for name in ("Runtime/Oauth", "Api/Verifier"):
        services = {action.partition(":")[0] for action in holders[name].actions}
        assert services <= {"logs", "secretsmanager", "xray"}


@pytest.mark.parametrize(
    ("variant", "actions"), [("prod", set()), ("every option", {"s3:GetObject"})]
)
def test_the_model_step_reads_the_entity_secret_for_a_toolboxs_repeatable_write(
    synthesized, variant, actions
):
    """Only the SRE example has one. Without the secret, a personal entity would show no claims."""
    assembly = synthesized(variant)
    step = assembly.at("Runtime/Converse/Function")
    bucket = json.loads(variables(step)[WIRING_VARIABLE])["bucket"]
    rights = assembly.rights(assembly.role_of(step))
    assert rights.on(f"arn:aws:s3:::{bucket}/{SECRET_OBJECT}") == actions


def test_no_tool_may_write_its_own_grant_a_run_or_a_pause(assembly):
    for name, rights in tools(assembly).items():
        assert "dynamodb:BatchGetItem" in on_data(assembly, rights, Table.CALLS, tool_scope(name))
        for table in (Table.CALLS, Table.RUNS, Table.PAUSES):
            kinds = ("run", "pause") if name == "ringi_publish_policy" else (None,)
            for kind in (*kinds, tool_scope(name)):
                assert on_data(assembly, rights, table, kind) <= READS | {"s3:GetObject"}


def test_of_the_tools_only_the_one_that_publishes_may_store_a_policy(assembly):
    for table in (Table.APPROVALS, Table.PAUSES):
        writers = [
            name
            for name, rights in tools(assembly).items()
            if "dynamodb:PutItem" in on_data(assembly, rights, table, "policy")
        ]
        assert writers == ["ringi_publish_policy"]


def test_no_tool_may_touch_another_tools_records(assembly):
    writes = (*support.tools, *kubernetes.REPAIRS)
    effects = {t.name: effect_scope(t.effect.operation) for t in writes if t.effect}
    for name, rights in tools(assembly).items():
        for other in {t.name for t in writes} - {name} | {f"{name}_2"}:
            for table in (Table.CALLS, Table.REPORTS, Table.LIMITS):
                assert not on_data(assembly, rights, table, tool_scope(other)), (name, other, table)
        for kind in effects.values():
            assert bool(on_data(assembly, rights, Table.LEDGER, kind)) == (
                effects.get(name) == kind
            )


def test_a_tool_may_use_no_service_but_storage_its_log_traces_and_its_own_back_end(assembly):
    back_ends = (
        ((*kubernetes.READS, *kubernetes.REPAIRS), {"eks:DescribeCluster"}),
        (logs.TOOLS, {"logs:FilterLogEvents"}),
        (metrics.TOOLS, {"cloudwatch:GetMetricData", "cloudwatch:ListMetrics"}),
    )
    own = {tool.name: actions for group, actions in back_ends for tool in group}
    usual = ("dynamodb:", "s3:", "xray:", "logs:CreateLogStream", "logs:PutLogEvents")
    for name, rights in tools(assembly).items():
        assert {a for a in rights.actions if not a.startswith(usual)} == own.get(name, set()), name


def test_a_logs_tool_reads_only_the_configured_groups(synthesized):
    rights = tools(synthesized("every option"))["search_logs"]
    group = f"arn:aws:logs:{REGION}:{ACCOUNT}:log-group:/shop/checkout"
    assert (rights.on(group), rights.on(f"{group}-2")) == ({"logs:FilterLogEvents"}, set())


def test_only_the_refund_tool_reaches_payments_and_no_tool_changes_an_order(prod):
    def reaching(table):
        arn, only_names = prod.at(table).arn, {"dynamodb:ListStreams"}
        found = {path: rights.on(arn) - only_names for path, rights in roles(prod).items()}
        return {path.split("/")[1]: actions for path, actions in found.items() if actions}

    assert reaching("Shop/Payments") == {
        "Tool-refund_order": {"dynamodb:PutItem", "dynamodb:Query"}
    }
    assert reaching("Shop/Orders") == {
        "Tool-get_order_status": {"dynamodb:GetItem"},
        "Tool-refund_order": {"dynamodb:GetItem"},
    }


def model(region, name):
    return f"arn:aws:bedrock:{region}::foundation-model/{name}"


@pytest.fixture
def rights_for(cdk, new_app):
    from ringi_cdk.bedrock import model_statements

    def resolve(agents=(), **settings):
        stack = cdk.Stack(new_app({}), "Model", env={"account": ACCOUNT, "region": REGION})
        statements = model_statements(stack, Settings(**settings), agents)
        return Rights(stack.resolve(each.to_statement_json()) for each in statements)

    return resolve


@pytest.mark.parametrize(
    ("model_id", "target"),
    [
        ("amazon.nova-lite-v1:0", model(REGION, "amazon.nova-lite-v1:0")),
        (model(REGION, "amazon.nova-lite-v1:0"),) * 2,
        (f"{HERE}:provisioned-model/abc123",) * 2,
    ],
)
def test_a_model_in_the_region_is_the_only_one_allowed(rights_for, model_id, target):
    rights = rights_for(model_id=model_id)
    assert rights.on(target) == INVOKE
    assert not rights.on(model(REGION, NOVA_2))
    assert not rights.on(model("us-east-1", "amazon.nova-lite-v1:0"))


def test_the_fallback_and_an_agents_own_models_are_allowed_too(rights_for):
    agents = [SimpleNamespace(models=["vendor.asked-for"])]
    rights = rights_for(agents, fallback_model_id="vendor.fallback")
    assert rights.on(model(REGION, "vendor.fallback")) == INVOKE
    assert rights.on(model(REGION, "vendor.asked-for")) == INVOKE


@pytest.mark.parametrize(
    ("model_id", "routes_to", "never"),
    [
        (f"jp.{NOVA_2}", [REGION, "ap-northeast-3"], model("us-east-1", NOVA_2)),
        (f"{HERE}:inference-profile/jp.{NOVA_2}", ["ap-northeast-3"], model("us-east-1", NOVA_2)),
        (f"apac.{NOVA_2}", [REGION, "ap-south-1"], model(REGION, "other")),
        # A global profile is also checked against an ARN with no region.
        (f"global.{NOVA_2}", [REGION, "us-east-1", ""], model(REGION, "other")),
        (f"{HERE}:application-inference-profile/a1", [REGION], f"{HERE}:inference-profile/other"),
    ],
)
def test_a_profiles_model_is_allowed_only_through_it(rights_for, model_id, routes_to, never):
    rights = rights_for(model_id=model_id)
    profile = model_id if model_id.startswith("arn:") else f"{HERE}:inference-profile/{model_id}"
    assert rights.on(profile) == INVOKE
    for region in routes_to:
        assert rights.on(model(region, NOVA_2), InferenceProfileArn=profile) == INVOKE
        assert not rights.on(model(region, NOVA_2), InferenceProfileArn="")
    assert not rights.on(never, InferenceProfileArn=profile)


def test_only_the_configured_guardrail_may_be_applied(rights_for):
    rights = rights_for(guardrail_id="abc", guardrail_version="1")
    assert rights.on(f"{HERE}:guardrail/abc") == {"bedrock:ApplyGuardrail"}
    assert not rights.on(f"{HERE}:guardrail/other")
    assert rights_for().actions == INVOKE


def test_each_slack_function_has_only_the_rights_of_its_job(synthesized):
    assembly = synthesized("every option")
    receiver, voter, messenger = (
        assembly.rights(assembly.role_of(assembly.at(f"Runtime/Slack_{name}/Function")))
        for name in ("Receiver", "Requests", "Messenger")
    )
    services = {action.partition(":")[0] for action in receiver.actions}
    assert services == {"logs", "secretsmanager", "sqs", "xray"}
    for rights in (voter, messenger):
        assert not {"lambda:InvokeFunction", "states:StartExecution"} & set(rights.actions)
        assert not on_data(assembly, rights, Table.CONVERSATIONS)
    for table in Table:
        for kind in ("approval", "slack-links", "deputy"):
            allowed = on_data(assembly, messenger, table, kind)
            assert allowed <= READS | {"dynamodb:Query", "s3:GetObject"}, (table, kind)
    clicks = assembly.at("Slack/Requests").arn
    senders = [path for path, its in roles(assembly).items() if "sqs:SendMessage" in its.on(clicks)]
    assert senders == ["Runtime/Slack_Receiver/Role/Resource"]


def test_only_slacks_functions_have_its_library_and_without_the_setting_it_has_nothing(
    synthesized, prod
):
    holders = [
        function.path
        for function in synthesized("every option").python_functions()
        if "Layerslack" in json.dumps(function.raw)
    ]
    assert len(holders) == 3 and all(path.startswith("Runtime/Slack_") for path in holders)
    assert not [each for each in prod.resources.values() if "slack" in each.id.lower()]
