"""The crash test breaks the requests of each HTTP library, as a real network would."""

import asyncio
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import httpx2
import pytest
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ringi import Effect, Unavailable, anyone, mcp_tool, tool
from ringi.testing import crash_test
from ringi_cli.commands.projects import pin
from tests.kit.mcp_server import Tracker
from tests.kit.writes import orders, unattended, unsafe

LOST, TIMEOUT = "lost response to its POST request", "timeout after its POST request"
RESET, CRASH = "connection reset after its POST request", "crash after its POST request"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path)
        if self.path == "/never":
            self.server.closing.wait()
        if self.path not in ("/never", "/drop"):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def bank(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def report_on(sandbox, bank):
    """`body` is the tool's code. It is given the address at which its order is paid."""

    def paid(arguments):
        return bank.seen.count(f"/pay/{arguments['order']}")

    def report(body, count=paid, lookup=None):
        @tool(effect=Effect(operation="pay", entity="order", lookup=lookup), check=anyone)
        def pay(order: str) -> str:
            """Pay."""
            body(f"{bank.url}/pay/{order}")
            return "paid"

        return crash_test(sandbox(unattended(pay)), pay, prepare=orders(), count=count)

    return report


def with_httpx(library):
    def post(url, timeout=30):
        library.post(url, timeout=timeout, verify=False)

    async def post_async(url, timeout=30):
        async with library.AsyncClient(timeout=timeout, verify=False) as client:
            await client.post(url)

    return post, lambda *given: asyncio.run(post_async(*given))


async def with_aiohttp(url, timeout=30):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=timeout)) as session:
        await session.post(url)


POSTS = {
    "requests": lambda url, timeout=30: requests.post(url, timeout=timeout),
    "urllib": lambda url, timeout=30: urllib.request.urlopen(url, b"", timeout).close(),
    "httpx": with_httpx(httpx)[0],
    "httpx async": with_httpx(httpx)[1],
    "httpx2": with_httpx(httpx2)[0],
    "httpx2 async": with_httpx(httpx2)[1],
    "aiohttp": lambda *given: asyncio.run(with_aiohttp(*given)),
}
each_library = pytest.mark.parametrize("library", POSTS)


def twice_if_need_be(post, errors):
    def body(url):
        try:
            post(url)
        except Exception as error:
            errors.append(type(error))
            post(url)

    return body


@each_library
def test_a_retry_loop_doubles_on_the_errors_that_a_real_network_gives(report_on, bank, library):
    post, errors = POSTS[library], []
    points = [LOST, TIMEOUT] if library in ("requests", "urllib") else [LOST, RESET, TIMEOUT]
    assert unsafe(report_on(twice_if_need_be(post, errors))) == dict.fromkeys(points, 2)
    with pytest.raises(Exception) as dropped:
        post(f"{bank.url}/drop")
    with pytest.raises(Exception) as late:
        post(f"{bank.url}/never", 0.2)
    assert (errors[0], errors[-1]) == (dropped.type, late.type)


@each_library
def test_one_attempt_is_safe_and_a_dead_tool_sends_no_clean_up(report_on, bank, library):
    def body(url):
        try:
            POSTS[library](url)
        except Exception:
            raise Unavailable("bank_down", "Nothing was paid.") from None
        except BaseException:
            for post in POSTS.values():
                with suppress(BaseException):
                    post(f"{bank.url}/undo")

    report = report_on(body)
    verdicts = {trial.point: trial.verdict for trial in report.trials}
    assert [verdicts[point] for point in (LOST, TIMEOUT, CRASH)] == ["in_doubt"] * 3
    assert (report.unsafe, bank.seen.count("/undo")) == ([], 0)


def test_the_fault_lies_below_the_librarys_own_retries(report_on):
    with requests.Session() as session:
        session.mount("http://", HTTPAdapter(max_retries=Retry(2, allowed_methods=None)))
        assert unsafe(report_on(session.post)) == {LOST: 2, TIMEOUT: 2}


