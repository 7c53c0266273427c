"""A deployment at the limit of 200 tools, each a gated write with the longest name."""

import json
import sys

import pytest

from ringi import Agent, DefinitionError, Effect, Policy, tool
from ringi.core.settings import OPTIONS_VARIABLE, WIRING_VARIABLE
from ringi.core.storage.records import Table, partition
from ringi.definitions.agents import MAX_TOOLS, with_delegates
from ringi.gate.ledger.keys import effect_scope
from ringi.operations.settings_checks import MAX_OPTIONS_BYTES
from tests.deploy.templates import ACCOUNT, REGION, Assembly
from tests.deploy.test_aws_limits import called_functions, size


def write(number, undo=None):
    def function(order_id: str) -> str:
        """Change an order."""
        return "ok"

    function.__name__ = f"write_{number}_".ljust(64, "x")
    operation = f"op{number}".ljust(32, "x")
    return tool(effect=Effect(operation=operation, entity="order_id", undo=undo))(function)


def agent_with(tools, name="many"):
    policy = Policy(approval_required=[each.name for each in tools])
    return Agent(name=name, instructions="Help.", tools=tools, policy=policy)


MODULE = """
from ringi import Toolbox
from tests.deploy.test_many_tools import agent_with, write

undo = write(0)
tools = [undo, *(write(n, undo if n <= 2 else None) for n in range(1, {count}))]
agent, clerk = agent_with(tools), agent_with(tools[:1], "clerk")
box = Toolbox("box", tools, agent.policy)
"""


