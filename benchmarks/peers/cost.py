"""What AWS would charge for the counted question, at us-east-1's list prices with no free tier."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.peers.report import Report
from benchmarks.peers.units import Writes, read_units
from benchmarks.round_trips_lab.tap import Request

MOST_USD_PER_1000 = 0.32
USD_PER_MILLION = {
    "State transitions, with start and end": 25,
    "Lambda GB-seconds": 13.3334,
    "Lambda invocations": 0.20,
    "DynamoDB write units": 0.625,
    "DynamoDB read units": 0.125,
    "S3 requests, each priced as a PUT": 5,
    "KMS signatures": 15,
    "KB of logs": 0.50 * 1e6 / 2**20,
    "API Gateway requests": 3.50,
    "EventBridge events": 1,
    "X-Ray traces": 5,
}
# Assumed, since the emulator does not log as Step Functions does: five events of 400 bytes.
LOG_KB_PER_TRANSITION = 2
LOG_LINE_OVERHEAD_BYTES = 26


class Exchange(NamedTuple):
    request: Request
    response: bytes


def quantities(
    earlier: Sequence[Exchange], counted: Sequence[Exchange], transitions: int, lines: Sequence[str]
) -> dict[str, float]:
    """`lines` are what the functions logged, with Lambda's report of each invocation."""
    writes = Writes()
    for request, _ in earlier:
        writes.units(request.operation, request.body)
    billed = re.findall(r"Billed Duration: ([\d.]+) ms\tMemory Size: (\d+) MB", "\n".join(lines))
    logged = sum(len(line.encode()) + LOG_LINE_OVERHEAD_BYTES for line in lines) / 1024
    requests = [each.request for each in counted]
    amounts = (
        transitions + 2,
        sum(float(ms) / 1000 * int(mb) / 1024 for ms, mb in billed),
        len(billed),
        sum(writes.units(request.operation, request.body) for request in requests),
        sum(read_units(request.operation, request.body, body) for request, body in counted),
        sum(request.service == "s3" for request in requests),
        sum(request.operation == "Sign" for request in requests),
        logged + transitions * LOG_KB_PER_TRANSITION,
        1,
        sum(request.operation == "PutEvents" for request in requests),
        1,
    )
    return dict(zip(USD_PER_MILLION, amounts, strict=True))


def report_cost(
    report: Report,
    used: dict[str, float],
    title: str = "AWS's list price of that question, model aside",
    most_usd: float = MOST_USD_PER_1000,
) -> None:
    if missing := [name for name, amount in used.items() if not amount]:
        raise SystemExit(f"Nothing was counted for: {', '.join(missing)}")
    usd = {name: amount * USD_PER_MILLION[name] / 1000 for name, amount in used.items()}
    rows = {name: {"Count": [used[name]], "Cents per 1,000": [100 * usd[name]]} for name in used}
    report.table(title, rows)
    report.target("Dollars per 1,000", sum(usd.values()), most_usd)
