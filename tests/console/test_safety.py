"""Sign-in, forms and rights, over plain HTTP."""

import re
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest

from ringi_cli.local.accounts import PASSWORD
from ringi_cli.local.model import call
from tests.console.browsing import hidden_fields


def status_of(lab, path):
    return lab.user("operator-1").read(f"/v1{path}")["status"]


def test_a_link_survives_sign_in_by_pkce_and_decides_nothing(lab, visitor, refund):
    _, _, path = refund()
    asked = parse_qs(urlsplit(visitor().get(path).headers["location"]).query)
    assert (asked["response_type"], asked["code_challenge_method"]) == (["code"], ["S256"])

    approver = visitor()
    back = approver.get(approver.callback("approver-1", f"{path}/decision?decision=approve"))
    assert back.headers["location"].endswith(f"/console{path}/decision?decision=approve")
    for cookie in back.headers.get_list("set-cookie"):
        assert re.match("__Host-.*; Path=/;.*HttpOnly; Secure; SameSite=Lax", cookie)
    page = approver.get(
        f"{path}/decision", **hidden_fields(approver.get(path).text), decision="approve"
    )
    assert (page.status_code, status_of(lab, path)) == (200, "pending")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and page.headers["cache-control"] == "no-store"


def test_a_code_signs_in_only_the_browser_that_asked_for_it(visitor):
    callback, victim = visitor().callback("approver-1"), visitor()
    own_state = parse_qs(urlsplit(victim.get("/").headers["location"]).query)["state"][0]
    assert victim.get(callback).status_code == 401
    assert victim.get(re.sub("state=[^&]+", f"state={own_state}", callback)).status_code == 401
    assert victim.get("/").status_code == 303


@pytest.mark.parametrize("fault", ["no token", "another token", "another origin"])
def test_a_form_from_elsewhere_decides_nothing(lab, visitor, refund, fault):
    _, _, path = refund()
    approver = visitor("approver-1")
    form = hidden_fields(approver.get(path).text) | {"decision": "approve"}
    forged = form | {"csrf": {"no token": "", "another token": "0" * 32}.get(fault, form["csrf"])}
    origin = {"Origin": "http://127.0.0.1:9"} if fault == "another origin" else {}
    assert approver.request("POST", f"{path}/decision", origin, data=forged).status_code == 403
    assert status_of(lab, path) == "pending"
    assert approver.post(f"{path}/decision", **form).status_code == 303


def test_only_an_untouched_token_of_the_consoles_own_client_is_taken(lab, visitor):
    customer, operator = visitor("customer-1"), visitor("operator-1")
    del customer.cookies[customer.name_of("refresh")]
    head, _, signature = customer.cookie("id").split(".")
    spliced = ".".join([head, operator.cookie("id").split(".")[1], signature])
    for token in (spliced, lab.local.token("operator-1"), "x"):
        customer.cookies[operator.name_of("id")] = token
        assert customer.get("/operations").status_code == 303


def test_a_removed_approver_loses_the_right_at_renewal_and_sign_out_ends_it(lab, visitor, refund):
    _, _, path = refund()
    cognito = lab.local.client("cognito-idp")
    user = {"UserPoolId": lab.local.outputs["UserPoolId"], "Username": uuid.uuid4().hex}
    cognito.admin_create_user(
        **user, UserAttributes=[{"Name": "custom:tenant", "Value": "tenant-a"}]
    )
    cognito.admin_set_user_password(**user, Password=PASSWORD, Permanent=True)
    cognito.admin_add_user_to_group(**user, GroupName="approvers")
    approver = visitor(user["Username"])

    def after_renewal():
        approver.cookies = {k: v for k, v in approver.cookies.items() if not k.endswith("-id")}
        return approver.get(path).status_code

    assert after_renewal() == 200
    cognito.admin_remove_user_from_group(**user, GroupName="approvers")
    assert after_renewal() == 404
    copied = dict(approver.cookies)
    approver.post("/sign-out")
    approver.cookies = copied
    assert after_renewal() == 303


def test_each_role_sees_what_the_api_gives_it(lab, visitor, refund):
    order, run, path = refund()
    same = {path: f"/v1{path}", "/operations": "/v1/effects"}
    same |= {f"/runs/{run['id']}": f"/v1/runs/{run['id']}"}
    same |= {f"/turns/{run['id']}/live": f"/v1/runs/{run['id']}"}
    same |= {f"/chat/support/{run['session_id']}": f"/v1/sessions/{run['session_id']}"}
    seen = set()
    for account in ("customer-1", "customer-2", "approver-1", "operator-1", "approver-b"):
        person = visitor(account)
        for page, route in same.items():
            shown, status = person.get(page), lab.user(account).get(route).status_code
            assert shown.status_code == status, (account, page)
            assert status == 200 or order not in shown.text
            seen.add(status)
    assert seen == {200, 403, 404}
    requester = visitor("customer-1")
    digest = lab.user("customer-1").read(f"/v1{path}")["digest"]
    assert requester.post(f"{path}/decision", decision="approve", digest=digest).status_code == 403
    pause = requester.post("/operations/pauses", target="agent:support", reason="Because")
    assert pause.status_code == 403


