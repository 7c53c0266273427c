"""Outside tools, a declared answer and `ringi doctor`, in two deployments of one account."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from ringi.client import Client
from ringi_cli import checkups
from ringi_cli.errors import CommandError
from ringi_cli.local.model import call, fail, reply

TRIAL = ["api", "read", "approval", "write", "ledger"]


def approved(lab, *calls):
    run = lab.user("customer-1").ask(lab.scripted(reply(*calls), "Done."), "desk")
    assert len(run["approvals"]) == len(calls)
    lab.user("approver-1").approve_all(run)
    return lab.user("customer-1").finish(run)


def test_an_existing_function_and_an_mcp_tool_run_once_approved(lab):
    run = approved(
        lab, call("charge", yen=5), call("open_issue", title="Slow"), call("charge", yen=13)
    )
    assert [each["result"] or each["outcome"] for each in run["calls"]] == [
        *({"yen": -5}, {"result": "ISSUE-1"}, "in_doubt")
    ]
    assert (lab.tracker.opened, run["untrusted_sources"]) == (["Slow"], ["charge", "open_issue"])


def test_only_the_tool_that_was_granted_a_secret_reads_it(lab):
    prompt = lab.scripted(reply(call("carrier_key"), call("pry")), "Done.")
    granted, other = lab.user("customer-1").ask(prompt, "desk")["calls"]
    assert "for-tests" in json.dumps(granted["result"])
    assert (other["outcome"], other["result"]) == ("error", None)


def test_the_second_deployment_has_its_own_agent_and_data(lab):
    [url] = [value for name, value in lab.local.outputs.items() if name.startswith("TwoApiUrl")]
    prompt = lab.scripted(call("final_answer", yen="many"), call("final_answer", yen=300))
    with Client(url, lab.local.token("customer-1")) as second:
        run = second.wait(second.start("desk", prompt).id)
    assert (run.status, run.output, run.caller.tenant) == ("succeeded", {"yen": 300}, "staff")
    with Client(url, lab.local.token("operator-1")) as operator:
        assert ":two-dev-desk:" in operator.wait(run.id).execution_arn
    assert lab.user("operator-1").get(f"/v1/runs/{run.id}").status_code == 404


@pytest.fixture
def doctor(lab, environment):
    def check(*arguments, **variables):
        account = {"AWS_ENDPOINT_URL": lab.local.aws_endpoint_url}
        account["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = lab.model.url
        done = subprocess.run(
            ["ringi", "doctor", "--json", *arguments],
            env=environment | account | variables,
            capture_output=True,
        )
        items = json.loads(done.stdout)["items"]
        failed = {each["check"]: each["detail"] for each in items if each["status"] == "failed"}
        assert done.returncode == bool(failed)
        return [each["check"] for each in items if each["status"] == "ok"], failed

    return check


def test_the_doctor_passes_a_sound_account_and_names_each_fix(lab, doctor):
    every = ["credentials", "bootstrap", "quotas", "deployment", "leftovers", "model", "run"]
    every += ["sign-in", *TRIAL, "clean-up"]
    assert doctor("--stage", "one-dev") == (every, {})

    lab.model.script("Reply with OK", fail("AccessDeniedException"))
    _, failed = doctor("--stage", "one-dev", "--region", "ap-northeast-3")
    assert "cdk bootstrap" in failed["bootstrap"]
    assert "no one-dev in ap-northeast-3" in failed["deployment"]
    assert "Enable access" in failed["model"]

    lab.model.script("This is a health check", fail("AccessDeniedException"))
    assert "Enable access" in doctor("--stage", "one-dev")[1]["run"]
    assert "AWS_PROFILE" in doctor(AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")[1]["credentials"]


def test_the_doctor_notices_a_new_accounts_quota(monkeypatch):
    limits = {"AccountLimit": {"ConcurrentExecutions": 10}}
    account = SimpleNamespace(get_account_settings=lambda: limits)
    monkeypatch.setattr(checkups, "own_client", lambda *_: account)
    with pytest.raises(CommandError, match=r"only 10 functions.*Service Quotas"):
        checkups.Checkup("ap-northeast-1", None, None)._quotas()
