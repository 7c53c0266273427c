"""The API and the console under a custom domain. Requests go to loopback, and name its host."""

import uuid
from urllib.parse import urlsplit

import pytest

from tests.harness.users import User


@pytest.fixture(params=["ringi", "v1", "console", "teams/desk", ""])
def domain(request, lab):
    """The address of the API under a new domain's base path, and the domain's Host header."""
    gateway, host = lab.local.client("apigateway"), f"{uuid.uuid4().hex}.example"
    *_, api_id, stage = lab.local.api_url.split("/")
    gateway.create_domain_name(domainName=host)
    gateway.create_base_path_mapping(
        domainName=host, basePath=request.param or "(none)", restApiId=api_id, stage=stage
    )
    return f"{lab.local.aws_endpoint_url}/{request.param}".rstrip("/"), {"Host": host}


def test_the_api_answers_below_the_base_path(lab, domain):
    url, host = domain
    with User(url, lab.local.token("customer-1"), "customer-1") as customer:
        customer.headers.update(host)
        assert customer.read("/v1/agents") == lab.user("customer-1").read("/v1/agents")
        assert customer.read("/openapi.json")["servers"] == [{"url": "."}]
        assert "session" in customer.get("/v1/sessions/a%40b%3Ac").json()["detail"]
        assert customer.get("/v1/v1/agents").status_code == 404


def test_a_sign_in_moves_to_the_consoles_own_address_once(lab, visitor, domain):
    url, host = domain
    approver, own = visitor(), lab.local.console_url
    moved = approver.request("GET", f"{url}/console/runs?lang=ja", host).headers["location"]
    assert moved == f"{own}/runs?lang=ja&moved=1"
    # A proxy in front of the console's own address would still send another Host.
    again = approver.request("GET", f"{url}/console/runs?moved=1", host).headers["location"]
    assert "code_challenge" in again

    back = approver.get(approver.callback("approver-1", moved))
    assert back.headers["location"] == f"{urlsplit(own).path}/runs"
    assert '<html lang="ja"' in approver.request("GET", f"{own}/runs").text
    for path in ("", "/", "/runs", "/static/console.css"):
        assert approver.request("GET", f"{url}/console{path}", host).status_code == 200
