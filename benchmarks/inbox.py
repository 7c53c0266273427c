"""The inbox with 100 pending approvals in one tenant and with 10,000, and a batch of decisions.

Run it with `python -m benchmarks.inbox`. It exits with 1 if a target is missed.
"""

import statistics
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator

import httpx

from benchmarks.console import signed_in
from benchmarks.load import NO_SRE, Row, report
from benchmarks.scale import Shop
from ringi.core.settings import WIRING_VARIABLE, Options, Wiring
from ringi.core.storage.items import Items
from ringi.core.storage.records import Table
from ringi.gate.approvals.record import Approval, approval_key
from ringi.gate.inbox.entries import entries_of
from ringi.wire.inbox import MAX_DECISIONS
from ringi_cli.local import stack
from ringi_cli.local.stack import LocalStack

FEW, MANY, SAMPLES = 100, 10_000, 25
MOST_TIMES_SLOWER = 2
GATEWAY_SECONDS = 29


def store_copies(local: LocalStack, approval_id: str, count: int) -> None:
    """Copies of a real approval with their entries, for other orders. They expire after it."""
    function = local.client("lambda").get_function_configuration(FunctionName="ringi-dev-api")
    wiring = Wiring.model_validate_json(function["Environment"]["Variables"][WIRING_VARIABLE])
    dynamodb, table = local.client("dynamodb"), wiring.tables[Table.APPROVALS]
    key = {"pk": {"S": approval_key("tenant-a", approval_id).partition}, "sk": {"S": "-"}}
    items = Items(wiring.bucket, Options(), time.time)
    model = items.decode(Approval, dynamodb.get_item(TableName=table, Key=key)["Item"])
    puts = []
    for number in range(count):
        copy = model.but(
            call=model.call.but(run_id=uuid.uuid4().hex),
            requester=model.requester.but(user=f"customer-{number % 500}"),
            entity=f"ORD-{20_000 + number}",
            expires_at=model.expires_at + 3600 + number,
        )
        records = (copy, *entries_of(copy))
        puts += [{"PutRequest": {"Item": items.encode(each, "benchmark")}} for each in records]
    for first in range(0, len(puts), 25):
        dynamodb.batch_write_item(RequestItems={table: puts[first : first + 25]})


def median_ms(request: Callable[[], httpx.Response]) -> float:
    times = []
    for _ in range(SAMPLES + 2):
        started = time.perf_counter()
        request().raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times[2:])


def timings(shop: Shop, order: str) -> dict[str, float]:
    api, console = shop.approver.http, signed_in(shop.local, "approver-1")
    assert len(shop.approver.send(f"approvals?q={order}")["items"]) == 1
    return {
        "API, first page": median_ms(lambda: api.get("/v1/approvals")),
        "API, search for one entity": median_ms(lambda: api.get(f"/v1/approvals?q={order}")),
        "Console, first page": median_ms(lambda: console.get("/")),
        "Console, search for one entity": median_ms(lambda: console.get(f"/?q={order}")),
    }


def one_batch(shop: Shop, runs: int) -> Iterator[Row]:
    """The real approvals expire first, so they are the first page."""
    listed = shop.approver.send(f"approvals?limit={MAX_DECISIONS}")["items"]
    decisions = [{"id": a["id"], "digest": a["digest"], "decision": "approve"} for a in listed]
    started = time.perf_counter()
    answer = shop.approver.http.post("/v1/decisions", json={"decisions": decisions})
    seconds = time.perf_counter() - started
    ends = Counter(each["status"] or each["code"] for each in answer.json()["items"])
    yield Row("Approved by one request", dict(ends), str(runs), ends["approved"] == runs)
    yield Row("Its seconds", f"{seconds:.1f}", f"< {GATEWAY_SECONDS}", seconds < GATEWAY_SECONDS)


def measure(local: LocalStack) -> Iterator[Row]:
    shop = Shop(local)
    runs = [run for _ in range(FEW // 10) for run in shop.waiting_refunds(10)]
    order = runs[-1]["calls"][0]["arguments"]["order_id"]
    few = timings(shop, order)
    store_copies(local, runs[-1]["approvals"][0], MANY - FEW)
    for name, many in timings(shop, order).items():
        ratio = many / few[name]
        yield Row(
            f"{name}: ms with {FEW}, {MANY:,}",
            f"{few[name]:.0f}, {many:.0f} ({ratio:.2f} times)",
            f"{MOST_TIMES_SLOWER} times",
            ratio <= MOST_TIMES_SLOWER,
        )
    yield from one_batch(shop, len(runs))


if __name__ == "__main__":
    with stack.running(context=NO_SRE) as running:
        rows = list(measure(running))
    report(rows)
