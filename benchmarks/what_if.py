"""What-if over 10,000 stored calls, with 100 rules in force and 100 proposed.

Run it with `python -m benchmarks.what_if`. It exits with 1 if that would take a minute.

The calls are copies of real ones, each in a run of its own, in the sandbox's store. That store has
no network, so a stated delay is added for each request that DynamoDB would get.
"""

import bisect
import math
import sys
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any
from unittest import mock

from ringi import Agent, Effect, Policy, anyone, tool
from ringi.core.storage.dynamodb import BATCH_KEYS
from ringi.core.storage.records import Key, Listing, Record, position
from ringi.core.storage.store import Found
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.testing import Sandbox, call
from ringi.testing.memory_store import MemoryStore

CALLS, RULES, MOST_SECONDS = 10_000, 100, 60
# An assumption for a batch of 100 small items. It was not measured on AWS.
SECONDS_FOR_A_REQUEST = 0.025


@tool(effect=Effect(operation="pay", entity="invoice"), check=anyone)
def pay(invoice: str, yen: int) -> str:
    """Pay an invoice."""
    return "paid"


def rules(limit: int) -> str:
    scope = 'forbid (principal, action == Ringi::Action::"pay", resource)'
    each = (f"{scope} when {{ context.input.yen > {limit + n} }};" for n in range(RULES - 1))
    return "\n".join(["permit (principal, action, resource);", *each])


def store_calls(box: Sandbox) -> list[tuple[str, Key[AgentRun]]]:
    """One in a hundred is large. Returns the listing of their runs, in order."""
    store, commits, listing = box._store, list[list[Record]](), []
    for yen in (100, 90_000):
        with mock.patch.object(MemoryStore, "commit", wraps=store.commit) as commit:
            run = box.ask("Pay.", [call("pay", invoice=f"INV-{yen}", yen=yen), "Paid."])
        made = (change for each in commit.call_args_list for change in each.args[0])
        latest = {each.key(): each for each in made if isinstance(each, Record)}
        stored = store.get(agent_run_key(run.caller.tenant, run.id))
        assert stored
        own = (
            r
            for key, r in latest.items()
            if run.id in key.partition or key.partition == stored.session
        )
        commits.append([stored, *(each for each in own if each.key() != stored.key())])
    for number in range(CALLS):
        model, *others = commits[number % 100 == 0]
        assert isinstance(model, AgentRun)
        run_id = uuid.uuid4().hex
        copies = [
            type(each).model_validate_json(
                each.model_dump_json().replace(model.id, run_id).replace(model.session_id, run_id)
            )
            for each in (model, *others)
        ]
        store.commit(copies)
        listing.append((position(model.created_at, run_id), agent_run_key(model.tenant, run_id)))
    return sorted(listing, key=lambda row: row[0])


def main() -> int:
    policy = Policy(unattended=["pay"])
    with Sandbox(Agent(name="payments", instructions="Pay.", tools=[pay], policy=policy)) as box:
        listing, read, requests = store_calls(box), box._store.read, 0
        box.approve(box.publish_policy(rules(1_000_000)))
        places = [place for place, _ in listing]

        def counted(keys: Iterable[Key[Record]]) -> Found:
            nonlocal requests
            wanted = set(keys)
            requests += math.ceil(len(wanted) / BATCH_KEYS)
            return read(wanted)

        def listed(
            _: Any, listings: Sequence[Listing], *, after: str, limit: int, back: bool
        ) -> list[tuple[str, Key[AgentRun]]]:
            """An index. The sandbox's store would scan its whole table for each page."""
            nonlocal requests
            requests += sum(each.shards for each in listings)
            end = bisect.bisect_left(places, after) if after else len(places)
            return listing[max(0, end - limit) : end][::-1]

        with (
            mock.patch.object(MemoryStore, "read", side_effect=counted),
            mock.patch.object(MemoryStore, "listed", side_effect=listed),
        ):
            started = time.process_time()
            result = box.what_if(rules(50_000))
            seconds = time.process_time() - started
    assert (result.replayed, len(result.changes)) == (CALLS, CALLS // 100), result.replayed
    total = seconds + requests * SECONDS_FOR_A_REQUEST
    print(f"{CALLS:,} calls: {seconds:.1f} s of CPU, and {requests:,} store requests.")
    print(f"At {SECONDS_FOR_A_REQUEST * 1000:.0f} ms a request, that is {total:.0f} s.")
    return int(total >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
