"""What `grant_settle` gives, and what it refuses."""

import json

import pytest

from ringi import DefinitionError
from tests.deploy.templates import ACCOUNT, REGION


@pytest.fixture(scope="module")
def own(cdk, tmp_path_factory):
    from aws_cdk import aws_iam as iam

    from ringi_cdk import Ringi

    app = cdk.App(outdir=str(tmp_path_factory.mktemp("out")))
    stack = cdk.Stack(app, "Own", env={"account": ACCOUNT, "region": REGION})
    ringi = Ringi(stack, "Desk", name="desk", agents=["ringi_examples.support:support"])
    role = iam.Role(stack, "Hook", assumed_by=iam.AccountRootPrincipal())
    ringi.grant_settle(role, ["refund_order"], tenant="acme")
    return app, ringi, role


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tools": ["get_order_status"]}, "no write has that name. Try: refund_order"),
        ({"tools": "refund_order"}, "List the tools"),
        ({"tools": []}, "List the tools"),
        ({"name": "webhook"}, "another name="),
        ({"name": "a b"}, "Rename the grant"),
        ({"tenant": "a#b"}, "not the name of a tenant"),
    ],
)
def test_a_wrong_grant_is_refused(own, given, cause):
    _, ringi, role = own
    with pytest.raises(DefinitionError, match=cause):
        ringi.grant_settle(role, **{"tools": ["refund_order"], "name": "other"} | given)


def test_the_grantee_may_only_invoke_a_function_that_reaches_only_its_tools(own):
    resources = own[0].synth().get_stack_by_name("Own").template["Resources"]

    def statements(owner):
        policies = (each for name, each in resources.items() if owner in name and "Policy" in name)
        return [s for each in policies for s in each["Properties"]["PolicyDocument"]["Statement"]]

    [granted] = statements("Hook")
    assert granted["Action"] == "lambda:InvokeFunction"
    assert "Settlerwebhook" in json.dumps(granted["Resource"])
    of_the_function = [json.dumps(each) for each in statements("Settlerwebhook")]
    on_the_ledger = [each for each in of_the_function if "StorageLedger" in each]
    assert on_the_ledger and all("*#effect:refund#*" in each for each in on_the_ledger)
    assert not any("InvokeFunction" in each or "StorageCalls" in each for each in of_the_function)