def test_it_reaches_a_request_on_another_thread(report_on):
    with ThreadPoolExecutor(1) as pool:
        body = twice_if_need_be(requests.post, [])
        assert unsafe(report_on(lambda url: pool.submit(body, url).result())) == {
            LOST: 2,
            TIMEOUT: 2,
        }


def test_a_payment_is_tested_when_it_takes_the_place_of_a_request_that_was(report_on, bank):
    """The token is the first POST until each fault has struck it. Then the payment is the first."""
    failures = []

    def body(url):
        try:
            if len(failures) < len([LOST, TIMEOUT, CRASH]):
                requests.post(f"{bank.url}/token")
        except BaseException as error:
            failures.append(error)
            raise
        twice_if_need_be(requests.post, [])(url)

    assert unsafe(report_on(body)) == {LOST: 2, TIMEOUT: 2}


def test_the_requests_of_count_are_not_taken_for_the_tools(report_on, bank):
    def count(arguments):
        asyncio.run(with_aiohttp(f"{bank.url}/search"))
        return bank.seen.count(f"/pay/{arguments['order']}")

    report = report_on(lambda url: requests.get(url), count)
    assert [trial.point for trial in report.trials if "request" in trial.point] == [
        point.replace("POST", "GET") for point in (LOST, TIMEOUT, CRASH)
    ]


def test_an_error_of_count_is_not_taken_for_the_tools(report_on, bank):
    def count(arguments):
        if threading.current_thread() is not threading.main_thread():
            raise LookupError("wrong thread")
        return len(bank.seen)

    with pytest.raises(LookupError, match="while the write runs, on another thread"):
        report_on(requests.post, count)


def test_it_fails_a_write_that_makes_no_request(report_on):
    paid = []
    with pytest.raises(AssertionError, match=r"saw no request from pay.*Proxy.*mock"):
        report_on(paid.append, lambda _: len(paid))


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_it_fails_a_write_whose_effect_passes_between_its_requests(
    report_on, bank, monkeypatch, method
):
    monkeypatch.setattr("ringi.testing.trials.LANDING_SECONDS", 0.05)
    paid = []

    def body(url):
        requests.request(method, f"{bank.url}/token")
        paid.append(url)
        requests.request(method, f"{bank.url}/log")

    with pytest.raises(AssertionError, match=rf"\({method}\), but none of them made the effect"):
        report_on(body, lambda _: len(paid))


def test_it_waits_for_a_server_that_answers_before_it_acts(report_on, bank):
    looks = []

    def count(arguments):
        """The effect shows only at the third look after its request."""
        if paid := bank.seen.count(f"/pay/{arguments['order']}"):
            looks.append(arguments["order"])
        return paid if looks.count(arguments["order"]) > 2 else 0

    assert unsafe(report_on(twice_if_need_be(requests.post, []), count)) == {LOST: 2, TIMEOUT: 2}


def test_it_gives_up_on_a_write_with_too_many_points(report_on, monkeypatch):
    monkeypatch.setattr("ringi.testing.trials.MAX_TRIALS", 2)
    with pytest.raises(AssertionError, match="untried points after 2 trials"):
        report_on(requests.post)


def test_it_tests_a_tool_of_an_mcp_server(sandbox, tmp_path):
    with Tracker() as tracker:
        pin(tracker.url, ["open_issue"], pins := tmp_path / "pins.json")
        effect = Effect(operation="issue", entity=lambda args: args.title)
        write = mcp_tool("open_issue", url=tracker.url, pins=pins, effect=effect, check=anyone)
        titles = orders()
        report = crash_test(
            sandbox(unattended(write)),
            write,
            prepare=lambda: {"title": titles()["order"]},
            count=lambda arguments: tracker.opened.count(arguments["title"]),
        )
    lost = [trial for trial in report.trials if trial.point.startswith(LOST) and trial.effects]
    # The first request is the handshake. Its loss proves that nothing ran, so the write is retried.
    assert [trial.verdict for trial in lost] == ["once", "in_doubt"]
