"""What an agent's token reaches, when its person is an approver and an operator."""

import re

import pytest

from ringi.entrypoints.api.app import app
from ringi.entrypoints.api.openapi import document_of

# Written out, so that opening another route to agents takes a change to this test.
OPEN = {
    "POST /v1/calls",
    "GET /v1/toolboxes",
    "GET /v1/runs",
    "GET /v1/runs/{run_id}",
    "GET /v1/runs/{run_id}/events",
    "POST /v1/runs/{run_id}/cancel",
}


@pytest.fixture
def boss(front):
    return front.person("boss", ["approvers", "operators", "finance"])


def test_every_other_route_is_closed(front, boss):
    agent = front.agent(boss)
    run = front.call(agent).body["id"]
    paths = document_of(app)["paths"] | {"/openapi.json": ["get"]}
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert len(routes) > 30

    def is_open(route):
        method, path = re.sub(r"\{\w+\}", run, route).split()
        answers = [front.api(agent, method, path + ending) for ending in ("", "/", "//")]
        refusal = "reaches only its toolbox|Only a machine that its issuer lists"
        return any(not re.search(refusal, str(each.body)) for each in answers)

    assert set(filter(is_open, routes)) == OPEN


def test_it_cannot_approve_what_its_person_could(front, boss):
    [approval] = front.box.approvals(front.box.call("refund", {"order": "A"}))
    path, body = f"/v1/approvals/{approval.id}/decision", {"decision": "approve"}
    body["digest"] = approval.digest
    assert front.api(front.agent(boss), "POST", path, body).status == 403
    assert front.office.ran == []
    assert front.api(boss, "POST", path, body).status == 200


def test_it_reaches_one_toolbox_and_its_own_clients_runs(front, boss):
    agent = front.agent(boss, client="desk")
    assert front.call(agent, toolbox="annex").status in (403, 422)
    listed = front.api(agent, "GET", "/v1/toolboxes").body["items"]
    assert [each["name"] for each in listed] == ["office"]
    own = front.call(agent).body["id"]
    for token, toolbox in (
        (boss, "office"),
        (front.agent(boss, client="other"), "office"),
        (front.agent(boss, client="desk", toolbox="annex"), "annex"),
        (front.agent(client="desk"), "office"),
    ):
        run = f"/v1/runs/{front.call(token, toolbox=toolbox).body['id']}"
        for method, path in (("GET", run), ("GET", f"{run}/events"), ("POST", f"{run}/cancel")):
            assert front.api(agent, method, path).status == 404
    renewed = front.agent(boss, client="desk")
    assert [each["id"] for each in front.api(renewed, "GET", "/v1/runs").body["items"]] == [own]
