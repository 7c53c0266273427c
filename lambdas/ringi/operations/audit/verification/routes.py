"""Follow each approval route through its sealed events, by the gate's own rules. Pure."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from pydantic import ValidationError

from ringi.core.audit_events import Event
from ringi.gate.approvals.events import CHOICES, STAGES
from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.requirements import Requirement
from ringi.wire.callers import Caller
from ringi.wire.values import JsonObject

# An approval's id, and then how many votes it had once the event had happened.
_EVENT_ID = re.compile(r"(.+)/([0-9]{1,6})/approval\.[a-z_]+")
# Among the events with one number, an edit comes first, and a repeated request comes last.
_PLACES = {"approval.edited": 0, "approval.requested": 2}


class BrokenRoute(Exception):
    """`what` completes the sentence "The event ID …"."""

    def __init__(self, event: str, what: str) -> None:
        self.event, self.what = event, what


def routes_in(documents: Iterable[JsonObject]) -> Iterator[list[JsonObject]]:
    """The events of each approval that has a route, in the order in which they happened.

    If retention has removed the request, nothing says who asked, and the approval is left out.
    """
    numbered = [
        (match[1], int(match[2]), _PLACES.get(str(each.get("type")), 1), each)
        for each in documents
        if (match := _EVENT_ID.fullmatch(str(each.get("id"))))
    ]
    numbered.sort(key=lambda row: row[:3])
    for _, rows in itertools.groupby(numbered, key=lambda row: row[0]):
        events = [row[3] for row in rows]
        details = [each["detail"] for each in events if isinstance(each.get("detail"), dict)]
        is_whole = any(each.get("type") == "approval.requested" for each in events)
        if is_whole and any("route" in detail for detail in details):
            yield events


def follow(documents: Sequence[JsonObject]) -> None:
    """Raises BrokenRoute if someone voted out of turn, or the call was approved too soon."""
    progress, requester, counted = None, None, set[str]()
    for document in documents:
        try:
            event = Event.model_validate(document)
            if event.type == "approval.requested":
                requester = _caller(event)
            if requester and event.type in ("approval.requested", "approval.edited"):
                progress = _start(event, requester)
        except ValidationError:
            raise BrokenRoute(document["id"], "has a route that cannot be read") from None
        if not progress or event.type not in CHOICES:
            continue
        # An edit that also approves has two events, and is one vote.
        if (number := event.id.rpartition("/")[0]) not in counted:
            counted.add(number)
            progress = _after(progress, event)
        if event.type in _APPROVALS and not progress.is_complete:
            what = f"approves a call that the stage {progress.stage.name} had not agreed to"
            raise BrokenRoute(event.id, what)


_APPROVALS = ("approval.approved", "approval.confirmed_by_requester")


def _start(event: Event, requester: Caller) -> Progress | None:
    if "route" not in event.detail:
        return None
    if not (stages := STAGES.validate_json(str(event.detail["route"]))):
        raise BrokenRoute(event.id, "has a route with no stage")
    required = Requirement(stages=stages, reasons=())
    return Progress(required=required, requester=requester, opened_at=event.at)


def _after(progress: Progress, event: Event) -> Progress:
    by, represented = _caller(event), event.detail.get("on_behalf_of")
    groups = tuple(str(event.detail.get("held") or "").split())
    person = Caller(tenant=event.tenant, user=str(represented), groups=groups)
    vote = Vote(
        by=by if represented else by.but(groups=groups),
        on_behalf_of=person if represented else None,
        choice=CHOICES[event.type],
        at=event.at,
        version=0,
    )
    after = progress.after([vote])
    # An editor need not belong to the first stage, from which their edit starts the route again.
    if vote.choice == "edit":
        return after
    was_their_turn = progress.admits(vote.by, vote.on_behalf_of, vote.at)
    if not was_their_turn or (vote.agrees and after is progress):
        what = f"is a vote by {by.user}, who could not decide the stage {progress.stage.name}"
        raise BrokenRoute(event.id, what)
    return after


def _caller(event: Event) -> Caller:
    if not event.actor:
        raise BrokenRoute(event.id, "names nobody")
    return Caller(tenant=event.tenant, user=event.actor.user, identity=event.actor.identity)
