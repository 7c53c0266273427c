"""The triggers of docs/triggers.md synthesize, and a wrong one is refused with its cause."""

import json
import re
from pathlib import Path

import pytest

from ringi import DefinitionError
from tests.deploy.templates import ACCOUNT, REGION

MANUAL = Path(__file__).parents[2] / "docs" / "triggers.md"
CALL = {"service": "returns", "toolbox": "shop", "tool": "refund_order"}


@pytest.fixture(scope="module")
def manual(cdk, tmp_path_factory):
    """The names that the page's examples define."""
    from ringi_cdk import Ringi

    app = cdk.App(outdir=str(tmp_path_factory.mktemp("out")))
    stack = cdk.Stack(app, "Own", env={"account": ACCOUNT, "region": REGION})
    names = {"app": app, "stack": stack, "Ringi": Ringi}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S):
        exec(example, names)
    return names


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (CALL | {"service": "nobody"}, "Declare that service"),
        (CALL | {"toolbox": "support"}, "no toolbox 'support'. Try: shop"),
        (CALL | {"tool": "refund"}, "no tool 'refund'. Try: get_order_status"),
        (CALL | {"prompt": "Refund it."}, "either an agent and a prompt, or"),
        (CALL | {"arguments": ["ORD-100"]}, "arguments"),
        (CALL | {"arguments": {"order_id": "{{ detail.order }}"}}, "is not a path"),
        (CALL | {"key": "refunds"}, "the same for every message"),
        (CALL | {"reason": "あ" * 1000}, "can take .* bytes"),
        ({"service": "returns", "agent": "shop", "prompt": "Hi"}, "no agent 'shop'. Try: support"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_trigger_is_refused(manual, given, cause):
    with pytest.raises(DefinitionError, match=cause):
        manual["ringi"].trigger("Wrong", **given)


def test_a_trigger_and_a_grant_reach_only_their_own_machine(cdk, manual):
    from aws_cdk import aws_events as events
    from aws_cdk import aws_iam as iam

    ringi, stack = manual["ringi"], manual["stack"]
    with pytest.raises(DefinitionError, match="use a trigger's task"):
        ringi.state_machine("shop")
    manual["refunds"].on_schedule(events.Schedule.rate(cdk.Duration.hours(1)))
    ringi.grant_start(iam.Role(stack, "Starter", assumed_by=iam.AccountRootPrincipal()), "support")
    resources = manual["app"].synth().get_stack_by_name("Own").template["Resources"]
    # An app can be synthesized only once, so the queues' logical IDs are checked here too.
    pinned = json.loads(Path(__file__).with_name("logical_ids.json").read_bytes())["Triggers"]
    assert {name: resources[name]["Type"] for name in pinned} == pinned

    def rights(owner):
        policies = (each for name, each in resources.items() if owner in name and "Policy" in name)
        return json.dumps([each["Properties"]["PolicyDocument"] for each in policies])

    assert "stateMachine:desk-dev-shop" in rights("RuntimeTriggerRefunds")
    assert not re.search("desk-dev-support|searchfaq", rights("RuntimeTriggerRefunds"))
    assert "Agentsupport" in rights("Starter") and "Agentshop" not in rights("Starter")
    rules = [each["Properties"] for each in resources.values() if each["Type"].endswith("::Rule")]
    [hourly] = [rule for rule in rules if rule.get("ScheduleExpression") == "rate(1 hour)"]
    assert "TriggerRefundsEvents" in json.dumps(hourly["Targets"])
