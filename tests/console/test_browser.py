"""The console in Chromium, against the deployed stack."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from ringi_cli.local.model import call, reply
from tests.console.browsing import PHONE, press, sign_in
from tests.deploy.node_tools import modules
from tests.harness import eventually

MARKUP = (
    '"\'></textarea></title><script>alert(1)</script><img src="http://remote.invalid/a" '
    'onerror="alert(2)"> ![b](http://remote.invalid/b) [c](javascript:alert(3)) {{7*7}}'
)


def test_a_refund_goes_from_chat_to_approval_to_answer(lab, person):
    order = lab.new_order()
    customer = person("customer-1", "/chat")
    approver = person("approver-1", locale="ja-JP", timezone_id="America/Phoenix", **PHONE)
    customer.get_by_label("Message").fill(f"Refund 1200 yen on {order}")
    customer.keyboard.press("Enter")
    expect(customer.get_by_text("refund_order waits for approval")).to_be_visible()

    approver.get_by_role("link", name=re.compile(order)).click()  # it came with no reload
    expect(approver.locator("#arguments")).to_contain_text("1200")
    expect(approver.locator("#preview")).to_contain_text("5000")
    expect(approver.locator("time").first).to_contain_text("MST")
    expect(approver.locator("#summary")).to_have_text(f"注文 {order} に 1,200 円を返金")
    expect(approver.locator("#request")).to_contain_text(f"Refund 1200 yen on {order}")
    expect(approver.locator("#reasons")).to_be_in_viewport()
    expect(approver.get_by_role("button", name="承認する")).not_to_be_in_viewport()
    assert not lab.payments(order)
    approver.get_by_label("コメント").fill("Sorry about that.")
    press(approver, "承認する")
    expect(approver.get_by_text("判断を記録しました")).to_be_visible()
    expect(approver.locator("#outcome")).to_contain_text("実行済み")  # with no reload
    expect(customer.locator(".comment blockquote")).to_have_text("Sorry about that.")

    expect(customer.locator(".answer")).to_contain_text(f"RF-{order}")
    assert [payment["amount"] for payment in lab.payments(order)] == [1200]


def test_a_write_that_was_not_done_is_told_in_a_box_that_the_model_cannot_reach(lab, person):
    order, customer = lab.new_order(), lab.user("customer-1")
    refund = call("refund_order", order_id=order, amount=1200)
    run = customer.ask(lab.scripted(refund, reply("I refunded it.\n```")))
    lab.user("approver-1").decide(run["approvals"][0], "reject")
    customer.finish(run)
    page = person("customer-1", f"/chat/support/{run['session_id']}")
    box = page.get_by_role("note", name="What actually happened")
    expect(box).to_contain_text(f"Not done: refund_order ({order}). It was rejected.")
    expect(box).not_to_contain_text("I refunded it.")


def test_an_edit_shows_its_difference_and_is_what_runs(lab, person, refund):
    order, run, path = refund()
    page = person("approver-1", path)
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("amount").fill("9000")
    press(page, "Review the changes")
    expect(page.get_by_role("alert")).to_contain_text("At most 5000 yen")
    expect(page.get_by_label("amount")).to_have_value("9000")

    page.get_by_label("amount").fill(" １，０００")
    press(page, "Review the changes")
    expect(page.locator(".before")).to_have_text(re.compile(r"Before\s*1200"))
    expect(page.locator(".after")).to_have_text(re.compile(r"After\s*1000"))
    expect(page.locator("#preview")).to_contain_text("1000")
    press(page, "Approve as edited")
    lab.user("customer-1").finish(run)
    assert [payment["amount"] for payment in lab.payments(order)] == [1000]


def test_the_approver_who_comes_second_is_told_who_decided(lab, person, refund):
    order, run, path = refund()
    first, second = person("approver-1", path), person("approver-2", path)
    second.get_by_label("Comment").fill("Too much")
    press(first, "Approve")
    expect(second.get_by_text("has changed since you opened it")).to_be_visible()
    press(second, "Reject")
    expect(second.get_by_role("alert")).to_contain_text("Someone else decided first")
    expect(second.locator("#votes")).to_contain_text("approver-1 approved")
    expect(second.get_by_text("Too much")).to_be_visible()
    lab.user("customer-1").finish(run)
    assert len(lab.payments(order)) == 1


def test_an_ended_sign_in_decides_nothing_and_keeps_the_comment(lab, person, refund):
    order, run, path = refund()
    page = person("approver-1", path)
    page.get_by_label("Comment").fill("Wrong order")
    page.context.clear_cookies(name=re.compile("-(id|refresh)$"))  # as the browser does in time
    expect(page.get_by_text("no longer updates")).to_be_visible()
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("nothing was changed")
    assert lab.user("approver-1").read(f"/v1{path}")["status"] == "pending"

    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "approver-1")
    expect(page.get_by_label("Comment")).to_have_value("Wrong order")
    page.get_by_label("Comment").focus()  # from here, by keyboard alone
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert lab.user("customer-1").finish(run)["calls"][0]["comment"] == "Wrong order"
    assert not lab.payments(order)


def test_another_tenants_link_shows_nothing_and_offers_another_account(person, refund):
    order, _, path = refund()
    page = person("approver-b", path)
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    assert order not in page.content()
    press(page, "Use another account")
    page.wait_for_selector("[name=username]")
    assert not [c for c in page.context.cookies() if c["name"].endswith(("-id", "-refresh"))]
    sign_in(page, "approver-1")
    expect(page.locator("#arguments")).to_contain_text(order)

    # Back shows the sign-in page again, and whoever signs in there is who is signed in.
    earlier = page.context.cookies()
    page.go_back()
    sign_in(page, "approver-2")
    expect(page.locator(".account bdi")).to_have_text("approver-2")
    expect(page.locator("#arguments")).to_contain_text(order)
    page.context.add_cookies(earlier)
    page.reload()
    page.wait_for_selector("[name=username]")


def test_an_answer_streams_through_a_reload_and_japanese_input_does_not_send(lab, person):
    words = " ".join(f"word{number}" for number in range(400))
    prompt = lab.scripted(reply(f"**Start** {words} End", pace=0.1))
    page = person("customer-2", "/chat")
    field = page.get_by_label("Message")
    field.fill(prompt)
    page.evaluate("addEventListener('submit', () => sessionStorage.setItem('submitted', 'yes'))")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        field.dispatch_event("keydown", {"key": "Enter"} | composing)
    assert page.evaluate("sessionStorage.getItem('submitted')") is None

    field.press("Enter")
    expect(page.locator(".answer strong")).to_have_text("Start")
    expect(page.get_by_label("Message")).to_have_value("")
    page.get_by_label("Message").fill("A draft")
    page.reload()
    expect(page.locator(".answer")).to_contain_text("Start word0")
    expect(page.get_by_label("Message")).to_have_value("A draft")
    expect(page.locator("#sessions")).to_contain_text(prompt)
    assert "End" not in page.locator(".answer").inner_text()
    press(page, "Cancel the request")
    expect(page.locator(".answer")).to_contain_text("The request was cancelled")


@pytest.fixture(scope="module")
def hostile(lab):
    """A run with markup in every text, and the paths that show it."""
    text = f"\n{MARKUP}\r\n\u202e\u200b"
    task = lab.scripted(call("read_mail", text=text), MARKUP)
    note = call("post_note", ticket=MARKUP[:200], text=text, tags=[text])
    asks = (call("ask_clerk", task=f"{task} {MARKUP}"), call("read_mail", text=text))
    prompt = lab.scripted(reply(MARKUP, *asks), reply(MARKUP, note), MARKUP)
    run = lab.user("operator-1").ask(f"{MARKUP} {prompt}", "desk", session_id=uuid.uuid4().hex)
    wire = lab.scripted(call("wire_money", ticket=MARKUP[:200]), "Unknown.")
    lab.user("customer-1").ask(wire, "desk")
    effect = eventually(
        lambda: lab.user("operator-1").read("/v1/effects", state="in_doubt")["items"]
    )
    approval = f"/approvals/{run['approvals'][0]}"
    return run, {
        "approver-1": ["/", approval, f"{approval}/edit"],
        "operator-1": [
            *(f"/chat/desk/{run['session_id']}", f"/runs/{run['id']}", "/runs", "/operations"),
            f"/operations/effects/{effect[0]['id']}",
        ],
    }


CLIPPED_CARDS = """[...document.querySelectorAll('.card')].filter(card =>
    getComputedStyle(card).overflowX == 'hidden' && card.scrollWidth > card.clientWidth).length"""


def violations(page):
    page.evaluate((modules() / "axe-core" / "axe.min.js").read_text(encoding="utf-8"))
    found = page.evaluate("axe.run()")["violations"]
    return [
        (page.url, each["id"], each["nodes"][0]["html"])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(
    "look",
    [{}, PHONE, PHONE | {"color_scheme": "dark", "locale": "ja-JP"}],
    ids=["light English desktop", "light English phone", "dark Japanese phone"],
)
def test_every_page_is_accessible_fits_and_shows_markup_as_text(lab, person, hostile, look):
    for account, paths in hostile[1].items():
        page = person(account, **look)
        for path in paths:
            assert page.goto(lab.local.console_url + path).status == 200
            assert not violations(page)
            assert (
                page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
            )
            assert not page.evaluate(CLIPPED_CARDS), path
            assert not page.locator("main :is(script, img, [onerror], [href^=javascript])").count()
            assert not re.search("[\u202e\u200b]", page.locator("main").inner_text())
            if path != "/runs":
                assert "&lt;script&gt;" in page.content(), path


def test_the_accessibility_check_can_fail(person):
    page = person("customer-1", "/chat")
    page.evaluate("document.querySelector('.composer button').replaceChildren()")
    assert [name for _, name, _ in violations(page)] == ["button-name"]


def test_markup_in_an_edit_and_a_comment_stays_text_and_exact(lab, person, hostile):
    run, paths = hostile
    page = person("approver-1", paths["approver-1"][1])
    expect(page.locator("#arguments .unseen")).to_have_text(["U+000D", "U+202E", "U+200B"] * 2)
    expect(page.get_by_text("had read untrusted text, from read_mail")).to_be_visible()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("tone").select_option("formal")
    page.get_by_label("Comment").fill(MARKUP)
    press(page, "Review the changes")
    assert not violations(page)
    press(page, "Approve as edited")
    expect(page.locator("#votes")).to_contain_text(MARKUP)
    sent = lab.user("operator-1").finish(run)["calls"][-1]
    assert sent["arguments"] == run["calls"][-1]["arguments"] | {"tone": "formal"}

    operator = person("operator-1", f"/runs/{run['id']}")
    expect(operator.locator("#audit")).to_contain_text("The audit chain verifies")
    expect(operator.locator("#latency .depth-1").first).to_be_visible()
    expect(operator.locator("#timeline").get_by_role("link", name="clerk").first).to_be_visible()

    audit = next(
        n for n in lab.local.client("dynamodb").list_tables()["TableNames"] if "Audit" in n
    )
    key = {"pk": {"S": f"tenant-a#audit#{run['id']}"}, "sk": {"S": "run/run.requested"}}
    lab.local.client("dynamodb").delete_item(TableName=audit, Key=key)
    operator.reload()
    expect(operator.locator("#audit")).to_contain_text("run/run.requested was removed")


def test_an_operator_settles_an_effect_and_pauses_a_tool(lab, person):
    ticket = uuid.uuid4().hex
    prompt = lab.scripted(call("wire_money", ticket=ticket), "Unknown.")
    run = lab.user("customer-1").ask(prompt, "desk")
    page = person("operator-1", f"/runs/{run['id']}")
    expect(page.locator("#verdict")).to_contain_text("the downstream API")
    page.get_by_role("link", name="Operations").click()
    expect(page.locator("#breakers")).to_contain_text("wire_money")
    expect(page.locator("#caps")).to_contain_text("/ 100,000,000")
    page.get_by_role("link", name=re.compile(ticket)).click()
    page.get_by_label("It happened").check()
    page.get_by_label("text", exact=True).fill("Receipt 7")
    page.get_by_label("Reason").fill("The bank's statement has it")
    press(page, "Settle")
    expect(page.get_by_text("Settled: it happened")).to_be_visible()
    [settled] = lab.user("customer-1").read(f"/v1/runs/{run['id']}")["calls"]
    assert (settled["outcome"], settled["result"]) == ("created", {"text": "Receipt 7"})

    def paused():
        agents = lab.user("operator-1").read("/v1/agents")["items"]
        return {tool["name"] for agent in agents for tool in agent["tools"] if tool["paused"]}

    page.get_by_role("link", name="Operations", exact=True).click()
    page.get_by_label("Agent or tool").select_option("tool:search_faq")
    page.get_by_label("Reason").fill(MARKUP)
    press(page, "Pause")
    expect(page.locator("#pauses")).to_contain_text(MARKUP)
    assert paused() == {"search_faq"}
    press(page, "Resume")
    expect(page.locator("#pauses")).not_to_contain_text(MARKUP)
    assert not paused()
