"""Where conversation text goes, and for how long it is served."""

import json
import time
from datetime import datetime

from ringi_cli.local.model import call, fail, reply, say
from tests.harness import eventually, on_stack
from tests.limits.helpers import DONE, ask, items, new_tag, put
from tests.support.reading import history_of, model_requests, trace_of

pytestmark = on_stack


def logs(lab, since):
    client = lab.local.client("logs")

    def everything(operation, **request):
        return client.get_paginator(operation).paginate(**request).build_full_result()

    start = int(datetime.fromisoformat(since).timestamp() * 1000) - 1000
    groups = [group["logGroupName"] for group in everything("describe_log_groups")["logGroups"]]
    return "\n".join(
        event["message"]
        for group in groups
        for event in everything("filter_log_events", logGroupName=group, startTime=start)["events"]
    )


def records_of(lab, *runs):
    """Everything that is kept beside the conversation."""
    for run in runs:
        arn = lab.local.execution_of(run)
        eventually(lambda arn=arn: history_of(lab, arn)[-1]["type"].startswith("Execution"))
    found = {
        table: json.dumps([items(lab, table, run["id"]) for run in runs])
        for table in ("traces", "audit", "runs")
    }
    found["history"] = str([history_of(lab, lab.local.execution_of(run)) for run in runs])
    found["logs"] = logs(lab, since=runs[0]["created_at"])
    for name, text in found.items():
        assert all(run["id"] in text for run in runs), f"A run is missing from the {name}"
    return found


def test_a_marker_in_a_prompt_an_argument_or_an_error_is_in_no_record(lab):
    customer, marker = lab.user("customer-1"), f"marker{new_tag()}"
    ways = ("succeed", "refuse", "be down", "raise", "return nonsense")
    calls = [
        *(call(t, tag=new_tag(), note=marker, then=w) for t in ("look_up", "pay") for w in ways),
        call("look_up", tag="invalid", amount=marker),
        call("look_up", tag="extra", **{marker: 1}),
        call(marker),
    ]
    busy = customer.ask(marker + lab.scripted(reply(marker, *calls), say(marker)), "general")
    assert marker in busy["answer"]
    assert sum(job["note"] == marker for job in lab.downstream.jobs) == 10
    reviewed = ask(lab, "reviewed", call("pay", tag=new_tag(), note=marker))
    lab.user("approver-1").decide(reviewed["approvals"][0], "reject", comment=marker)
    failed = customer.ask(marker + lab.scripted(fail("AccessDeniedException")), "general")
    assert customer.post("/v1/runs", json={"agent": "general", marker: marker}).status_code == 422

    records = records_of(lab, busy, customer.finish(reviewed), failed)
    assert "A tool raised" in records["logs"]
    assert [name for name, text in records.items() if marker in text] == []


def test_the_entity_of_a_write_is_named_only_as_the_resource_of_its_audit_events(lab):
    entity = f"entity{new_tag()}"
    run = ask(lab, "general", call("pay", tag=entity))
    assert [name for name, text in records_of(lab, run).items() if entity in text] == ["audit"]
    events = lab.user("customer-1").audit(run)
    fields = {name for event in events for name, value in event.items() if entity in str(value)}
    assert fields == {"resource"}


def test_each_kind_of_record_has_its_own_retention_and_is_not_served_after_it(lab):
    customer, session = lab.user("customer-1"), new_tag()
    run = ask(lab, "general", call("look_up", tag=new_tag()), session_id=session)

    def expire(table, days):
        found = items(lab, table, run["id"])
        assert found
        for item in found:
            if "ttl" in item:
                assert round((int(item["ttl"]["N"]) - time.time()) / 86_400) == days
                put(lab, table, item | {"ttl": {"N": str(int(time.time()) - 1)}})

    expire("conversations", 30)
    shown = customer.read(f"/v1/runs/{run['id']}")
    assert (shown["prompt"], shown["answer"], shown["calls"]) == (None, None, [])
    later = lab.scripted(DONE)
    customer.ask(later, "general", session_id=session)
    assert run["prompt"] not in str(model_requests(lab, later))

    assert trace_of(customer, run)["items"]
    expire("traces", 60)
    assert trace_of(customer, run)["items"] == []

    assert customer.audit(run)
    expire("audit", 2557)
    assert customer.audit(run) == []
    expire("runs", 2557)
    assert customer.get(f"/v1/runs/{run['id']}").status_code == 404
    assert run["id"] not in customer.get("/v1/runs").text
