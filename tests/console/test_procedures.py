"""A procedure on a stack: its state machine and roles, and what the console and the CLI show."""

import uuid

from playwright.sync_api import expect

from ringi_cli.local.model import call
from tests.cli.running import finish, spawn
from tests.console.browsing import press
from tests.harness import eventually


def ringi(lab, *arguments):
    target = {"RINGI_API_URL": lab.local.api_url, "RINGI_TOKEN": lab.local.token("operator-1")}
    ran = finish(spawn(*arguments, env=target))
    assert ran.code == 0, ran
    return ran.out


def test_a_procedure_halts_undoes_and_tells_the_operators_what_is_left(lab, person):
    customer, operator = lab.user("customer-1"), lab.user("operator-1")
    employee = f"<b>{uuid.uuid4().hex[:6]}"
    refused = customer.ask(lab.scripted(call("onboard", employee="nobody"), "No."), "hiring")
    assert refused["calls"][0]["error"] == "no_such_employee"

    run = customer.ask(lab.scripted(call("onboard", employee=employee), "All done."), "hiring")
    [approval_id] = run["approvals"]
    assert "close_account" in ringi(lab, "approvals", "show", approval_id)
    page = person("approver-1", f"/approvals/{approval_id}")
    expect(page.locator("#steps > ol > li")).to_have_count(3)
    expect(page.locator("#steps")).to_contain_text(f"Create an account for {employee}")
    expect(page.get_by_text("Cannot be undone")).to_have_count(2)
    press(page, "Approve")

    eventually(lambda: customer.read(f"/v1/runs/{run['id']}")["halted"])
    steps = customer.read(f"/v1/runs/{run['id']}")["calls"][0]["steps"]
    assert [step["outcome"] for step in steps] == ["created", "created", "accepted"]
    page = person("operator-1", f"/runs/{run['id']}")
    expect(page.locator(".steps")).to_contain_text("Under way")

    ringi(lab, "effects", "resolve", steps[2]["key"], "--did-not-happen", "--reason", "No stock.")
    run = customer.finish(run)
    steps = run["calls"][0]["steps"]
    assert [step["outcome"] for step in steps] == ["undone", "created", "error"]
    assert "could not be undone" in run["answer"]
    assert "LEFT (no_undo): send_welcome" in ringi(lab, "procedures", "show", approval_id)
    for key in (steps[1]["key"], steps[0]["undo"]["key"]):
        assert "approver-1" in ringi(lab, "audit", "show", key)

    page.goto(f"{lab.local.console_url}/operations")
    expect(page.locator("#procedures")).to_contain_text("Still in effect")
    page.get_by_label("What you did about it").fill("I wrote to them.")
    press(page, "Mark as dealt with")
    expect(page.locator("#procedures")).to_have_count(0)
    assert operator.read(f"/v1/procedures/{approval_id}")["resolved_by"] == "operator-1"
