"""The manual's transfer against a bank on loopback, through every crash point too."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import pytest

from ringi import Failed
from ringi.testing import call, crash_test
from tests.later.manual import AGENT, LOOKUP, TEST


class Handler(BaseHTTPRequestHandler):
    """It never deduplicates, so a transfer that is sent twice shows."""

    def do_POST(self):
        sent, transfers = (
            self.rfile.read(int(self.headers["Content-Length"])),
            self.server.transfers,
        )
        transfer = SimpleNamespace(**json.loads(sent), id=f"T-{len(transfers) + 1}", line="0412")
        transfer.key, transfer.status = self.headers["Idempotency-Key"], "queued"
        transfers.append(transfer)
        body = json.dumps({"id": transfer.id}).encode()
        self.send_response(202)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def bank(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("BANK_URL", f"http://127.0.0.1:{server.server_port}")
        server.transfers = []
        server.find = lambda idempotency_key: next(
            (each for each in server.transfers if each.key == idempotency_key), None
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def manual(bank, lookup=None):
    names = {"__name__": "treasury", "call": call, "bank": bank, "Failed": Failed, "find": lookup}
    exec(AGENT.replace('entity="invoice"', 'entity="invoice", lookup=find'), names)
    exec(TEST + LOOKUP, names)
    return SimpleNamespace(**names)


def with_its_lookup(bank):
    example = manual(bank, lambda args, call: example.find_transfer(args, call))
    return example


def crashed(sandbox, bank, example):
    invoices = (f"INV-{number}" for number in count())
    return crash_test(
        sandbox(example.agent),
        example.pay_invoice,
        prepare=lambda: {"invoice": next(invoices), "yen": 1},
        count=lambda given: sum(each.invoice == given["invoice"] for each in bank.transfers),
    )


def test_the_manuals_test_passes(sandbox, bank):
    manual(bank).test_a_transfer_is_done_once_the_bank_says_so(sandbox)


def test_the_manuals_lookup_settles_a_transfer(sandbox, bank):
    desk = sandbox(with_its_lookup(bank).agent)
    run = desk.approve(desk.ask("Pay.", [call("pay_invoice", invoice="INV-7", yen=9), "Sent."]))
    desk.advance(timedelta(days=1))
    bank.transfers[0].status = "paid"
    desk.advance(timedelta(hours=1))
    assert desk.refresh(run).calls[0].result["statement_line"] == "0412"


def test_with_the_manuals_lookup_every_crash_ends_in_one_transfer(sandbox, bank):
    report = crashed(sandbox, bank, with_its_lookup(bank))
    assert {trial.verdict for trial in report.trials} == {"once"}, report
    assert any("lost response to its POST" in trial.point for trial in report.trials)


def test_a_lookup_that_sees_only_finished_transfers_doubles_none(sandbox, bank):
    report = crashed(sandbox, bank, manual(bank, lambda args, call: None))
    assert {trial.verdict for trial in report.trials} == {"once", "in_doubt"}, report


def test_a_lookup_that_calls_a_queued_transfer_failed_is_caught(sandbox, bank):
    report = crashed(sandbox, bank, manual(bank, lambda args, call: Failed()))
    assert "no fault" in [trial.point for trial in report.unsafe], report
