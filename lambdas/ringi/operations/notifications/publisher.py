"""Publish the audit stream to EventBridge, and from there to SNS."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

from ringi.core import telemetry
from ringi.core.audit_events import OPERATIONS, Event
from ringi.core.aws import client
from ringi.core.errors import TryAgain
from ringi.core.settings import NotificationWiring
from ringi.core.storage.store import Found
from ringi.definitions.agents import all_tools
from ringi.gate.approvals.record import approval_key
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.turns import read_turn
from ringi.loop.steps.outputs import write_outcomes
from ringi.operations.audit.stored_events import stored_event, trail_of
from ringi.operations.notifications.addressees import addressees_of
from ringi.operations.notifications.messages import (
    SOURCE,
    TYPES,
    deputy_detail,
    detail_of,
    for_people,
)
from ringi.operations.slack.exclusions import kept_out_of_slack
from ringi.operations.slack.updates import request_update, updates_after
from ringi.wire.values import JsonObject

# The most that EventBridge takes in one request.
BATCH = 10


def publish_stream(
    deployment: CallServices, wiring: NotificationWiring, records: Sequence[JsonObject]
) -> Found:
    """Returns the runs that it read.

    Raises if anything is left unsent, so that Lambda delivers the batch again.
    """
    events = list(_events(records))
    published = [each for each in events if each.type in TYPES]
    runs = _runs_of(deployment, published)
    entries = [
        {
            "EventBusName": wiring.bus,
            "Source": SOURCE,
            "DetailType": each["type"],
            "Detail": json.dumps(each),
        }
        for each in _details(deployment, wiring, published, runs)
    ]
    with _counting_failures():
        for first in range(0, len(entries), BATCH):
            if client("events").put_events(Entries=entries[first : first + BATCH])[
                "FailedEntryCount"
            ]:
                raise TryAgain("The bus refused some events")
        if wiring.slack_updates:
            for update in updates_after(events):
                request_update(wiring.slack_updates, update)
    return runs


def tell_people(wiring: NotificationWiring, detail: JsonObject) -> None:
    """Publish to SNS. EventBridge triggers this, so a failing topic delays no other delivery."""
    with _counting_failures():
        client("sns").publish(TopicArn=wiring.topic, **for_people(detail))


@contextmanager
def _counting_failures() -> Iterator[None]:
    try:
        yield
    except Exception:
        telemetry.measure("Notifications were not sent", {"NotificationFailures": 1})
        raise
    telemetry.measure("Notifications were sent", {"NotificationFailures": 0})


def _events(records: Sequence[JsonObject]) -> Iterator[Event]:
    """An item that Ringi could not have written is passed over, or it would block the rest."""
    for record in records:
        change = record["dynamodb"]
        try:
            event = Event.model_validate(stored_event(change["NewImage"]).document)
        except ValidationError:
            continue
        in_place = trail_of(change["Keys"]) == (event.tenant, event.trail)
        if in_place and 0 < event.at < 1e11:
            yield event


def _runs_of(deployment: CallServices, events: list[Event]) -> Found:
    return deployment.store.read(agent_run_key(event.tenant, event.trail) for event in events)


def _details(
    deployment: CallServices, wiring: NotificationWiring, events: list[Event], found: Found
) -> Iterator[JsonObject]:
    store, tools = (
        deployment.store,
        {each.name for each in all_tools(deployment.catalog.agents.values())},
    )
    for event in events:
        # Only a day's trail holds these, and a tool's role cannot write to one.
        if event.type.startswith("deputy."):
            if event.trail.startswith(OPERATIONS):
                yield deputy_detail(event, wiring.console_url)
            continue
        run = found.get(agent_run_key(event.tenant, event.trail))
        if not run or (event.type == "run.ended" and (run.ancestors or not run.ended)):
            continue
        key = agent_run_key(run.tenant, run.root_id)
        root = (store.get(key) if run.ancestors else None) or run
        tool = event.detail.get("tool")
        detail = detail_of(
            event, root, str(tool) if tool in tools else "unknown", wiring.console_url
        )
        if "approval_id" in detail:
            detail |= addressees_of(deployment, event, run.caller.user)
        if wiring.summaries and "approval_id" in detail:
            detail |= _summary(deployment, event)
        yield detail | _writes(deployment, run) if event.type == "run.ended" else detail


def _summary(deployment: CallServices, event: Event) -> JsonObject:
    approval = deployment.store.get(approval_key(event.tenant, event.call_id or ""))
    if not approval or approval.call.run_id != event.trail:
        return {}
    # The topic may feed a Slack channel.
    if kept_out_of_slack(deployment.catalog, approval.agent, approval.call.tool):
        return {}
    words = approval.current.description
    return {"summary": words.summary.model_dump()} if words and words.summary else {}


def _writes(deployment: CallServices, run: AgentRun) -> JsonObject:
    if run.has_only_read:
        return {"writes": [], "more_writes": False}
    return write_outcomes(read_turn(deployment.store, run))
