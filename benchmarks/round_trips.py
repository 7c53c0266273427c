"""What a question with one read asks of DynamoDB, S3 and Step Functions, counted from outside.

Run `python -m benchmarks.round_trips`. It exits with 1 if a count is over its budget.
"""

import argparse
import json
import re
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from benchmarks.load import MOST_TRANSITIONS, states_entered
from benchmarks.peers.stored import item_bytes
from benchmarks.peers.units import Writes
from benchmarks.round_trips_lab.tap import Request, Tap
from ringi_cli.local import stack
from ringi_cli.local.model import OfflineModel, call, say

# Without the API's reads for a caller who waits, which depend on how long the model takes.
MOST_REQUESTS = 20
# The rate of a tool takes one read.
MOST_ADDED_BY_LIMITS = 1
PATIENCE_SECONDS = 120
APP = Path(__file__).with_name("round_trips_lab") / "app.py"
PARTS = ("Start", "First model step", "Read", "Last model step", "Sealer", "Notifier")
# A function is known by a request that only it makes: the operation, and a part of its body.
_MARKS = {
    ("StartExecution", ""): "Start",
    ("TransactWriteItems", "StorageCalls"): "model step",
    ("TransactWriteItems", "StorageReports"): "Read",
    ("Sign", ""): "Sealer",
    ("PutEvents", ""): "Notifier",
}

# In this order, since the failure leaves the breaker a streak that the next success must end.
CASES = (
    ("no limits", "plain", False),
    ("caps, rates and breaker", "limited", False),
    ("the same, the tool fails", "limited", True),
    ("the same, the tool recovers", "limited", False),
)


@dataclass(frozen=True)
class Cost:
    """Every request counts, as if none overlapped."""

    requests: dict[str, list[Request]]
    transitions: int

    @property
    def total(self) -> int:
        return sum(map(len, self.requests.values()))


def measure(local: stack.LocalStack, tap: Tap, agent: str, prompt: str) -> Cost:
    """Nothing else may be running on the stack."""
    before = len(tap.requests)
    started = httpx.post(
        f"{local.api_url}/v1/runs",
        json={"agent": agent, "prompt": prompt},
        headers={"Authorization": f"Bearer {local.token('customer-1')}"},
        timeout=PATIENCE_SECONDS,
        trust_env=False,
    )
    run = started.raise_for_status().json()
    describe = partial(
        local.client("stepfunctions").describe_execution, executionArn=local.execution_of(run)
    )
    _await("the execution's end", lambda: describe()["status"] != "RUNNING")
    if (status := describe()["status"]) != "SUCCEEDED":
        raise RuntimeError(f"The execution is {status}")

    def was_written(*marks: str) -> bool:
        writes = (r for r in tap.requests[before:] if r.operation != "BatchGetItem")
        return any(all(mark in request.body for mark in marks) for request in writes)

    _await("the last seal", partial(was_written, '"signature"', run["id"], "run/run.ended"))
    _await("the run's usage", partial(was_written, f"usage#tally#{run['id']}"))
    return Cost(_by_part(tap.requests[before:]), states_entered(local, local.execution_of(run)))


def _await(what: str, has_come: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not has_come():
        if time.monotonic() > deadline:
            raise RuntimeError(f"Gave up waiting for {what}")
        time.sleep(0.05)


def _by_part(requests: list[Request]) -> dict[str, list[Request]]:
    functions = {
        request.signer: function
        for request in requests
        for (operation, text), function in _MARKS.items()
        if request.operation == operation and text in request.body
    }
    parts: dict[str, list[Request]] = {part: [] for part in PARTS}
    is_started = False
    for request in requests:
        function = functions.get(request.signer, "")
        # What the API reads after the start is for its answer.
        is_started |= request.operation == "StartExecution"
        if not _counts(request) or (function == "Start" and is_started):
            continue
        if function == "model step":
            parts["Last model step" if parts["Read"] else "First model step"].append(request)
        elif function:
            parts[function].append(request)
    if missing := [part for part, made in parts.items() if not made]:
        raise RuntimeError(f"Nothing was counted for: {', '.join(missing)}")
    return parts


def _counts(request: Request) -> bool:
    """Any request to DynamoDB or S3, but for a write to the events table, as streamed text is."""
    streamed = request.operation == "PutItem" and "StorageEvents" in request.body
    return request.service in ("dynamodb", "s3") and not streamed


def _listing(cost: Cost, writes: Writes) -> Iterator[str]:
    for part, requests in cost.requests.items():
        for request in requests:
            units = writes.units(request.operation, request.body)
            yield f"{part}: {request.operation or f'S3 {request.method}'}, {units} write units"
            if units:
                body = json.loads(request.body)
                for action in body.get("TransactItems", [{"Put": body}]):
                    if put := action.get("Put"):
                        table = re.findall(r"Storage([A-Z][a-z]+)", put["TableName"])
                        yield f"    {table[0]}: {item_bytes(put['Item'])} bytes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="list the requests of the first case")
    given, costs = parser.parse_args(), {}
    with (
        Tap() as tap,
        OfflineModel() as model,
        stack.running(
            app=[sys.executable, str(APP)],
            converse_url=model.url,
            function_endpoint_url=tap.url,
        ) as local,
    ):
        tap.emulator_url = local.aws_endpoint_url
        # The first case runs twice, since cold functions can spread a run over two seals.
        for name, agent, down in (CASES[0], *CASES):
            prompt = uuid.uuid4().hex
            model.script(prompt, call("ping", down=down), say("Done."))
            costs[name] = measure(local, tap, agent, prompt)

    print("| Case |", " | ".join(PARTS), "| All | States entered |")
    print("| --- " * (len(PARTS) + 3) + "|")
    for name, cost in costs.items():
        counts = (*map(len, cost.requests.values()), cost.total, cost.transitions)
        print("|", " | ".join(map(str, (name, *counts))), "|")
    plain, *limited = costs.values()
    if given.list:
        print(*_listing(plain, Writes()), sep="\n")
    if plain.total > MOST_REQUESTS:
        sys.exit(f"Over {MOST_REQUESTS} requests. On a busy machine, a run can take a second seal.")
    if any(cost.total > MOST_REQUESTS + MOST_ADDED_BY_LIMITS for cost in limited):
        sys.exit(f"Over {MOST_REQUESTS + MOST_ADDED_BY_LIMITS} requests with limits.")
    if any(cost.transitions > MOST_TRANSITIONS for cost in costs.values()):
        sys.exit(f"Over {MOST_TRANSITIONS} states entered.")


if __name__ == "__main__":
    main()
