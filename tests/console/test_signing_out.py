"""Ending a sign-in, and returning to the sign-in page, over plain HTTP."""

import base64
import re
from contextlib import closing

import pytest

from tests.console.browsing import hidden_fields
from tests.harness import User


def test_a_copy_of_the_cookies_decides_nothing_after_sign_out(lab, visitor, refund):
    _, _, path = refund()
    approver, elsewhere, copy = visitor("approver-1"), visitor("approver-1"), visitor()
    copy.cookies = dict(approver.cookies)
    form = hidden_fields(copy.get(path).text) | {"decision": "approve"}
    with closing(User(lab.local.api_url, copy.cookie("id"), "approver-1")) as api:
        assert api.get(f"/v1{path}").status_code == 200
        # The two now hold different tokens of one sign-in.
        del approver.cookies[approver.name_of("id")]
        approver.post("/sign-out")
        assert copy.post(f"{path}/decision", **form).status_code == 401
        decision = {"decision": "approve", "digest": form["digest"]}
        assert api.post(f"/v1{path}/decision", json=decision).status_code == 401
    assert lab.user("approver-1").read(f"/v1{path}")["status"] == "pending"
    assert elsewhere.get(path).status_code == 200


def test_back_after_signing_in_leads_to_the_page(visitor):
    person = visitor()
    callback = person.callback("approver-1", "/runs?status=failed")
    for _ in range(2):
        assert person.get(callback).headers["location"].endswith("/console/runs?status=failed")
    person.cookies = {
        name: value for name, value in person.cookies.items() if "attempt" not in name
    }
    assert person.get(callback).headers["location"].endswith("/console/runs?status=failed")
    assert "You are signed out" not in person.get("/signed-out").text


def test_a_sign_in_that_took_too_long_keeps_the_link(visitor):
    late = visitor().get(visitor().callback("approver-1", "/runs?status=failed"))
    assert late.status_code == 401
    assert re.search('href="[^"]*/console/runs\\?status=failed">Sign in again', late.text)


@pytest.mark.parametrize(
    "page", ["//other.invalid", "@other.invalid", "/../v1/runs", "/%2e%2e/v1", "/a\r\nb: c", "/\\a"]
)
def test_only_a_page_of_the_console_follows_a_sign_in_or_a_sign_out(visitor, page):
    person = visitor("customer-1")
    state = "a." + base64.urlsafe_b64encode(page.encode()).decode()
    assert person.get("/signed-in", state=state, code="a").headers["location"].endswith("/console/")
    person.post("/sign-out", then=page)
    assert person.get("/signed-out").headers["location"].endswith("/console/")


def test_a_page_that_was_shown_to_one_account_does_not_act_as_another(lab, visitor, refund):
    _, _, path = refund()
    person = visitor("approver-1")
    form = hidden_fields(person.get(path).text) | {"decision": "approve"}
    person.post("/sign-out")
    refused = person.sign_in("approver-2").post(f"{path}/decision", **form)
    assert (refused.status_code, "opened with another account" in refused.text) == (409, True)
    assert lab.user("approver-1").read(f"/v1{path}")["status"] == "pending"
