"""What 100 Cedar policies add to a warm decision, in this process.

Run it with `python -m benchmarks.cedar`. It exits with 1 if a target is missed.
"""

import statistics
import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from benchmarks.load import Row, report
from ringi import Agent, Caller, Effect, Policy, anyone, tool
from ringi.gate.policy import Circumstances, evaluate, ruling_of
from ringi.testing import Sandbox, call
from ringi.testing.memory_store import MemoryStore

POLICIES, DECISIONS, MOST_MS = 100, 1000, 2
ARGUMENTS: dict[str, Any] = {"invoice": "I-1", "yen": 500, "country": "JP"}
CALLER = Caller(tenant="tenant-a", user="customer-1", groups=("staff", "tokyo"))


@tool(effect=Effect(operation="pay", entity="invoice"), check=anyone)
def pay(invoice: str, yen: int, country: str) -> str:
    """Pay an invoice."""
    return "paid"


def policies() -> str:
    """Every one is for the tool that is called, and is evaluated to its last condition."""
    forbids = (
        f'@id("rule-{n}") forbid (principal, action == Ringi::Action::"pay", resource) when {{ '
        f'principal in Ringi::Group::"staff" && context.input.yen > {n} && '
        f'context.input.country == "country-{n}" }};'
        for n in range(1, POLICIES)
    )
    return "\n".join(["permit (principal, action, resource);", *forbids])


def agent_with(cedar: str | None) -> Agent:
    policy = Policy(unattended=["pay"], cedar=cedar)
    return Agent(name="payments", instructions="Pay.", tools=[pay], policy=policy)


def milliseconds(agent: Agent) -> list[float]:
    """CPU time, in order: a warm decision waits for nothing."""
    given, times = Circumstances(caller=CALLER, now=time.time()), []
    for _ in range(DECISIONS + 1):
        started = time.process_time()
        ruling = ruling_of(evaluate(agent.policy, pay, ARGUMENTS, given, 2), agent.policy, given)
        times.append(1000 * (time.process_time() - started))
        if ruling.decision != "allow":
            raise SystemExit(f"The call was not allowed: {ruling}")
    return sorted(times[1:])


def store_requests(agent: Agent) -> int:
    """For a whole run that pays once."""
    with (
        Sandbox(agent) as box,
        patch.object(MemoryStore, "read", autospec=True, side_effect=MemoryStore.read) as reads,
        patch.object(
            MemoryStore, "commit", autospec=True, side_effect=MemoryStore.commit
        ) as writes,
    ):
        run = box.ask("Pay I-1.", [call("pay", **ARGUMENTS), "Paid."], caller=CALLER)
        if run.calls[0].outcome != "created":
            raise SystemExit(f"The payment was not made: {run.calls[0]}")
        return reads.call_count + writes.call_count


def measure() -> Iterator[Row]:
    plain, started = agent_with(None), time.process_time()
    ruled = agent_with(policies())
    yield Row("ms to load Cedar and validate", round(1000 * (time.process_time() - started)))
    without, with_cedar = milliseconds(plain), milliseconds(ruled)
    yield Row("median ms of a decision with no Cedar", round(statistics.median(without), 2))
    for name, place in (("median", DECISIONS // 2), ("p99", DECISIONS * 99 // 100)):
        added = with_cedar[place] - without[place]
        yield Row(f"{name} ms added", round(added, 2), f"<= {MOST_MS}", added <= MOST_MS)
    requests = store_requests(plain)
    yield Row("store requests of a run with no Cedar", requests)
    more = store_requests(ruled) - requests
    yield Row("store requests added", more, "0", more == 0)


if __name__ == "__main__":
    report(list(measure()))
