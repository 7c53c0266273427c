"""The client, the command, the console and the manual's example, against the API in process."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType

import httpx
import pytest

from ringi.client import ApiError, Client
from ringi_cli import target
from ringi_cli.audit.exports import boundary
from ringi_cli.commands import published_policy as commands
from tests.cedar.shop import PERMIT, forbid
from tests.inbox.desk import person
from tests.published.tenant import ADMIN, APPROVER, LARGE, NO_PAYING, SECOND

DOCS = Path(__file__).parents[2] / "docs"


def client_of(t, caller):
    def respond(request):
        body = json.loads(request.read() or "null")
        answer = t.desk.api(caller, request.method, request.url.path, body, **request.url.params)
        kind = "application/json" if answer.status < 400 else "application/problem+json"
        return httpx.Response(answer.status, json=answer.body, headers={"content-type": kind})

    client = Client("http://127.0.0.1", "token")
    client._api._http._transport, client._api._http._mounts = httpx.MockTransport(respond), {}
    return client


def test_the_client_tries_publishes_and_rolls_back(tenant):
    t = tenant()
    t.pay()
    with client_of(t, ADMIN) as admin:
        yesterday = datetime.now(UTC) - timedelta(days=1)
        assert len(admin.what_if(PERMIT + LARGE, since=yesterday).changes) == 1
        t.box.approve(admin.publish_policy(PERMIT + LARGE, replaces=0), by=SECOND)
        with pytest.raises(ApiError) as refusal:
            admin.publish_policy(PERMIT + NO_PAYING, replaces=0)
        assert refusal.value.code == "policy_replaced"
        t.box.approve(admin.roll_back_policy(0), by=SECOND)
        assert [each.version for each in admin.policy_versions()] == [2, 1]
        assert (admin.policy().text, admin.policy(1).text) == ("", PERMIT + LARGE)
    page = t.desk.api(ADMIN, "GET", "/v1/policy/versions", limit=1).body
    rest = t.desk.api(ADMIN, "GET", "/v1/policy/versions", cursor=page["next"]).body
    assert ([each["version"] for each in rest["items"]], rest["next"]) == ([1], None)
    assert t.desk.api(person("operator", "operators"), "GET", "/v1/policy").status == 200
    assert t.desk.api(APPROVER, "GET", "/v1/policy").status == 403
    foreign = person("security-1", "policy_admins", tenant="b")
    assert t.desk.api(foreign, "GET", "/v1/policy/versions/1").status == 404
    assert "ringi-policy" not in str(t.desk.api(ADMIN, "GET", "/v1/toolboxes").body)


def test_the_command_tries_publishes_and_shows(tenant, tmp_path, monkeypatch, capsys):
    t, file = tenant(), tmp_path / "tenant.cedar"
    file.write_text((PERMIT + LARGE).replace("\n", "\r\n"), encoding="utf-16", newline="")
    t.pay()
    with client_of(t, ADMIN) as admin:
        monkeypatch.setattr(target, "connect", lambda *_, **__: admin._api)
        commands.what_if(file, "７ days ago")
        assert re.search(r"allow +review by approvers\+finance +large", capsys.readouterr().out)
        commands.publish(file)
        [approval] = t.box.inbox(SECOND)
        said = capsys.readouterr().out
        assert (f"+{PERMIT.strip()}" in said, f"approve {approval.id}" in said) == (True, True)
        t.box.decide_many([approval], "approve", by=SECOND)
        commands.show()
        assert capsys.readouterr().out == PERMIT + LARGE
        commands.versions()
        assert "security-2" in capsys.readouterr().out
        commands.rollback(0)
        assert f"-{PERMIT.strip()}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("typed", "days"), [("7d", 7), ("2 weeks ago", 14), ("３日前", 3), ("48h", 2)]
)
def test_a_period_can_be_counted_back_from_now(typed, days):
    age = datetime.now(UTC) - boundary(typed, closing=False)
    assert round(age / timedelta(days=1), 1) == days


def test_a_named_day_begins_at_local_midnight():
    today, yesterday = (boundary(each, closing=False) for each in ("Today", "昨日"))
    assert ((today.date() - yesterday.date()).days, yesterday.hour) == (1, 0)


def test_the_console_tries_proposes_and_shows_the_diff_as_text(tenant):
    t, text = tenant(), PERMIT + "// <b>\u202e\n" + LARGE
    t.pay()
    form = {"text": text, "since": "2020-01-01", "replaces": "0"}
    assert "would change: 1 of 1" in t.desk.open(ADMIN, "/policy", form).text
    faulty = t.desk.open(ADMIN, "/policy", form | {"text": PERMIT + forbid("pya")})
    assert (faulty.status, "line 2" in faulty.text) == (422, True)
    assert t.desk.open(APPROVER, "/policy").status == 403
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ringi.entrypoints.console.pages.policy.WAIT_SECONDS", 0)
        t.desk.open(ADMIN, "/policy", form | {"then": "propose"})
    [approval] = t.box.inbox(SECOND)
    html = t.desk.console(SECOND, f"/approvals/{approval.id}")["body"]
    assert "<ins>+// &lt;b&gt;<mark" in html
    action, fields = t.desk.open(SECOND, f"/approvals/{approval.id}").form("/decision")
    t.desk.open(SECOND, action, fields | {"decision": "approve"})
    assert "承認 security-2" in t.desk.open(ADMIN, "/policy?lang=ja").text


def test_the_manuals_example(monkeypatch, capsys):
    page = (DOCS / "published-policies.md").read_text(encoding="utf-8")
    [code, *_], [said, *_] = (
        re.findall(f"```{k}\n(.*?)```", page, re.S) for k in ("python", "text")
    )
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    exec(code, module.__dict__)
    assert capsys.readouterr().out == said
