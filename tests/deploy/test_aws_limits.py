"""Rules that AWS applies and the emulator does not."""

import json
import tarfile
from pathlib import Path

from ringi.core.settings import OPTIONS_VARIABLE
from ringi.operations.settings_checks import MAX_OPTIONS_BYTES
from tests.deploy.node_tools import ROOT
from tests.deploy.templates import ACCOUNT, REGION, Assembly


def size(document):
    return len(json.dumps(document, separators=(",", ":")))


def test_each_environment_fits_in_4_kb_even_with_the_largest_settings(assembly):
    for function in assembly.python_functions():
        variables = function.properties["Environment"]["Variables"]
        assert size(variables | {OPTIONS_VARIABLE: "x" * MAX_OPTIONS_BYTES}) < 4096, function


def test_each_roles_inline_policies_fit_in_10_kb(assembly):
    for role in assembly.of_type("AWS::IAM::Role"):
        assert sum(map(size, assembly.policies(role, ["AWS::IAM::Policy"]))) <= 10_240, role


def test_each_template_is_within_cloudformations_quotas(assembly):
    assert max(file.stat().st_size for file in assembly.files) < 1_000_000
    for template in assembly.templates.values():
        assert len(template["Resources"]) <= 500
        assert len(template.get("Outputs", {})) <= 200


def test_no_export_can_block_a_later_update(assembly):
    for template in assembly.templates.values():
        assert not [name for name, each in template.get("Outputs", {}).items() if "Export" in each]


def test_the_data_stacks_values_are_each_looked_up_once(assembly):
    """CloudFormation throttles `Fn::GetStackOutput`, which it calls once for each use."""
    [data] = (name for name in assembly.templates if name.endswith("-Data"))
    for template in assembly.templates.values():
        assert f'"StackName": "{data}"' not in json.dumps(template)
    assert json.dumps(assembly.templates).count("Fn::GetStackOutput") <= 2
    agent = data.replace("-Data", "-Agent")
    paths = [each["Default"] for each in assembly.templates[agent]["Parameters"].values()]
    assert len(paths) == len(set(paths)) > 30
    assert data in assembly.manifest[agent]["dependencies"]


def test_a_new_accounts_concurrency_quota_is_enough_to_deploy(assembly):
    for function in assembly.of_type("AWS::Lambda::Function"):
        assert "ReservedConcurrentExecutions" not in function.properties


MANY_AGENTS = '''
from ringi import Agent, tool

@tool(read_only=True)
def echo(text: str) -> str:
    """Echo."""
    return text

for number in range(20):
    name = f"a{number:031d}"
    globals()[name] = Agent(name=name, instructions="Help.", tools=[echo])
'''


def test_each_event_pattern_fits_in_2_kb_with_many_agents(cdk, new_app, tmp_path, monkeypatch):
    from ringi_cdk import Ringi

    (tmp_path / "many_agents.py").write_text(MANY_AGENTS)
    monkeypatch.syspath_prepend(tmp_path)
    app, agents = new_app({}), [f"many_agents:a{number:031d}" for number in range(20)]
    stack = cdk.Stack(app, "Own", env={"account": ACCOUNT, "region": REGION})
    Ringi(stack, "Ringi", name="n" * 20, agents=agents)
    rules = Assembly(app).of_type("AWS::Events::Rule")
    patterns = [rule.properties.get("EventPattern", {}) for rule in rules]
    assert max(map(size, patterns)) <= 2048
    watched = [arn for p in patterns for arn in p.get("detail", {}).get("stateMachineArn", ())]
    # The toolboxes of the doctor and of publishing have state machines too.
    assert len(set(watched)) == len(agents) + 2


def called_functions(value):
    if isinstance(value, dict):
        yield from [value["FunctionName"]] if "FunctionName" in value else []
        for each in value.values():
            yield from called_functions(each)


def test_a_state_machine_may_invoke_each_function_that_it_names_and_is_created_after_it(assembly):
    """A definition holds only names. The order comes from its role's policy, which holds ARNs."""
    arns = {function.name: function.arn for function in assembly.python_functions()}
    for machine in assembly.of_type("AWS::StepFunctions::StateMachine"):
        role = assembly.at(machine.path.replace("/Resource", "/Role"))
        policy = assembly.at(machine.path.replace("/Resource", "/Role/DefaultPolicy"))
        assert policy.id in machine.raw["DependsOn"]
        names = set(called_functions(json.loads(assembly.definition_of(machine))))
        # A name that is worked out is that of a tool, which the tool's own state names too.
        names = {name for name in names if not name.startswith("{%")}
        assert len(names) >= 3
        for name in names:
            assert "lambda:InvokeFunction" in assembly.rights(role).on(arns[name])


def test_cdk_json_has_the_recommended_flags_of_each_service_in_use(cdk, synthesized):
    [package] = Path(cdk.__file__).with_name("_jsii").glob("*.tgz")
    with tarfile.open(package) as archive:
        member = next(m for m in archive if m.name == "package/recommended-feature-flags.json")
        recommended = json.load(archive.extractfile(member))
    del recommended["@aws-cdk/core:target-partitions"]  # a choice, and no fix
    resources = synthesized("every option").resources.values()
    modules = {f"@aws-cdk/aws-{each.type.split('::')[1].lower()}" for each in resources}
    modules.add("@aws-cdk/core")
    wanted = {flag: v for flag, v in recommended.items() if flag.partition(":")[0] in modules}
    assert wanted.items() <= json.loads((ROOT / "cdk.json").read_bytes())["context"].items()


def test_long_agentcore_names_fit_and_stay_apart(cdk):
    from ringi_cdk.agentcore import runtime_name
    from ringi_cdk.settings import Settings

    names = {runtime_name(Settings(name="n" * 20), "a" * 30 + end) for end in "12"}
    assert [len(name) for name in names] == [48, 48]
