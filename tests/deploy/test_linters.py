"""Checks written by others: cfn-lint, cdk-nag and a States Language validator."""

import copy
import json
import re

import pytest

from ringi import Agent, Call, Policy, tool
from ringi.core.settings import Wiring
from ringi.wire.values import Value
from ringi_cdk.definition import definition
from ringi_cdk.settings import Settings
from tests.deploy import node_tools
from tests.deploy.conftest import VARIANTS
from tests.deploy.templates import REGION


def lint(template):
    from cfnlint.api import ManualArgs, lint

    # W3005: CDK adds a DependsOn for a role that is also referenced.
    config = ManualArgs(regions=[REGION], ignore_checks=["W3005"])
    return [
        f"{match.rule.id} {match.message}" for match in lint(json.dumps(template), config=config)
    ]


def with_definitions_as_objects(assembly, stack):
    """cfn-lint looks inside a state machine only when its definition is not a string."""
    template = copy.deepcopy(assembly.templates[stack])
    for machine in assembly.of_type("AWS::StepFunctions::StateMachine"):
        if machine.stack == stack:
            properties = template["Resources"][machine.id]["Properties"]
            for given in ("DefinitionString", "DefinitionS3Location", "DefinitionSubstitutions"):
                properties.pop(given, None)
            properties["Definition"] = json.loads(assembly.definition_of(machine))
    return template


def nag(app):
    from cdk_nag import AwsSolutionsChecks

    return [
        (violation.rule_name, resource.construct_path)
        for violation in AwsSolutionsChecks().validate_scope(app).violations
        for resource in violation.violating_resources
    ]


def test_cfn_lint_finds_nothing(assembly):
    for stack in assembly.templates:
        assert lint(with_definitions_as_objects(assembly, stack)) == []


def test_cfn_lint_finds_a_bad_property_a_cycle_and_a_bad_state(dev):
    template = with_definitions_as_objects(dev, "Ringi-dev-Agent")
    resources, function = template["Resources"], dev.at("Runtime/Gate/Function")
    resources[function.id]["Properties"]["MemorySize"] = 1
    states = resources[dev.at("Runtime/Agent-support").id]["Properties"]["Definition"]["States"]
    states["Gate"]["ResultPath"] = "$.gate"
    assert {"E3034", "E3601"} <= {finding.split()[0] for finding in lint(template)}
    resources[dev.role_of(function).id]["DependsOn"] = [function.id]
    assert "E3004" in {finding.split()[0] for finding in lint(template)}


def test_cdk_nag_finds_nothing_that_is_not_acknowledged(assembly):
    assert nag(assembly.app) == []


def test_each_acknowledgment_is_on_one_resource_and_each_waiver_is_in_use(cdk, synthesized):
    from ringi_cdk import waivers

    reasons = set()
    for construct in synthesized("every option").app.node.find_all():
        for entry in construct.node.metadata:
            if entry.type == cdk.Validations.ACKNOWLEDGED_RULES_METADATA_KEY:
                found = [why for rule, why in entry.data.items() if "AwsSolutions" in rule]
                assert not found or isinstance(construct, cdk.CfnResource), construct.node.path
                reasons.update(found)
    assert {waiver.reason for waiver in waivers.RULES + waivers.WILDCARDS} <= reasons


def test_cdk_nag_finds_a_broad_grant_beside_the_acknowledged_ones(new_app):
    from ringi_cdk.example_app import build
    from ringi_cdk.waivers import acknowledge_findings

    app = new_app({})
    runtime = build(app).runtime
    runtime.tools["search_faq"].allow(["s3:GetObject"], [f"arn:aws:s3:::{runtime.wiring.bucket}/*"])
    runtime.gate.allow(["xray:PutTraceSegments", "dynamodb:Scan"], ["*"])
    acknowledge_findings(app)
    app.synth()
    assert sorted((rule.partition("[")[0], path.split("/")[2]) for rule, path in nag(app)) == [
        ("AwsSolutions-IAM5", "Gate"),
        ("AwsSolutions-IAM5", "Tool-search_faq"),
    ]


class Nothing(Value):
    pass


def agent_with(*names, gated):
    def named(name):
        def function(args: Nothing, call: Call) -> Nothing:
            """Does nothing."""

        function.__name__ = name
        return tool(read_only=True)(function)

    policy = Policy(approval_required=names if gated else ())
    return Agent(
        name="odd",
        instructions="Help.",
        description="Odd.",
        tools=[*map(named, names)],
        policy=policy,
    )


def test_the_validator_accepts_every_state_machine(synthesized):
    awkward = ("Converse", "Gate", "ended", "failed", "x" * 64)
    wiring = Wiring.model_construct(
        name_prefix="ringi-dev", states_arn_prefix="arn:aws:states:ap-northeast-1:123456789012"
    )
    lead = Agent(
        name="lead", instructions="Lead.", delegates=[agent_with("a", gated=True)], plans=True
    )
    definitions = [
        definition(lead, Settings(), wiring),
        *(each for variant in VARIANTS for each in synthesized(variant).definitions()),
        *(
            definition(agent_with(*awkward, gated=gated), Settings(), wiring)
            for gated in (True, False)
        ),
    ]
    assert set(node_tools.call("validate.js", definitions)) == {""}


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"Next": "Decided?"', '"Next": "Nowhere"'),
        ('"Arguments"', '"Parameters"'),
        ("$states.input.gated %}", "$states.input.gated = %}"),
        ('"Skip the granted call"', '"Skip the call"'),
    ],
)
def test_the_validator_refuses_a_broken_state_machine(dev, right, wrong):
    text = json.dumps(dev.definitions()[0])
    assert right in text
    assert node_tools.call("validate.js", [json.loads(text.replace(right, wrong))]) != [""]


def test_reference_jsonata_passes_values_through_unchanged(dev):
    """JSONata can unwrap a list of one and drop an empty one, and AWS fails on no value."""
    states = dev.definitions()[0]["States"]
    payload = states["Converse"]["Arguments"]["Payload"]
    items, state = (
        re.fullmatch(r"\{% (.+) %\}", text)[1]
        for text in (states["Run granted calls"]["Items"], payload["state"])
    )
    later = {"run": "tenant-a/1", "step": 1}
    cases = [(items, {"input": {"calls": [later] * n}}, [later] * n) for n in range(3)]
    for given in ({"prompt": "注文"}, {}, [], [{}], None, "", 0, False):
        cases.append((state, {"input": given}, given))
    results = node_tools.call("evaluate.js", [case[:2] for case in cases])
    assert results == [{"value": expected} for _, _, expected in cases]


def test_reference_jsonata_finds_each_rule_true_or_false_for_any_number_of_calls(dev):
    """AWS fails a rule that gives anything else."""
    states = dev.definitions()[0]["States"]
    rules = [rule for name in ("What next?", "Decided?") for rule in states[name]["Choices"]]
    item = {"call": {"tool": "refund_order"}, "phase": "check"}
    cases = [
        (rule["Condition"][2:-2], {"input": {"next": "calls", "calls": [item] * n, "gated": True}})
        for rule in rules
        for n in range(3)
    ]
    results = node_tools.call("evaluate.js", cases)
    assert {json.dumps(each.get("value")) for each in results} == {"true", "false"}


def test_a_state_machine_compares_only_with_text(assembly):
    """JSONata's engines disagree on how `=` compares two objects."""
    for machine in assembly.definitions():
        expressions = " ".join(re.findall(r"\{%.+?%\}", json.dumps(machine)))
        assert set(re.findall(r"=\s*(.)", expressions)) == {"'"}
