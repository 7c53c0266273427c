"""A mistake in a setting stops the synth, and the message names the setting."""

import json
import os
import subprocess
import sys

import pytest

from ringi import DefinitionError
from ringi.operations.settings_checks import check_agents
from ringi_cdk.settings import read_settings
from ringi_cli.local.processes import path_with_node
from ringi_examples.support import support
from tests.deploy.node_tools import ROOT

PRICE = {"input": 1, "output": 2}
BEDROCK = "arn:aws:bedrock:ap-northeast-1:111122223333"


def issuers(*each):
    fields = [{"url": f"https://{n}.example", "audience": "a"} | one for n, one in enumerate(each)]
    return {"issuers": fields}


def check(context):
    settings = read_settings(context)
    check_agents([support], settings)
    return settings


@pytest.mark.parametrize(
    ("context", "named"),
    [
        ({"stage": "staging"}, "stage"),
        ({"stgae": "prod"}, "Did you mean 'stage'"),
        ({"modelId": "amazon.nova-lite-v1:0"}, "Did you mean 'model_id'"),
        ({"region": "Tokyo"}, "region"),
        ({"region": "us-east-1"}, "model_id"),
        ({"model_id": "nova lite"}, "model_id"),
        ({"model_id": "*"}, "model_id"),
        ({"model_id": "arn:aws:bedrock:us-east-1::foundation-model/a.b"}, "model_id"),
        ({"model_id": f"{BEDROCK}:default-prompt-router/amazon.nova:1"}, "model_id"),
        ({"max_tokens": "many"}, "max_tokens"),
        ({"api_rate_limit": "0"}, "api_rate_limit"),
        ({"guardrail_id": "abc"}, "guardrail_version"),
        ({"prices": "{not json"}, "prices"),
        ({"prices": {f"model-{n}": PRICE for n in range(50)}}, "prices"),
        ({"stage": "prod", "approvers_for_asserted": "1"}, "approvers_for_asserted"),
        ({"asserted_groups": "operators"}, "default_user"),
        ({"seal_lock": "compliance"}, "seal_lock"),
        ({"alarm_failed_runs": "3"}, "operations"),
        ({"audit_days": "7"}, "audit_days"),
        ({"conversation_days": "1"}, "conversation_days"),
        ({"conversation_days": 900, "approval_timeout_seconds": 4e7}, "approval_timeout_seconds"),
    ],
)
def test_a_bad_setting_is_refused_by_name(context, named):
    with pytest.raises(DefinitionError, match=named):
        check(context)


@pytest.mark.parametrize("prefix", ["shop", "shop2", ""])
@pytest.mark.parametrize(
    "reach", [{"tenant": "a"}, {"tenant_claim": "org"}, {"back_ends": {"till": "a"}}]
)
def test_issuers_that_can_share_a_tenant_need_prefixes_that_cannot_collide(prefix, reach):
    shop = {"user_prefix": "shop", "tenant": "a"}
    with pytest.raises(DefinitionError, match="user_prefix"):
        check(issuers(shop, {"user_prefix": prefix} | reach))
    assert check(issuers(shop, {"user_prefix": "till"} | reach))
    assert check(issuers(shop, {"user_prefix": prefix, "tenant": "b"}))


def test_text_from_the_command_line_means_the_same_as_values_in_cdk_json():
    values = {"max_tokens": 512, "set_api_logging_role": False, "prices": {"a.b": PRICE}}
    assert check({name: json.dumps(value) for name, value in values.items()}) == check(values)


def test_another_region_works_with_a_model_of_its_own():
    assert check({"region": "us-east-1", "model_id": "us.amazon.nova-lite-v1:0"}).region


def test_the_app_ends_with_the_message_and_no_traceback(tmp_path):
    given = {"CDK_CONTEXT_JSON": '{"stage": "staging"}', "CDK_OUTDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, ROOT / "app.py"],
        env=os.environ | given | {"PATH": path_with_node()},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1
    assert "stage" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("given", "kept"),
    [("https://a.example/desk/v1.0/", "https://a.example/desk/v1.0"), ("", None)],
)
def test_a_custom_domain_may_have_a_base_path(given, kept):
    assert read_settings({"api_url": given}).api_url == kept
    assert read_settings({"api_url": "https://b.example", "ringi:api_url": given}).api_url == kept
