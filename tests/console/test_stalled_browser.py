"""A browser that stops answering must not hold up the whole run."""

import pytest
from playwright.sync_api import Error

from tests.console.browsing import launched


def test_a_call_that_is_never_answered_ends_with_the_error_that_is_retried(chromium):
    with launched(chromium, killed_after_seconds=1) as browser, pytest.raises(Error) as caught:
        browser.new_page().evaluate("() => (window.never = new Promise(() => {}))")
    assert caught.typename == "TargetClosedError"
