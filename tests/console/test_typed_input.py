"""What a person typed is kept, and what a page says stays true."""

import re
import uuid

from playwright.sync_api import expect

from ringi_cli.local.model import call, reply
from tests.console.browsing import hidden_fields, press, sign_in


def end_sign_in(page):
    """As the browser does when the cookies expire."""
    page.context.clear_cookies(name=re.compile("-(id|refresh)$"))


def review(page, button="Review the changes"):
    press(page, button)
    page.wait_for_selector(".after")
    page.wait_for_selector("html[data-settled]")


def test_an_edited_amount_outlives_back_the_language_link_and_a_new_sign_in(lab, person, refund):
    order, run, path = refund()
    page = person("approver-1", path)
    amount = page.locator("#field-1")
    page.get_by_role("link", name="Edit").click()
    amount.fill("1000")
    review(page)
    page.go_back()
    expect(amount).to_have_value("1000")
    press(page, "Discard it")
    page.reload()
    expect(amount).to_have_value("1200")

    for typed in ("900", "1200"):
        amount.fill(typed)
    assert page.evaluate("sessionStorage.length") == 0

    amount.fill("900")
    page.go_back()
    expect(page.get_by_text("Your edit has not been submitted")).to_be_visible()
    page.get_by_role("link", name="Go on editing").click()
    review(page)
    page.get_by_role("link", name="日本語").click()
    expect(page.get_by_text("前回の入力内容を復元しました")).to_be_visible()
    expect(amount).to_have_value("900")

    review(page, "差分を確認")
    end_sign_in(page)
    press(page, "この内容で承認")
    expect(page.get_by_role("alert")).to_contain_text("何も変更されていません")
    page.get_by_role("link", name="English").click()
    sign_in(page, "approver-1")
    expect(amount).to_have_value("900")
    review(page)
    press(page, "Approve as edited")
    expect(page.get_by_text("Your decision is recorded")).to_be_visible()
    page.wait_for_selector("html[data-settled]")
    assert page.evaluate("sessionStorage.length") == 0
    lab.user("customer-1").finish(run)
    assert [payment["amount"] for payment in lab.payments(order)] == [900]


def test_the_time_counts_down_and_a_comment_outlives_its_approval(lab, person, refund):
    _, run, path = refund()
    page = person("approver-1")
    # The reader's clock is years out.
    page.clock.install(time=1e9)
    page.goto(lab.local.console_url + path)
    left = page.locator("[data-until]").first
    expect(left).to_have_text("23 h 59 min left")
    for later, shown in [("23:30:00", "29 min left"), ("30:00", "No time left")]:
        page.clock.fast_forward(later)
        expect(left).to_have_text(shown)

    comment = page.get_by_label("Comment")
    comment.focus()
    page.keyboard.insert_text("あ" * 2001)
    expect(comment).to_have_js_property(
        "validationMessage", "This can have up to 2000 characters, and has 2001."
    )

    comment.fill("Ask for the receipt")
    lab.user("approver-2").decide(run["approvals"][0], "reject")
    page.reload()
    expect(page.get_by_text("Ask for the receipt")).to_be_visible()


def test_a_chat_keeps_its_agent_its_session_and_a_refused_message(lab, person):
    page = person("customer-2", "/chat")
    message = page.get_by_label("Message")
    page.get_by_label("Agent").select_option("hasty")
    message.fill(lab.scripted(reply("Slowly " * 400, pace=0.1)))
    page.reload()
    expect(page.get_by_label("Agent")).to_have_value("hasty")
    press(page, "Send")
    expect(page.locator(".answer")).to_contain_text("Slowly")
    expect(message).to_have_value("")

    message.fill("And another thing")
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("still running")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("hasty")
    expect(message).to_have_value("And another thing")
    press(page, "Cancel the request")
    expect(page.locator(".answer")).to_contain_text("The request was cancelled")
    expect(message).to_have_value("And another thing")

    page.goto(f"{lab.local.console_url}/runs?agent=hasty&status=cancelled")
    page.get_by_role("link", name="日本語").click()
    expect(page.get_by_label("状態")).to_have_value("cancelled")
    expect(page.get_by_label("エージェント")).to_have_value("hasty")


def test_a_settlement_outlives_a_new_sign_in_and_a_late_one_is_told_so(lab, person):
    ticket, operator = uuid.uuid4().hex, lab.user("operator-1")
    lab.user("customer-1").ask(lab.scripted(call("wire_money", ticket=ticket), "Unknown."), "desk")
    page = person("operator-1", "/operations")
    page.get_by_role("link", name=re.compile(ticket)).click()
    page.get_by_label("It did not happen").check()
    page.get_by_label("It happened").check()
    page.get_by_label("text", exact=True).fill("Receipt 8")
    page.get_by_label("Reason").fill("The bank rang")
    end_sign_in(page)
    press(page, "Settle")
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "operator-1")
    expect(page.get_by_label("It happened")).to_be_checked()

    first = {"happened": True, "result": {"text": "Receipt 8"}, "reason": "The statement"}
    settled = operator.post(f"/v1/effects/{page.url.rpartition('/')[2]}/resolution", json=first)
    assert settled.status_code == 200, settled.text
    press(page, "Settle")
    expect(page.get_by_role("alert")).to_contain_text("your form changed nothing")
    expect(page.locator("#unsent")).to_contain_text(re.compile("Receipt 8.*The bank rang", re.S))


def test_a_second_pause_is_told_that_its_reason_was_not_stored(visitor):
    operator, target = visitor("operator-1"), "agent:hasty"
    try:
        for _ in range(2):
            sent = operator.post("/operations/pauses", target=target, reason="An outage")
            assert sent.status_code == 303
        told = operator.post("/operations/pauses", target=target, reason="A recall").text
    finally:
        operator.post("/operations/pauses", target=target, resume="true")
    assert all(each in told for each in ("already paused", "An outage", 'value="A recall"'))


def test_a_second_comment_and_a_voided_vote_are_told_as_they_are(lab, visitor, refund):
    order, run, path = refund(4000)
    first = visitor("approver-1")
    form = hidden_fields(first.get(path).text) | {"decision": "approve"}

    def send(**fields):
        return first.post(f"{path}/decision", **form | fields)

    assert [send(comment="Fine").status_code for _ in range(2)] == [303, 303]
    again = send(comment="One more thing")
    assert again.status_code == 409 and "Your decision is recorded" not in again.text
    assert "your comment was not stored" in again.text and "One more thing" in again.text
    voided = "your earlier vote no longer counts"
    assert voided not in again.text

    edit = {"order_id": order, "amount": 3500}
    lab.user("approver-2").decide(run["approvals"][0], "edit", arguments=edit)
    assert voided in first.get(path).text
    late = send(comment="Still fine")
    assert late.status_code == 409 and voided in late.text and "Still fine" in late.text

    form |= hidden_fields(first.get(path).text)
    assert send().status_code == 303
    changed_mind = send(decision="reject", comment="On second thoughts").text
    assert "You had already decided this" in changed_mind and "On second thoughts" in changed_mind
    assert voided not in changed_mind and "Someone else" not in changed_mind
