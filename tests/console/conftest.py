import os
from pathlib import Path

import pytest

from tests.console.browsing import CHROMIUM, FLAGS, Visitor, sign_in
from tests.console.stalls import interrupted_every
from tests.harness import deployed
from tests.slack.loopback import LoopbackSlack
from tests.tracing.collector import Collector


@pytest.fixture(scope="package")
def slack():
    with LoopbackSlack() as server:
        yield server


@pytest.fixture(scope="package")
def collector():
    with Collector() as server:
        yield server


@pytest.fixture(scope="package")
def lab(slack, collector):
    app = Path(__file__).with_name("lab") / "app.py"
    otlp = {"otlp_endpoint": collector.url, "otlp_headers_secret": "lab/otlp"}
    with deployed(app, context={"slack_secret": "lab/slack", **otlp}) as world:
        secrets = world.local.client("secretsmanager")
        secrets.create_secret(Name="lab/slack", SecretString=slack.secret)
        secrets.create_secret(Name="lab/otlp", SecretString='{"x-api-key": "dummy"}')
        yield world


@pytest.fixture
def visitor(lab):
    """Makes a visitor without a browser, signed in if an account is named."""
    made = []

    def make(account=None):
        made.append(Visitor(lab.local.console_url))
        return made[-1].sign_in(account) if account else made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        assert not os.environ.get("RINGI_NEEDS_BROWSER"), "There is no Chromium"
        pytest.skip("The console's browser tests need chromium on PATH, or RINGI_CHROMIUM")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium


@pytest.fixture
def browser(chromium):
    """Each test has its own, so that none inherits one that has stalled."""
    with interrupted_every(180), chromium.launch(executable_path=CHROMIUM, args=FLAGS) as made:
        yield made


@pytest.fixture
def person(lab, browser):
    """Opens a page in a context of its own. No page may err, or reach for another host."""
    contexts, trouble = [], []

    def watch(page):
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on(
            "console", lambda line: "Security Policy" in line.text and trouble.append(line.text)
        )
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or trouble.append(sent.url))

    def open_as(account, path="/", **options):
        options = {"locale": "en-GB", "timezone_id": "UTC"} | options
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(60_000)
        watch(page := context.new_page())
        page.goto(lab.local.console_url + path)
        sign_in(page, account)
        # The first page reloads once, to tell its time zone.
        page.wait_for_selector("html[data-settled]")
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert not trouble


@pytest.fixture
def refund(lab):
    """Makes a refund that waits: its order, its run and the path of its approval."""

    def make(amount=1200):
        order = lab.new_order()
        run = lab.user("customer-1").ask(f"Refund {amount} yen on {order}")
        return order, run, f"/approvals/{run['approvals'][0]}"

    return make
