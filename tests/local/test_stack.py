import base64
import json
import signal
import subprocess
import sys

import psutil
import pytest

from ringi_cli.local import stack
from ringi_cli.local.home import Home
from ringi_cli.local.stack import LocalStackError
from tests.emulator.account import wait_until

MODEL = "http://LOCALHOST:9/"
# Starts a stack, and stops to wait at the step named by its second argument.
STARTER = f"""
import sys
from pathlib import Path
from ringi_cli.local import stack

def pause(step):
    if step == sys.argv[2]:
        print("paused", flush=True)
        sys.stdin.read()

home, options = Path(sys.argv[1]), dict(converse_url={MODEL!r}, progress=pause)
if sys.argv[2] == "in the block":
    with stack.running(home, **options):
        pause("in the block")
else:
    stack.up(home, **options)
"""


def starter(home, step):
    command = [sys.executable, "-c", STARTER, str(home), step]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


def alive(family):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in family if runs(process)]


def family_of(home):
    supervisor = Home(home).running().supervisor()
    return [supervisor, *supervisor.children(recursive=True)]


def folders(home):
    return [path for path in home.iterdir() if path.is_dir()]


def function_environment(local):
    return json.load(local.client("lambda").invoke(FunctionName="environment")["Payload"])


def test_a_stack_outlives_its_starter_until_down(stack_home):
    with starter(stack_home, "never") as process:
        assert process.communicate() == ("", "")
    local = stack.find(stack_home)
    assert local.api_url == f"{local.aws_endpoint_url}/_aws/execute-api/abc123/dev"
    assert json.loads(json.dumps(local.describe()))["state_machines"] == {"support": "arn:support"}
    claims = json.loads(base64.urlsafe_b64decode(local.token("approver-b").split(".")[1] + "=="))
    assert (claims["custom:tenant"], claims["cognito:groups"]) == ("tenant-b", ["approvers"])
    with pytest.raises(LocalStackError, match=r"no local user 'admin'.*customer-1"):
        local.token("admin")

    assert stack.up(stack_home, converse_url=MODEL) == local
    with pytest.raises(LocalStackError, match="another converse url"):
        stack.up(stack_home)
    with stack.running(stack_home, converse_url=MODEL) as borrowed:
        assert function_environment(borrowed)["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] == MODEL

    family = family_of(stack_home)
    assert stack.down(stack_home)
    assert (alive(family), folders(stack_home), stack.find(stack_home)) == ([], [], None)
    assert not stack.down(stack_home)


def test_up_updates_every_stack_or_none(stack_home):
    local = stack.up(stack_home, converse_url=MODEL)
    cognito, pool = local.client("cognito-idp"), {"UserPoolId": local.outputs["UserPoolId"]}
    cognito.admin_create_user(**pool, Username="ken", MessageAction="SUPPRESS")

    def groups():
        return [each["GroupName"] for each in cognito.list_groups(**pool)["Groups"]]

    for cause, context in (
        ("'missing' not found", {"group": "new", "provider": "missing"}),
        ("A typo", {"refuse": "A typo"}),
        ("no longer has Agent", {"group": "new", "without": "Agent"}),
    ):
        with pytest.raises(LocalStackError, match=f"(?s){cause}.*It still runs"):
            stack.up(stack_home, converse_url=MODEL, context=context)
        assert "new" not in groups() and function_environment(local)

    assert stack.up(stack_home, converse_url=MODEL, context={"group": "new"}) == local
    assert "new" in groups() and local.token("ken")
    cognito.admin_disable_user(**pool, Username="ken")
    with pytest.raises(LocalStackError, match="disabled"):
        local.token("ken")
    with pytest.raises(LocalStackError, match="another context"):
        stack.up(stack_home, converse_url=MODEL, context={"stage": "prod"})
    stack.down(stack_home)


def test_a_crashed_stack_is_replaced_and_its_reused_pid_is_spared(stack_home):
    stack.up(stack_home, converse_url=MODEL)
    record, family = Home(stack_home).running(), family_of(stack_home)
    family[0].kill()
    wait_until(lambda: not alive(family))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        record.model_copy(update={"pid": stranger.pid}).save()
        assert stack.find(stack_home) is None
        assert function_environment(stack.up(stack_home, converse_url=MODEL))
        assert len(folders(stack_home)) == 1
        stack.down(stack_home)
        assert stranger.poll() is None
        stranger.communicate(b"\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("step", "ending"), [("Deploying Agent", "SIGINT"), ("in the block", "SIGKILL")]
)
def test_nothing_is_left_when_the_starter_is_ended(stack_home, step, ending):
    with starter(stack_home, step) as process:
        assert process.stdout.readline() == "paused\n"
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, ending))
        process.wait()
    assert len(family) >= 2
    wait_until(lambda: not alive(family))
    assert folders(stack_home) == []


def test_the_users_profile_and_proxy_are_never_used(stack_home, tmp_path, monkeypatch):
    unreadable = tmp_path / "credentials"
    unreadable.write_text("not a credentials file, so that reading it fails")
    users = {
        "AWS_PROFILE": "production",
        "AWS_ACCESS_KEY_ID": "AKIAUSERSOWNKEY",
        "AWS_SHARED_CREDENTIALS_FILE": str(unreadable),
        "AWS_CONFIG_FILE": str(unreadable),
        "AWS_ENDPOINT_URL": "http://127.0.0.1:2",
        "http_proxy": "http://127.0.0.1:1",
        "COMPANY_SECRET": "hunter2",
    }
    for name, value in (users | {"no_proxy": "", "NO_PROXY": ""}).items():
        monkeypatch.setenv(name, value)
    proxy = "http://127.0.0.1:3"
    options = {"function_endpoint_url": proxy, "function_environment": {"EXTRA": "1"}}
    with stack.running(stack_home, **options) as local:
        seen = function_environment(local)
        family = family_of(stack_home)
    assert not set(users.values()) & set(seen.values())
    assert (seen["AWS_ENDPOINT_URL"], seen["EXTRA"]) == (proxy, "1")
    assert seen["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"].startswith("http://127.0.0.1:")
    assert (alive(family), folders(stack_home)) == ([], [])


def test_a_failed_deployment_names_the_resource_and_cleans_up(stack_home):
    before = psutil.Process().children()
    with pytest.raises(LocalStackError, match=r"Agent .* Seed \(AWS::.*'missing' not found"):
        stack.up(stack_home, converse_url=MODEL, context={"provider": "missing"})
    assert set(psutil.Process().children()) <= set(before)
    assert folders(stack_home) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"converse_url": "localhost:8080"}, "must look like"),
        ({"converse_url": "http://localhost:port"}, "must look like"),
        ({"converse_url": ""}, "must look like"),
        ({"converse_url": MODEL, "bedrock": True}, "not both"),
        ({"function_endpoint_url": "http://example.invalid"}, "must be on loopback"),
    ],
)
def test_bad_options_start_nothing(stack_home, options, message):
    with pytest.raises(LocalStackError, match=message):
        stack.up(stack_home, **options)
    assert not stack_home.exists()