@pytest.fixture(scope="module")
def largest(cdk, new_app, tmp_path_factory):
    """In one indented template with its data, in a VPC, with a key, and with a user's grant."""
    from ringi_cdk import Ringi

    folder = tmp_path_factory.mktemp("many")
    (folder / "many_tools.py").write_text(MODULE.format(count=MAX_TOOLS))
    app = new_app({"@aws-cdk/core:validateAgainstDefaultRules": False})
    stack = cdk.Stack(app, "Own", env={"account": ACCOUNT, "region": REGION})
    vpc = cdk.aws_ec2.Vpc.from_vpc_attributes(
        stack, "Vpc", vpc_id="vpc-1", availability_zones=["a"], private_subnet_ids=["subnet-1"]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        agents = ["many_tools:agent", "many_tools:clerk", "many_tools:box"]
        key = cdk.aws_kms.Key(stack, "Key")
        ringi = Ringi(stack, "Ringi", name="n" * 20, stage="prod", agents=agents, vpc=vpc, key=key)
    del sys.modules["many_tools"]
    cdk.aws_sqs.Queue(stack, "Queue").grant_send_messages(ringi.function(write(199).name))
    return Assembly(app)


def tool_functions(assembly):
    functions = (each for each in assembly.python_functions() if "/Tool-" in each.path)
    return [each for each in functions if "Tool-ringi_" not in each.path]


def test_200_tools_fit_cloudformations_quotas_with_room_to_spare(largest):
    assert max(file.stat().st_size for file in largest.files) < 950_000
    for template in largest.templates.values():
        assert len(template["Resources"]) <= 400
        assert max(len(template.get(part, {})) for part in ("Outputs", "Parameters")) <= 200


def test_200_tools_fit_step_functions_iam_and_lambda(largest):
    for machine in largest.of_type("AWS::StepFunctions::StateMachine"):
        assert len(largest.definition_of(machine).encode()) < 700_000
    for role in largest.of_type("AWS::IAM::Role"):
        assert sum(map(size, largest.policies(role, ["AWS::IAM::Policy"]))) <= 10_240, role
        assert len(largest.policies(role, ["AWS::IAM::ManagedPolicy"])) <= 10, role
    for policy in largest.of_type("AWS::IAM::ManagedPolicy"):
        assert size(policy.properties["PolicyDocument"]) <= 6144, policy
    variables = tool_functions(largest)[0].properties["Environment"]["Variables"]
    assert json.loads(variables[WIRING_VARIABLE])["name_prefix"] == "n" * 20 + "-prod"
    assert size(variables | {OPTIONS_VARIABLE: "x" * MAX_OPTIONS_BYTES}) < 4096


def test_each_of_200_tools_has_its_own_role_and_each_machine_only_its_own_tools(largest):
    functions = tool_functions(largest)
    assert {each.stack for each in functions} == {"Own"}
    assert len({each.properties["Role"] for each in functions}) == MAX_TOOLS
    *_, other, granted = (largest.rights(largest.role_of(each)).actions for each in functions[-2:])
    assert "sqs:SendMessage" in granted - other
    for name, count in (("many", MAX_TOOLS), ("clerk", 1)):
        machine = largest.at(f"Ringi/Runtime/Agent-{name}")
        rights = largest.rights(largest.at(f"Ringi/Runtime/Agent-{name}/Role"))
        allowed = {each.name for each in functions if rights.on(each.arn)}
        assert len(allowed) == count
        assert allowed < set(called_functions(json.loads(largest.definition_of(machine))))


@pytest.mark.parametrize("step", ["Converse", "Gate"])
def test_a_step_may_write_the_entries_of_just_the_operations_that_have_an_undo(largest, step):
    function = largest.at(f"Ringi/Runtime/{step}/Function")
    wiring = json.loads(function.properties["Environment"]["Variables"][WIRING_VARIABLE])
    ledger = f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{wiring['tables'][Table.LEDGER]}"
    rights = largest.rights(largest.role_of(function))
    for number, has_an_undo in ((0, False), (1, True), (2, True), (3, False)):
        kind = effect_scope(write(number).effect.operation)
        body = f"arn:aws:s3:::{wiring['bucket']}/tenant-a/{Table.LEDGER}/{kind}/1/1"
        allowed = rights.on(ledger, LeadingKeys=partition("tenant-a", kind, "1")) | rights.on(body)
        puts = {"dynamodb:PutItem", "s3:PutObject"}
        assert allowed & puts == (puts if has_an_undo else set()), number


def test_with_more_undos_than_a_policy_can_name_a_step_may_write_any_entry(cdk):
    from ringi_cdk.rights import of_model_step

    undo = write(0)
    for count in (20, 21):
        agent = agent_with([undo, *(write(number + 1, undo) for number in range(count))])
        assert ((Table.LEDGER, ("put",), None) in of_model_step([agent])) == (count == 21)


def test_the_api_may_invoke_every_tool_by_a_pattern_that_fits_nothing_else(largest):
    rights = largest.rights(largest.role_of(largest.at("Ringi/Runtime/Api/Function")))
    here = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:"
    names = {each.properties.get("FunctionName", "") for each in largest.python_functions()}
    allowed = {name for name in names if rights.on(here + name) and "sealer" not in name}
    assert allowed == {name for name in names if "-tool-" in name} and len(allowed) >= MAX_TOOLS


def test_a_tools_place_does_not_depend_on_the_other_tools(cdk):
    from ringi_cdk.tool_stacks import MOST_ROLES, nesting

    def places(names):
        stack = cdk.Stack(cdk.App(), "Own")
        return {name: nesting(stack, name, len(names)).stack.node.path for name in names}

    names = [f"tool_{number}" for number in range(MOST_ROLES + 2)]
    assert places(names[:0:-1]).items() < places(names).items()


def test_the_201st_tool_is_refused_with_what_to_do():
    tools = [write(number) for number in range(MAX_TOOLS + 1)]
    first, second = agent_with(tools[:150]), agent_with(tools[100:], "other")
    with pytest.raises(DefinitionError, match=r"at most 200 tools.* have 201.*second deployment"):
        with_delegates([first, second])


def test_a_full_stack_is_refused_with_what_to_do(cdk):
    from ringi_cdk.tool_stacks import RoomCheck

    stack = cdk.Stack(cdk.App(), "Own")
    nested = cdk.NestedStack(stack, "Nested")
    for scope, count in ((stack, 499), (nested, 2)):
        for number in range(count):
            cdk.CfnResource(scope, f"R{number}", type="AWS::SQS::Queue")
    assert RoomCheck(stack).validate() == []
    cdk.CfnResource(stack, "Last", type="AWS::SQS::Queue")
    assert "has 501 resources" in RoomCheck(stack).validate()[0]
