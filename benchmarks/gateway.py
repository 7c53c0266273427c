"""What a read through `/mcp` takes and costs, beside the same tool on a bare SDK server.

Run `python -m benchmarks.gateway` on an idle machine. It exits with 1 if a target is missed.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks.billing import bill
from benchmarks.load import every
from benchmarks.peers import cost
from benchmarks.peers.contestants import DRAINED_SECONDS
from benchmarks.peers.report import Report
from ringi_cli.local import stack, synth
from ringi_cli.local.model import OfflineModel
from ringi_cli.local.stack import LocalStack

MOST_TIMES_AS_LONG = 1.5
MOST_USD_PER_1000 = 0.10
WARM_UPS, ROUNDS, READS_IN_A_ROUND = 5, 3, 20
APP = Path(__file__).with_name("gateway_lab") / "app.py"
REVISION = "2026-07-28"

Read = Callable[[], float]


def timed_read(client: httpx.Client, url: str) -> float:
    """Milliseconds, for a read that gave the right result."""
    meta = {"protocolVersion": REVISION, "clientCapabilities": {}}
    params = {
        "name": "get_order",
        "arguments": {"order_id": "ORD-100"},
        "_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()},
    }
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": REVISION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "get_order",
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    started = time.perf_counter()
    response = client.post(url, json=message, headers=headers)
    elapsed = time.perf_counter() - started
    if "shipped" not in response.text:
        raise NoResult(response.text)
    return elapsed * 1000


class NoResult(Exception):
    """The answer did not hold the order."""


def warm_up(read: Read) -> None:
    """A cold read may be answered "under way", which is no sample."""
    for _ in range(WARM_UPS):
        try:
            read()
        except NoResult:
            time.sleep(DRAINED_SECONDS)
    time.sleep(DRAINED_SECONDS)


def compare(bare: Read, ringi: Read, report: Report) -> None:
    """Ringi's reads compete with its own sealer for the CPU, and the bare ones with nothing."""
    samples: dict[str, list[float]] = {"Bare SDK server": [], "Ringi": []}
    for _ in range(ROUNDS):
        for read, taken in zip((bare, ringi), samples.values(), strict=True):
            taken += [read() for _ in range(READS_IN_A_ROUND)]
        time.sleep(DRAINED_SECONDS)
    report.table("A read with a 120 ms tool, median and range", {"Milliseconds": samples})
    ratio = median(samples["Ringi"]) / median(samples["Bare SDK server"])
    report.target("Times as long as the bare server", ratio, MOST_TIMES_AS_LONG)


def price(local: LocalStack, ringi: Read, report: Report) -> None:
    """One read alone, so it pays for a whole seal. Its requests pass through a proxy."""
    executions: list[int] = []

    def read() -> None:
        executions.append(_executions(local))
        ringi()

    used, requests = bill(local, partial(warm_up, ringi), read)
    report.target("Executions started", _executions(local) - executions[0], 0)
    cost.report_cost(report, used, "AWS's list price of that read", MOST_USD_PER_1000)
    counts = Counter(f"{each.service} {each.operation}" for each in requests)
    report.table("Its AWS requests", {name: {"Count": [n]} for name, n in sorted(counts.items())})


def _executions(local: LocalStack) -> int:
    machines = every(local, "stepfunctions", "list_state_machines", "stateMachines")
    [machine] = [each["stateMachineArn"] for each in machines if each["name"].endswith("-orders")]
    listed = every(local, "stepfunctions", "list_executions", "executions", stateMachineArn=machine)
    return len(listed)


def main() -> None:
    report, app = Report(), [sys.executable, str(APP)]
    with (
        OfflineModel() as model,
        stack.running(
            app=app, context={synth.VALIDATION_FLAG: "false"}, converse_url=model.url
        ) as local,
        httpx.Client(base_url=local.api_url, timeout=60, trust_env=False) as client,
    ):
        person = {"Authorization": f"Bearer {local.token('customer-1')}"}
        issued = client.post("/v1/agent-tokens", json={"toolbox": "orders"}, headers=person)
        client.headers["Authorization"] = f"Bearer {issued.raise_for_status().json()['token']}"
        bare, ringi = (partial(timed_read, client, path) for path in ("/bare", "/mcp/orders"))
        warm_up(bare)
        warm_up(ringi)
        compare(bare, ringi, report)
        price(local, ringi, report)
    sys.exit(1 if report.missed else 0)


if __name__ == "__main__":
    main()
