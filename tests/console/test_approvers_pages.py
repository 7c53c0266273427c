"""The pages of deputies, Slack and batches, and an approval's buttons, on a phone."""

import uuid

import pytest

from ringi_cli.local.model import call, reply
from tests.console.browsing import PHONE
from tests.console.test_browser import CLIPPED_CARDS, violations

# The buttons whose words wrap or are cut off, or that are too low for a thumb.
CRAMPED_BUTTONS = """[...document.querySelectorAll('.actions > *')].filter(button => {
    const words = document.createRange();
    words.selectNodeContents(button.lastChild);
    const lines = words.getClientRects().length;
    return lines > 1 || button.scrollWidth > button.clientWidth || button.offsetHeight < 44;
}).map(button => button.innerText)"""


def assert_usable(page):
    assert not violations(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    assert not page.evaluate(CLIPPED_CARDS), page.url
    assert not page.evaluate(CRAMPED_BUTTONS), page.url


@pytest.mark.parametrize("locale", ["en-GB", "ja-JP"])
def test_they_are_accessible_and_fit_in_both_languages(lab, person, locale):
    ticket = f"PHONE-{uuid.uuid4().hex[:8]}"
    notes = [call("post_note", ticket=f"{ticket}-{number}", text="Hello") for number in (1, 2)]
    prompt = lab.scripted(call("read_mail", text=f"See {ticket}-1."), reply(*notes), "Done.")
    first, second = lab.user("customer-1").ask(prompt, "desk")["approvals"]
    page = person("approver-1", locale=locale, **PHONE)
    for path in ("/deputies", "/slack", f"/approvals/{first}", f"/?q={ticket}"):
        assert page.goto(lab.local.console_url + path).status == 200
        assert_usable(page)

    for each in (first, second):
        page.check(f"#pick-{each}")
    page.click("form[action*='/decisions/review'] button.primary")
    page.wait_for_selector(".batch")
    assert_usable(page)
    lab.user("approver-2").decide(first).raise_for_status()
    page.click("button[value=reject]")
    page.wait_for_selector("#failed")
    assert_usable(page)
