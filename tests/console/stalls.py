"""Keeps a browser from holding a test for ever.

Many of Playwright's calls, such as opening a page or closing a context, have no timeout, and some
do not return even when Chromium has died. An exception from a signal handler ends any of them.
"""

import contextlib
import signal


class BrowserStalled(Exception):
    pass


@contextlib.contextmanager
def interrupted_every(seconds):
    """It repeats, because closing a stalled browser can stall too."""

    def interrupt(*_):
        raise BrowserStalled(f"Still waiting after {seconds} seconds")

    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
