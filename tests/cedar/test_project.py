"""The manual's example as a project on disk: its commands, and the code that Lambda gets."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ringi.definitions.cedar_bundling import bundled_files, sets_in_use
from ringi.testing import call
from ringi_cli.main import app
from tests.cedar.shop import PERMIT, forbid

PAGE = (Path(__file__).parents[2] / "docs/cedar.md").read_text(encoding="utf-8")


@pytest.fixture
def project(tmp_path, monkeypatch):
    for body, name in re.findall(r"```\w+\n((?:#|//) (\w+\.\w+)\n.*?)```", PAGE, re.DOTALL):
        # As an editor on Windows saves it.
        (tmp_path / name).write_text(body, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("payments", None)


def ringi(*words):
    return CliRunner().invoke(app, ["policy", *words])


def python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_example_prints_what_the_page_says_and_runs(project, sandbox):
    done = ringi("test", "cases.toml")
    assert done.exit_code == 0
    assert f"$ ringi policy test cases.toml\n{done.stdout}```" in PAGE
    assert "yen: Long," in ringi("schema", "payments:agent").stdout
    box = sandbox(sys.modules["payments"].agent)
    run = box.ask("Pay I-1 for C-1.", [call("pay", invoice="I-1", customer="C-1", yen=50001), "Ok"])
    assert box.approve(run).calls[0].outcome == "created"


def test_the_error_on_the_page_is_the_real_one(project):
    rules = project / "payments.cedar"
    rules.write_bytes(rules.read_bytes().replace(b"input.yen", b"input.yenn"))
    error = str(ringi("test", "cases.toml").exception)
    assert f"```text\n{error[error.rindex('payments.cedar') :]}\n```" in PAGE


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        ("yen = 50000", "yen = 50001", "Expected allow, got review"),
        ("cedar:large-payment", "cedar:other", "Expected the rule"),
        ('customer = "C-2"', 'custmer = "C-2"', "arguments are not valid"),
        ('facts = { tier = "blocked" }', "", "give the case facts"),
        ('tier = "blocked"', 'teir = "blocked"', "wrong facts"),
    ],
)
def test_a_case_that_is_wrong_fails(project, before, after, fault):
    cases = project / "cases.toml"
    cases.write_bytes(cases.read_bytes().replace(before.encode(), after.encode()))
    done = ringi("test", "cases.toml")
    assert done.exit_code == 1
    assert fault in done.stdout
    assert "2 of 3" in done.stdout


def test_a_tenants_set_can_be_tested_on_top(project):
    (project / "more.cedar").write_text(PERMIT + forbid("pay"), encoding="utf-16")
    cases = json.loads(ringi("test", "cases.toml", "--cedar", "more.cedar", "--json").stdout)[
        "cases"
    ]
    assert (cases[0]["decision"], cases[0]["rules"]) == ("deny", ["published:line 2"])


def test_a_tenants_set_may_name_the_other_agents_and_their_delegates(project):
    module, cases = project / "payments.py", project / "cases.toml"
    more = """
gated = {"tools": [pay], "policy": Policy(approval_required=["pay"])}
helper = Agent(name="helper", description="Helps.", instructions="Help.", **gated)
front = Agent(name="front", instructions="Ask.", tools=[], delegates=[helper])
"""
    module.write_bytes(module.read_bytes() + more.encode())
    cases.write_text('others = ["payments:front"]\n' + cases.read_text(encoding="utf-8-sig"))
    of_helper = 'forbid (principal, action, resource == Ringi::Agent::"helper");'
    (project / "more.cedar").write_text(PERMIT + forbid("ask_helper") + of_helper)
    assert "3 of 3" in ringi("test", "cases.toml", "--cedar", "more.cedar").stdout


def test_deployed_code_finds_the_file_of_even_an_agent_that_is_not_deployed(project):
    module, code = project / "payments.py", project / "code"
    plain = "b = Agent(name='b', instructions='.', tools=[pay], policy=Policy(unattended=['pay']))"
    module.write_bytes(module.read_bytes() + plain.encode())
    for name, text in bundled_files(sets_in_use(["payments:b"])).items():
        (code / name).parent.mkdir(parents=True)
        (code / name).write_text(text, encoding="utf-8")
    module.rename(code / module.name)
    digest = python("import payments; print(payments.agent.policy.digest)", code)
    assert digest == sys.modules["payments"].agent.policy.digest


def test_an_agent_with_no_cedar_does_not_import_it(tmp_path):
    code = """
import sys
from pydantic import BaseModel
from ringi import Agent, Checked, tool
from ringi.testing import Sandbox, call

class Facts(BaseModel):
    tier: str

@tool(read_only=True, facts=Facts, check=lambda args, call: Checked(facts={"tier": "gold"}))
def look() -> str:
    "Look."
    return "seen"

with Sandbox(Agent(name="a", instructions="Go.", tools=[look])) as box:
    print(box.ask("Look.", [call("look"), "Done."]).calls[0].outcome, "cedarpy" in sys.modules)
"""
    assert python(code, tmp_path) == "ok False"
