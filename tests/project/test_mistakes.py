"""A new project whose tools have bugs, on the local stack."""

import json
import re

import pytest

from ringi_cli.new_project import write_project
from tests.cli.running import finish, spawn

BUGS = '''import json
from datetime import timedelta

from ringi import Agent, Effect, Policy, tool


@tool(read_only=True)
def read(order_id: str) -> str:
    """Read."""
    return json.loads(order_id)  # [red]\x1b[2J


@tool(effect=Effect(operation="write", entity="order_id", lands_within=timedelta(0)))
def write(order_id: str) -> str:
    """Write."""
    return {}[order_id]


policy = Policy(approval_required=["write"])
buggy = Agent(name="buggy", instructions="Go.", tools=[read, write], policy=policy)
staff = Agent(name="staff", instructions="Go.", tools=[read], groups=["operators"])
'''


@pytest.fixture
def ringi(tmp_path, environment):
    write_project("desk", tmp_path)
    project = tmp_path / "desk"
    (project / "desk" / "bugs.py").write_text(BUGS)
    app = project / "app.py"
    agents = '"desk.agent:agent", "desk.bugs:buggy", "desk.bugs:staff"'
    app.write_text(app.read_text().replace('"desk.agent:agent"', agents))

    def run(*words, **options):
        return finish(spawn(*words, env=environment, cwd=project, **options))

    yield run
    run("down")


def test_each_mistake_is_told_with_its_place_or_its_remedy(ringi, tmp_path):
    up = ringi("up")
    assert re.search(r"App +\S+desk.cdk\.json", up.out), up
    assert "operator-1" in up.out
    assert re.search(r'ringi ask --agent \w+ "(get_ticket ticket|read order)_id=VALUE"', up.err)
    assert "--as operator-1" in ringi("ask", "--agent", "staff", "Hello").error()
    assert "order_id: Field required" in ringi("ask", "--agent", "buggy", "read orderid=A").out

    (tmp_path / "lines").write_text("read order_id=A\n")
    with (tmp_path / "lines").open() as lines:
        chat = ringi("chat", "--agent", "buggy", stdin=lines)
    for ran in (ringi("ask", "--agent", "buggy", "read order_id=A"), chat):
        assert "read raised JSONDecodeError at desk/bugs.py:10" in ran.err
        assert "return json.loads(order_id)  # [red]" in ran.err
        assert "JSONDecodeError: Expecting value: line 1 column 1" in ran.err
        assert "\x1b" not in ran.err and "ringi/gate" not in ran.err

    run = ringi("ask", "--agent", "buggy", "--json", "write order_id=A").json()
    [approval] = run["approvals"]
    digest = json.loads(ringi("approvals", "show", approval, "--json").out)["digest"]
    approved = ringi("approvals", "approve", approval, "--digest", digest)
    assert f"ringi runs show {run['id']} --wait" in approved.err
    shown = ringi("runs", "show", run["id"], "--wait")
    assert "write raised KeyError at desk/bugs.py:16" in shown.err
    assert "KeyError: 'A'" in shown.err
    assert "ringi effects resolve tenant-a:A:write-v1 --did-not-happen" in shown.err
    happened = ("--happened", "--result", '"Sent."', "--reason", "Seen", "--json")
    assert ringi("effects", "resolve", "tenant-a:A:write-v1", *happened).json()["result"] == "Sent."
