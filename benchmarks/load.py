"""State transitions, many refunds at once, and memory, on the local stack.

Run it with `python -m benchmarks.load`. It exits with 1 if a target is missed.
"""

import argparse
import re
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import httpx
from rich.console import Console
from rich.table import Table

from ringi_cli.local import stack
from ringi_cli.local.emulator.launch import NO_FORK
from ringi_cli.local.emulator.strain import strained
from ringi_cli.local.stack import LocalStack

MOST_TRANSITIONS = 6
MEMORY_LIMIT_MB = 200
PATIENCE_SECONDS = 900
POLL_SECONDS = 2
MOST_SENDS = 5
STRAIN = {"hold_seconds": 0.01, "index_lag_seconds": 5}
NO_SRE = {"sre": "false"}

Run = dict[str, Any]


class Row(NamedTuple):
    measure: str
    found: object
    target: str = ""
    met: bool = True


class Person:
    def __init__(self, local: LocalStack, account: str) -> None:
        self.http = httpx.Client(
            base_url=local.api_url,
            headers={"Authorization": f"Bearer {local.token(account)}"},
            timeout=PATIENCE_SECONDS,
            limits=httpx.Limits(max_connections=None),
            trust_env=False,
        )
        self.resent: list[str] = []

    def send(self, path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        """A 503 asks for the same request again."""
        method, key = "POST" if body else "GET", {"Idempotency-Key": uuid.uuid4().hex}
        for _ in range(MOST_SENDS):
            response = self.http.request(method, f"/v1/{path}", json=body, headers=key)
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            self.resent.append(path)
            time.sleep(POLL_SECONDS)
        return dict(response.raise_for_status().json())

    def ask(self, prompt: str) -> Run:
        return self.wait(self.send("runs", {"agent": "support", "prompt": prompt}), "running")

    def wait(self, run: Run, *while_in: str) -> Run:
        """Short polls, since here each long poll would hold a process of its own."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while run["status"] in while_in and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            run = self.send(f"runs/{run['id']}")
        return run

    def approve(self, approval: str) -> None:
        digest = self.send(f"approvals/{approval}")["digest"]
        self.send(f"approvals/{approval}/decision", {"decision": "approve", "digest": digest})


def every(local: LocalStack, service: str, operation: str, path: str, **request: Any) -> list[Any]:
    return list(local.client(service).get_paginator(operation).paginate(**request).search(path))


def log_lines(local: LocalStack) -> dict[str, list[str]]:
    """What each Python function has logged."""
    return {
        function["FunctionName"]: every(
            local,
            "logs",
            "filter_log_events",
            "events[].message",
            logGroupName=function["LoggingConfig"]["LogGroup"],
        )
        for function in every(local, "lambda", "list_functions", "Functions")
        if function["Runtime"].startswith("python")
    }


def peaks_mb(local: LocalStack) -> dict[str, list[int]]:
    """Each function's peak memory after each invocation."""
    return {
        function: list(map(int, re.findall(r"Max Memory Used: (\d+) MB", "\n".join(lines))))
        for function, lines in log_lines(local).items()
    }


def states_entered(local: LocalStack, execution: str) -> int:
    kinds = every(
        local, "stepfunctions", "get_execution_history", "events[].type", executionArn=execution
    )
    if "MapStateEntered" in kinds:
        sys.exit("The execution entered a Map, and the emulator does not log the states in one.")
    return sum(kind.endswith("StateEntered") for kind in kinds)


def one_question(local: LocalStack, customer: Person) -> Iterator[Row]:
    run = customer.ask("注文 ORD-100 はいつ届きますか？")
    if [call["outcome"] for call in run["calls"]] != ["ok"] or run["status"] != "succeeded":
        sys.exit(f"The question did not take exactly one tool call: {run}")
    arn = local.execution_of(run)
    states = local.client("stepfunctions")
    while states.describe_execution(executionArn=arn)["status"] == "RUNNING":
        time.sleep(POLL_SECONDS)
    total = states_entered(local, arn)
    met = total <= MOST_TRANSITIONS
    yield Row("State transitions of a one-tool question", total, f"≤ {MOST_TRANSITIONS}", met)


def refunds_at_once(local: LocalStack, customer: Person, flows: int) -> Iterator[Row]:
    approver, orders = Person(local, "approver-1"), [f"ORD-{1000 + n}" for n in range(flows)]
    for order in orders:
        text = {"tenant": "tenant-a", "order_id": order, "owner": "customer-1", "status": "shipped"}
        item = {name: {"S": value} for name, value in text.items()} | {"total": {"N": "5000"}}
        local.client("dynamodb").put_item(TableName=local.outputs["OrdersTable"], Item=item)

    def refund(order: str) -> bool:
        try:
            run = customer.ask(f"注文 {order} を 1200 円返金してください")
            for approval in run["approvals"]:
                approver.approve(approval)
            run = customer.wait(run, "running", "waiting")
        except httpx.HTTPStatusError as error:
            print(f"{order}: {error.response.text}", file=sys.stderr)
            return False
        ending = [run["status"], *(call["outcome"] for call in run["calls"])]
        if not (done := ending == ["succeeded", "created"]):
            print(f"{order}: {ending}, reason {run['reason']}", file=sys.stderr)
        return done

    started = time.monotonic()
    with ThreadPoolExecutor(flows) as pool:
        finished = sum(pool.map(refund, orders))
    seconds = time.monotonic() - started
    table = local.outputs["PaymentsTable"]
    paid = every(local, "dynamodb", "scan", "Items[].order_key.S", TableName=table)
    once_each = sorted(paid) == sorted(f"tenant-a#{order}" for order in orders)
    yield Row(f"Refund flows that finished, of {flows}", finished, str(flows), finished == flows)
    yield Row("Payments", len(paid), f"{flows}, one an order", once_each)
    yield Row("Requests that got a 503", len(customer.resent + approver.resent))
    yield Row("Seconds until the last flow finished", round(seconds, 1))


def memory(local: LocalStack, customer: Person) -> Iterator[Row]:
    # So that the functions that no flow needs have run too.
    customer.http.get(f"{local.console_url}/")
    customer.ask("返品のポリシーを教えてください")
    local.client("lambda").invoke(FunctionName="ringi-dev-reconciler", Payload=b"{}")
    for name, peaks in sorted(peaks_mb(local).items()):
        peak = max(peaks, default=0)
        met = 0 < peak < MEMORY_LIMIT_MB
        yield Row(f"Peak MB of {name}", peak or "not run", f"< {MEMORY_LIMIT_MB}", met)


def report(rows: list[Row]) -> None:
    table = Table("Measure", "Found", "Target", "", title="On an emulator, with the offline model")
    for row in rows:
        table.add_row(row.measure, str(row.found), row.target, "" if row.met else "MISSED")
    Console().print(table)
    sys.exit(0 if all(row.met for row in rows) else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=int, default=50, help="refund flows to run at once")
    parser.add_argument(
        "--strained",
        action="store_true",
        help="hold each transaction's items for 10 ms, and let indexes lag by 5 s",
    )
    given = parser.parse_args()
    flows = given.flows
    if not 1 <= flows <= 500:
        parser.error("--flows takes 1 to 500")
    # A forked worker's peak would leave out the pages of libraries that it has not touched.
    with (
        stack.running(function_environment={NO_FORK: "1"}, context=NO_SRE) as local,
        strained(local.aws_endpoint_url, **(STRAIN if given.strained else {})),
    ):
        customer = Person(local, "customer-1")
        rows = [
            *one_question(local, customer),
            *refunds_at_once(local, customer, flows),
            *memory(local, customer),
        ]
    report(rows)


if __name__ == "__main__":
    main()
