"""The same route through the console, the command and the Python client, in this process."""

import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from ringi.client import ApiError, Client, transport
from ringi_cli import inputs, target
from ringi_cli.main import main
from tests.console.lab.routes_lab import claims
from tests.harness.in_process import in_process
from tests.reading.console import Console

MANAGER, TOMORROW = "customer-2", (datetime.now(UTC) + timedelta(days=1)).date().isoformat()


@pytest.fixture
def lab(monkeypatch):
    with in_process([claims]) as world:
        served = httpx.MockTransport(world._respond)
        monkeypatch.setattr(
            transport, "http_client", lambda url, _: httpx.Client(base_url=url, transport=served)
        )
        yield world


@pytest.fixture
def claim(lab):
    def make(yen=900):
        arguments = {"claim": "C-1", "yen": yen}
        body = {"toolbox": "claims", "tool": "pay_claim", "arguments": arguments}
        run = lab.user("customer-1").post("/v1/calls", json=body).json()
        return lab.user("customer-1").read(f"/v1/approvals/{run['id']}-1-0")

    return make


@pytest.fixture
def ringi(lab, monkeypatch, capsys):
    def connect(account, *_, **__):
        return transport.Api("http://127.0.0.1", lambda: account, if_unauthorized="")

    monkeypatch.setattr(target, "connect", connect)

    def run(account, *arguments):
        monkeypatch.setattr(sys, "argv", ["ringi", *arguments, "--as", account])
        with pytest.raises(SystemExit):
            main()
        return " ".join("".join(capsys.readouterr()).split())

    return run


def test_the_console_sends_back_and_shows_that_on_the_next_request(lab, claim):
    console, first = Console(lab), claim()
    path = f"approvals/{first['id']}/decision"
    form = {"digest": first["digest"], "decision": "send_back"}
    assert "直してほしい点をコメントに" in console.text(path, account=MANAGER, **form)
    console.page(path, account=MANAGER, comment="<b>領収書</b>", **form)
    assert "差し戻し" in console.text(f"approvals/{first['id']}", account="customer-1")
    second = f"approvals/{claim(800)['id']}"
    assert "&lt;b&gt;領収書" in console.page(second, account=MANAGER)
    read = console.text(second, "en")
    for words in ("Earlier requests", "customer-2 sent it back", "The open stage is manager"):
        assert words in read


def test_the_review_page_says_who_must_agree_to_an_edit(lab, claim):
    console, approval = Console(lab), claim()
    lab.user(MANAGER).decide(approval["id"]).raise_for_status()
    path = f"approvals/{approval['id']}/edit"
    control = console.page(path).partition('value="900"')[0].rpartition('name="')[2].split('"')[0]
    read = console.text(path, "en", digest=approval["digest"], **{control: "100"})
    for words in ("Who must then agree", "manager Open now", "finance Not yet asked"):
        assert words in read
    assert "does not count as an approval" in read and "Send the edit for approval" in read


def test_the_command_says_who_must_agree_before_it_sends_an_edit(lab, claim, ringi, monkeypatch):
    approval, questions = claim(), []
    lab.user(MANAGER).decide(approval["id"]).raise_for_status()
    monkeypatch.setattr(inputs, "at_a_terminal", lambda: True)
    monkeypatch.setattr(inputs, "agrees", questions.append)
    edit = ("approver-1", "approvals", "edit", approval["id"], "--arguments")

    shown = ringi(*edit, '{"claim": "C-1", "yen": 100}').partition("After your edit")[2]
    for words in ("does not count", "manager (open now)", "customer-2", "finance (not yet asked)"):
        assert words in shown
    assert "plain approval. manager (agreed)" in ringi(*edit, '{"claim": "C-1", "yen": 900}')
    assert "cannot change what the call acts on" in ringi(*edit, '{"claim": "C-2", "yen": 1}')
    assert [each.split()[0] for each in questions] == ["Send", "Approve"]
    assert len(lab.user(MANAGER).read(f"/v1/approvals/{approval['id']}")["votes"]) == 1


def test_only_someone_who_may_decide_can_try_an_edit(lab, claim):
    approval = claim()
    path = f"/v1/approvals/{approval['id']}/edit-preview"
    body = {"digest": approval["digest"], "arguments": {"claim": "C-1", "yen": 1}}
    accounts = (MANAGER, "customer-1", "approver-1", "approver-b")
    answers = [lab.user(each).post(path, json=body).status_code for each in accounts]
    assert answers == [200, 403, 403, 404]


def test_a_person_sees_and_ends_the_deputy_that_an_operator_named(lab):
    console = Console(lab)
    form = {"user": MANAGER, "first_day": "2020-01-01", "last_day": TOMORROW}
    refused = console.page("deputies", "en", "operator-1", deputy="operator-1", **form)
    assert "cannot name yourself" in refused and f'value="{TOMORROW}"' in refused
    console.page("deputies", "en", "operator-1", deputy="approver-2", **form)
    assert "operator-1 が approver-2 をあなたの代理人に" in console.text("", account=MANAGER)
    assert "operator" in console.text("deputies/end", "en", "approver-2", whose=MANAGER)
    console.page("deputies/end", account=MANAGER, whose=MANAGER)
    assert "Nobody has been named" in console.text("deputies", "en", "operator-1")


def test_the_command_names_a_deputy_who_decides(claim, ringi):
    approval = claim()
    named = ringi(MANAGER, "deputies", "name", "approver-2", "--until", TOMORROW)
    assert "approver-2 decides for customer-2" in named
    assert "customer-2" in ringi("approver-2", "deputies", "list")
    assert approval["id"] in ringi("approver-2", "approvals", "list", "--json")
    shown = ringi("approver-2", "approvals", "show", approval["id"])
    assert "manager (open now)" in shown and "as deputy for customer-2" in shown
    voted = ringi(
        "approver-2", "approvals", "approve", approval["id"], "--digest", approval["digest"]
    )
    assert "1 member of approvers, at the stage finance" in voted
    assert "no longer" in ringi("operator-1", "deputies", "end", "--for", MANAGER)
    assert "sent_back" in ringi(
        "approver-1", "approvals", "send-back", approval["id"], "--comment", "No."
    )
    assert "sent it back" in ringi(MANAGER, "approvals", "show", claim(1)["id"])


def test_the_client_names_a_deputy_who_sends_back(claim):
    manager, deputy = (Client("http://127.0.0.1", name) for name in (MANAGER, "approver-2"))
    with pytest.raises(ApiError, match="ends_at"):
        manager.name_deputy("approver-2", ends_at=datetime(2099, 1, 1))
    named = manager.name_deputy("approver-2", ends_at=datetime.now(UTC) + timedelta(hours=1))
    assert deputy.deputies() == [named] and named.active
    approval = deputy.approval(claim()["id"])
    decided = deputy.decide(approval, "send_back", comment="Attach the receipt.")
    assert (decided.status, decided.votes[0].on_behalf_of) == ("sent_back", MANAGER)
    assert not Client("http://127.0.0.1", "operator-1").end_deputy(user=MANAGER).active
    assert not deputy.deputies()