def test_a_second_approval_or_one_of_an_edited_call_is_explained(lab, visitor, refund):
    order, run, path = refund(4000)
    late = visitor("approver-2")
    form = hidden_fields(late.get(path).text) | {"decision": "approve"}
    edit = {"order_id": order, "amount": 3500}
    lab.user("approver-1").decide(run["approvals"][0], "edit", arguments=edit)
    assert "edited this call meanwhile" in late.post(f"{path}/decision", **form).text
    assert status_of(lab, path) == "pending"

    _, run, path = refund()
    form = hidden_fields(late.get(path).text) | {"decision": "approve"}
    lab.user("approver-1").approve_all(run)
    told = late.post(f"{path}/decision", **form, comment="Fine by me").text
    assert "Someone else decided first" in told and "Fine by me" in told


def test_a_review_shows_the_default_that_a_cleared_field_takes(lab, visitor):
    note = call("post_note", ticket=uuid.uuid4().hex, text="Hi", tone="formal")
    run = lab.user("customer-1").ask(lab.scripted(note, "Done."), "desk")
    approver, path = visitor("approver-1"), f"/approvals/{run['approvals'][0]}/edit"
    form = hidden_fields(approver.get(path).text)
    review = approver.post(path, **form | {"field-2": ""}).text
    assert "plain" in review.partition('class="after"')[2].partition("</dd>")[0]
    refused = approver.post(path, **form | {"field-1": "rate_limited"})
    assert (refused.status_code, "The tool&#39;s own words" in refused.text) == (422, True)
    lab.user("customer-1").post(f"/v1/runs/{run['id']}/cancel")
    assert "was withdrawn" in approver.post(path, **form).text.partition('role="alert"')[2][:200]


def test_an_expired_token_is_renewed_and_is_worth_nothing_alone(lab, visitor):
    cognito, operator = lab.local.client("cognito-idp"), visitor("operator-1")
    audience = jwt.decode(operator.cookie("id"), options={"verify_signature": False})["aud"]
    client = {"UserPoolId": lab.local.outputs["UserPoolId"], "ClientId": audience}
    with short_tokens(cognito, client):
        del operator.cookies[operator.name_of("id")]
        operator.get("/runs")
    expired = operator.cookie("id")
    time.sleep(2)
    assert operator.get("/runs").status_code == 200
    assert operator.cookie("id") != expired
    operator.cookies = {operator.name_of("id"): expired}
    assert operator.get("/runs").status_code == 303


@contextmanager
def short_tokens(cognito, client):
    """The emulator takes a shorter life than Cognito's five minutes."""
    was = cognito.describe_user_pool_client(**client)["UserPoolClient"]
    kept = {
        name: was[name] for name in was.keys() - {"CreationDate", "LastModifiedDate"} if was[name]
    }
    units = kept["TokenValidityUnits"] | {"IdToken": "seconds"}
    cognito.update_user_pool_client(**kept | {"IdTokenValidity": 2, "TokenValidityUnits": units})
    try:
        yield
    finally:
        cognito.update_user_pool_client(**kept)


def test_a_form_sent_twice_starts_one_run_and_a_refused_one_keeps_its_text(lab, visitor):
    customer, prompt = visitor("customer-b"), lab.scripted("Hello.")
    form = hidden_fields(customer.get("/chat").text) | {
        "agent": "support",
        "prompt": f"{prompt}\r\nb",
    }
    assert [customer.post("/chat", **form).status_code for _ in range(2)] == [303, 303]
    [turn] = lab.user("customer-b").read(f"/v1/sessions/{form['session_id']}")["items"]
    assert turn["prompt"] == f"{prompt}\nb"
    refused = customer.post("/chat", **form | {"agent": "clerk"})
    assert (refused.status_code, prompt in refused.text) == (422, True)

    def titles():
        return [each["title"] for each in lab.user("customer-b").read("/v1/sessions")["items"]]

    assert titles() == [turn["prompt"]]
    lab.user("customer-b").delete(f"/v1/sessions/{form['session_id']}")
    assert titles() == []


def test_runs_are_filtered_by_agent_status_and_the_readers_time(lab, visitor, refund):
    _, run, _ = refund()
    operator = visitor("operator-1")
    operator.cookies[operator.name_of("id").removesuffix("id") + "zone"] = "Asia/Kolkata"
    began = datetime.fromisoformat(run["created_at"]).astimezone(UTC) + timedelta(hours=5.5)
    before, same, after = (f"{began + timedelta(minutes=n):%Y-%m-%dT%H:%M}" for n in (-1, 0, 1))

    def shows(**filters):
        return run["id"] in operator.get("/runs", **filters).text

    assert shows(agent="support", status="waiting", since=same, until=same)
    for other in ({"agent": "desk"}, {"status": "failed"}, {"since": after}, {"until": before}):
        assert not shows(**other), other
    assert "since" in operator.get("/runs", since="yesterday").text.partition('role="alert"')[2]
