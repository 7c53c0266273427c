import pytest

from tests.console.stalls import BrowserStalled, interrupted_every


def test_a_call_that_is_never_answered_ends_and_playwright_can_go_on(browser):
    page = browser.new_page()
    with pytest.raises(BrowserStalled), interrupted_every(2):
        page.evaluate("() => (window.never = new Promise(() => {}))")
    assert page.evaluate("1 + 1") == 2
