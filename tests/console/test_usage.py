"""Usage and the report of effects on a stack, where each role has only its own rights."""

import csv
from pathlib import Path
from types import SimpleNamespace

import pytest

from ringi.client import Client
from ringi_cli import target
from ringi_cli.tenants_usage import every_tenants_usage
from tests.console.browsing import PHONE
from tests.console.test_browser import violations
from tests.harness import eventually

# The tests may run across the end of a month.
PERIOD = {"since": "yesterday"}


@pytest.fixture(scope="module")
def operator(lab):
    token = lab.user("operator-1").headers["Authorization"].removeprefix("Bearer ")
    with Client(lab.local.api_url, token) as client:
        yield client


@pytest.fixture(scope="module")
def paid(lab, operator):
    """The order of a refund that has been approved, paid and counted."""

    def done():
        rows = operator.usage("tool", **PERIOD).items
        return sum(row.effects_done for row in rows if row.key == "refund_order")

    before, order = done(), lab.new_order()
    run = lab.user("customer-1").ask(f"Refund 1200 yen on {order}")
    lab.user("approver-1").approve_all(run)
    lab.user("customer-1").finish(run)
    eventually(lambda: done() > before)
    return order


def test_the_stream_counts_a_refund_and_the_report_verifies_it(operator, paid):
    def verified():
        # Another test of this stack tampers with a trail of its own.
        rows = [row for row in operator.effect_report(**PERIOD).items if paid in row.key]
        assert not [(row.key, row.problems) for row in rows if row.check == "failed"]
        return [row for row in rows if row.check == "verified"]

    [row] = eventually(verified)
    assert (row.arguments["amount"], [vote.user for vote in row.votes]) == (1200, ["approver-1"])
    usage = operator.usage("agent", **PERIOD)
    assert usage.complete and usage.total.total_tokens and usage.total.approved


def test_the_accounts_credentials_list_every_tenant(lab, operator, paid, monkeypatch):
    outsider = lab.user("customer-b")
    outsider.ask("Hello")
    monkeypatch.delenv("RINGI_API_URL", raising=False)
    monkeypatch.setattr(target, "local_record", lambda: SimpleNamespace(stack=lab.local))

    def listed():
        rows = {row["key"]: row for row in every_tenants_usage(None, None, PERIOD)["items"]}
        own = operator.usage(**PERIOD).total.model_dump() | {"key": "tenant-a"}
        return rows["tenant-a"] == own and rows.get("tenant-b", {}).get("runs")

    eventually(listed)


@pytest.mark.parametrize(
    "look", [{}, PHONE | {"color_scheme": "dark", "locale": "ja-JP"}], ids=["desktop", "phone"]
)
def test_the_page_is_accessible_and_its_report_downloads(lab, person, paid, look):
    page = person("operator-1", **look)
    for by in ("tool", "day"):
        page.goto(f"{lab.local.console_url}/usage?by={by}&since=yesterday")
        assert page.locator(".charts rect").first.bounding_box()["height"] > 1
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        assert not violations(page)
    with page.expect_download() as download:
        page.click("#report a")
    content = Path(download.value.path()).read_bytes()
    assert content.startswith(b"\xef\xbb\xbfkey,")
    rows = csv.DictReader(content.decode("utf-8-sig").splitlines())
    assert [row["arguments.amount"] for row in rows if paid in row["key"]] == ["1200"]
