"""The tutorials, as they stand in the manual, and then `ringi eval` and a changed tool."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from ringi_cli.errors import CommandError
from ringi_cli.evals.cases import read_cases
from ringi_cli.new_project import write_project
from tests.docs.pages import blocks, files_to_save, read
from tests.harness import eventually

NEW_TOOL = '''@tool(read_only=True)
def greet(name: str) -> str:
    """Greet."""
    return f"Hi, {name}"


'''
FAILING_STACK = """from aws_cdk import CustomResource
last = Stack(app, "last", env=environment)
last.add_dependency(stack)
missing = last.format_arn(service="lambda", resource="function:missing")
CustomResource(last, "Fails", service_token=missing)
"""


@pytest.fixture
def shell(tmp_path, environment):
    def run(command, code=0):
        folder = tmp_path / "desk" if (tmp_path / "desk").exists() else tmp_path
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    yield run
    run("ringi down")


def follow(page, shell, project):
    shell("ringi init desk")
    for name, code in files_to_save(page).items():
        (project / name).write_text(code, encoding="utf-8")
    app = (project / "app.py").read_text()
    for change in blocks(page, "diff"):
        old, new = ("".join(re.findall(rf"^[{sign}](.*\n)", change, re.M)) for sign in "-+")
        assert app.count(old) == 1
        app = app.replace(old, new)
    (project / "app.py").write_text(app)
    approval = ""
    for step in "".join(blocks(page, "console")).split("$ ")[1:]:
        command, *expected = step.splitlines()
        if " approve " in command:  # with no terminal to ask at, it takes the call's digest
            shown = json.loads(shell(f"ringi approvals show {approval} --json"))
            command += f" --digest {shown['digest']}"
        printed = shell(command.replace("APPROVAL", approval).replace("RUN", approval[:32]))
        assert all(line in printed for line in expected), printed
        approval = next(iter(re.findall(r"approve (\S+)", printed)), approval)


def test_the_tutorial_works_and_so_do_evals_and_a_changed_tool(shell, tmp_path):
    project = tmp_path / "desk"
    follow("tutorial.md", shell, project)

    assert "3 of 3 (100%)" in shell("ringi eval evals.toml --agent desk")
    assert json.loads(shell("ringi approvals list --json"))["items"] == []
    cases = project / "evals.toml"
    cases.write_text(cases.read_text().replace("yen = 500", "yen = 50"))
    assert "expected yen 50, got 500" in shell("ringi eval evals.toml --agent desk", code=1)

    def ticket():
        return shell('ringi ask --agent desk "get_ticket ticket_id=T-1"')

    source = project / "desk" / "agent.py"
    sound = source.read_text().replace("came late", "was crushed")
    source.write_text(sound)
    eventually(lambda: "was crushed" in ticket())
    for broken, told in (
        (f"{sound}\ndef (", "SyntaxError"),
        (sound.replace("get_ticket", "read_ticket"), "Run `ringi up` again"),
    ):
        source.write_text(broken)
        assert "was crushed" in eventually(lambda told=told: told in (said := ticket()) and said)

    update_in_place(shell, project, sound, ticket)


def update_in_place(shell, project, sound, ticket):
    source, app = project / "desk" / "agent.py", project / "app.py"
    source.write_text(sound)
    eventually(lambda: "earlier code" not in ticket())
    before, wiring = shell("ringi token --json 2>/dev/null"), app.read_text()
    asked = 'ringi ask --agent desk --json "grant_credit ticket_id=T-1 yen=70" 2>/dev/null'
    [approval] = json.loads(shell(asked))["approvals"]

    # This fails last of all, when the functions have been replaced.
    grown = sound.replace("agent = Agent(", NEW_TOOL + "agent = Agent(")
    source.write_text(grown.replace("tools=[", "tools=[greet, ").replace("crushed", "lost"))
    app.write_text(wiring.replace("app.synth()", FAILING_STACK + "app.synth()"))
    assert "still runs, with its data" in shell("ringi up", code=1)
    assert "was crushed" in ticket()

    app.write_text(re.sub(r', "desk.shipping:agent"|(?m:^.*resend_order.*$)', "", wiring))
    assert json.loads(before)["api_url"] in shell("ringi up")
    assert "earlier code" not in (said := shell('ringi ask "greet name=Ai"')) and "Hi, Ai" in said
    shell("echo A-long-Passw0rd! | ringi users create ken --tenant tenant-a --group approvers")
    digest = json.loads(shell(f"ringi approvals show {approval} --json"))["digest"]
    shell(f"ringi approvals approve {approval} --digest {digest} --as ken")
    assert "succeeded" in shell(f"ringi runs show {approval[:32]} --wait").lower()

    source.write_text(source.read_text().replace("Hi, ", "Hello, "))
    eventually(lambda: "Hello, Ai" in shell('ringi ask "greet name=Ai"'))


def test_the_tutorial_works_for_a_toolbox(shell, tmp_path):
    follow("tutorial-toolbox.md", shell, tmp_path / "desk")
    assert json.loads(shell("ringi up --json"))["mcp_urls"]["counter"]


def test_a_first_tool_takes_at_most_25_lines():
    assert len(files_to_save("tutorial.md")["desk/shipping.py"].splitlines()) <= 25


@pytest.mark.parametrize("name", ["json", "class", "app", "9lives", "a/b", "a" * 21, "taken"])
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(tmp_path, name):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "app.py").write_text("mine")
    with pytest.raises(CommandError):
        write_project(name, tmp_path)
    assert [file.read_text() for file in tmp_path.rglob("*.py")] == ["mine"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[case]]\nprompt = "a"\n', "expects nothing"),
        ('[[case]]\nprompt = "a"\ncall = []\n', "case.0.call"),
        ('[[case]]\nprompt = "a\n', "line 2"),
        ("", "case: Field required"),
    ],
)
def test_a_bad_file_of_cases_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "cases.toml").write_text(text)
    with pytest.raises(CommandError, match=cause):
        read_cases(tmp_path / "cases.toml")


def test_the_cdk_command_is_pinned_as_in_the_readme(tmp_path):
    write_project("desk", tmp_path)
    readmes = (Path(__file__).parents[2] / "README.md", tmp_path / "desk" / "README.md")
    texts = [read("tutorial.md"), *(file.read_text(encoding="utf-8") for file in readmes)]
    assert len(set(re.findall(r"npx (aws-cdk\S*)", "".join(texts)))) == 1
