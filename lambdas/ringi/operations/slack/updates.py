"""The queue of updates. Each says only where to look, so it may be repeated, late or forged."""

import uuid
from collections.abc import Iterable
from typing import get_args

from ringi.core.audit_events import Event, EventType
from ringi.core.aws import client
from ringi.core.values import digest
from ringi.wire.values import Value

_OF_NO_INTEREST = ("effect.claimed", "effect.retried")
_NEWCOMERS = ("slack.linked", "deputy.named")
# The audit events after which a message may have to be sent or changed.
WATCHED: tuple[EventType, ...] = tuple(
    kind
    for kind in get_args(EventType)
    if (kind.startswith(("approval.", "effect.")) and kind not in _OF_NO_INTEREST)
    or kind in ("call.refused", "procedure.ended", "run.ended", *_NEWCOMERS)
)


class RunUpdate(Value):
    """The messages of one approval, or of every approval in the run that has any."""

    tenant: str
    run_id: str
    approval_id: str | None = None


class PersonUpdate(Value):
    """This person has linked Slack, or has a new deputy."""

    tenant: str
    user: str
    news: EventType


Update = RunUpdate | PersonUpdate


def updates_after(events: Iterable[Event]) -> list[Update]:
    watched = (event for event in events if event.type in WATCHED)
    return list(dict.fromkeys(update for event in watched for update in _updates_after(event)))


def _updates_after(event: Event) -> list[Update]:
    if event.type in _NEWCOMERS:
        user = event.resource.removeprefix("user:")
        return [PersonUpdate(tenant=event.tenant, user=user, news=event.type)]
    whole = RunUpdate(tenant=event.tenant, run_id=event.trail)
    if not event.type.startswith("approval."):
        return [whole]
    own = whole.but(approval_id=event.call_id)
    # A call with no effect ends with no event. The run's next request shows that it has ended.
    return [own, whole] if event.type == "approval.requested" else [own]


def request_update(queue_url: str, update: Update) -> None:
    """A run's updates are served one at a time, so an older state never overwrites a newer one."""
    subject = update.run_id if isinstance(update, RunUpdate) else update.user
    client("sqs").send_message(
        QueueUrl=queue_url,
        MessageBody=update.model_dump_json(),
        MessageGroupId=digest([update.tenant, subject]),
        MessageDeduplicationId=uuid.uuid4().hex,
    )
