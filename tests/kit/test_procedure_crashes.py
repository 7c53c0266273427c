"""`crash_test` on a procedure: each step and each undo, against a server on loopback."""

import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ringi import DefinitionError, Effect, Step, anyone, procedure, tool
from ringi.testing import crash_test
from tests.kit.writes import orders, unattended, unsafe


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            opened.seen.append(self.path)
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as opened:
        opened.seen = []
        threading.Thread(target=opened.serve_forever, args=[0.01], daemon=True).start()
        yield opened
        opened.shutdown()


def selling(server, *, retrying=(), lookups=None):
    """A procedure that reserves and then ships, and a count for each of its tools."""
    opener, counts = urllib.request.build_opener(urllib.request.ProxyHandler({})), {}

    def write(name, undo=None):
        def send(order: str) -> None:
            """Change the order."""
            url = f"http://127.0.0.1:{server.server_port}/{name}/{order}"
            try:
                opener.open(url, b"").close()
            except OSError:
                if name not in retrying:
                    raise
                opener.open(url, b"").close()

        def lookup(args, call):
            return f"/{name}/{args.order}" in server.seen or None

        send.__name__ = name
        lookup = (lookups or {}).get(name, lookup)
        effect = Effect(operation=name, entity="order", lookup=lookup, undo=undo)
        made = tool(effect=effect, check=anyone)(send)
        counts[made] = lambda arguments: server.seen.count(f"/{name}/{arguments['order']}")
        return made

    steps = [write("reserve", undo=write("release")), write("ship")]

    @procedure(uses=steps)
    def sell(order: str) -> list[Step]:
        """Sell an order."""
        return [Step(each, order=order) for each in steps]

    return sell, counts


def report_on(sandbox, sell, counts):
    return crash_test(sandbox(unattended(sell)), sell, prepare=orders(), count=counts)


def test_it_finds_a_step_and_an_undo_that_send_twice_and_passes_the_step_that_does_not(
    sandbox, server
):
    report = report_on(sandbox, *selling(server, retrying=["ship", "release"]))
    assert unsafe(report) == {
        f"{part}, {fault} its POST request": 2
        for part in ("step 2 (ship)", "undo of step 1 (release)")
        for fault in ("lost response to", "timeout after")
    }
    careful = [trial for trial in report.trials if trial.point.startswith("step 1 (reserve)")]
    assert len(careful) > 7 and {trial.verdict for trial in careful} == {"once"}


def test_it_finds_an_undo_that_is_lost_and_a_step_that_only_an_operator_can_settle(sandbox, server):
    lookups = {"release": lambda args, call: True, "ship": None}
    report = report_on(sandbox, *selling(server, lookups=lookups))
    lost = "undo of step 1 (release), crash after the claim, before the tool starts"
    assert unsafe(report) == {lost: 0}
    verdicts = {trial.point: trial.verdict for trial in report.trials}
    assert verdicts["step 2 (ship), lost response to its POST request"] == "in_doubt"


def test_it_names_what_it_cannot_count(sandbox, server):
    sell, counts = selling(server)
    with pytest.raises(DefinitionError, match="a function for each of its tools"):
        report_on(sandbox, sell, len)
    with pytest.raises(DefinitionError, match="a function for release too"):
        report_on(sandbox, sell, {each: counts[each] for each in sell.uses})
    with pytest.raises(AssertionError, match=r"step 1 \(reserve\) had no effect"):
        report_on(sandbox, sell, dict.fromkeys(counts, lambda arguments: 0))
