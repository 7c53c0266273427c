import functools
import json
import os
from unittest import mock

import pytest

from ringi_cli.local.processes import path_with_node
from tests.deploy.node_tools import ROOT
from tests.deploy.templates import ACCOUNT, REGION, Assembly

VARIANTS = {
    "dev": {"sre": False},
    "prod": {"stage": "prod", "sre": False},
    "every option": {
        "stage": "prod",
        "model_id": "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        "guardrail_id": "abc123",
        "guardrail_version": "1",
        "seal_lock": "compliance",
        "operations": True,
        "agentcore": "support",
        "agentcore_auth": "jwt",
        "approval_url": "https://desk.example/#/approvals/{id}",
        "web_acl_arn": f"arn:aws:wafv2:{REGION}:{ACCOUNT}:regional/webacl/edge/1",
        "identity_providers": "Okta",
        "slack_secret": "ringi/slack",
        "otlp_endpoint": "https://otlp.example",
        "otlp_headers_secret": "ringi/otlp",
        "issuers": [
            {"url": "https://id.example", "audience": "a", "tenant": "a", "user_prefix": "shop:"}
        ],
        "asserted_groups": "operators",
        "sre": {
            "tenant": "tenant-a",
            "namespaces": ["shop"],
            "eks_cluster": "prod",
            "log_groups": ["/shop/checkout"],
            "metrics_namespace": "Shop",
        },
        "alarm_topic_arn": f"arn:aws:sns:{REGION}:{ACCOUNT}:alarms",
    },
}


@pytest.fixture(scope="session")
def cdk():
    """The CDK library. Importing it starts Node, so only the worker with these tests does."""
    with mock.patch.dict(os.environ, PATH=path_with_node()):
        import aws_cdk

    return aws_cdk


@pytest.fixture(scope="session")
def new_app(cdk, tmp_path_factory):
    """An app with the context of cdk.json, which builds no layer."""
    flags = json.loads((ROOT / "cdk.json").read_bytes())["context"]
    flags |= {"aws:cdk:bundling-stacks": []}
    flags |= {"aws:cdk:enable-path-metadata": True, "aws:cdk:enable-asset-metadata": True}

    def new(context):
        return cdk.App(outdir=str(tmp_path_factory.mktemp("assembly")), context=flags | context)

    return new


@pytest.fixture(scope="session")
def synthesized(new_app):
    """A variant's assembly, with its construct tree as `app`. Each is synthesized once."""
    from ringi_cdk.example_app import build_examples
    from ringi_cdk.waivers import acknowledge_findings

    @functools.cache
    def synthesize(variant):
        app = new_app(VARIANTS[variant])
        with mock.patch.dict(os.environ, CDK_DEFAULT_ACCOUNT=ACCOUNT):
            build_examples(app)
        acknowledge_findings(app)
        return Assembly(app)

    return synthesize


@pytest.fixture(params=VARIANTS)
def assembly(request, synthesized):
    return synthesized(request.param)


@pytest.fixture
def dev(synthesized):
    return synthesized("dev")


@pytest.fixture
def prod(synthesized):
    return synthesized("prod")
