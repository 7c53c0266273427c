"""What one run adds to the totals, from its record and its trail. Pure.

A run and its tokens count on the day that it began, a call on the day that it was proposed, an
approval on the day that it was asked for, and an effect on the day that it was claimed. What comes
of each later is added to that same day.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ringi.core.audit_events import Event
from ringi.core.days import day_of
from ringi.core.settings import Options
from ringi.loop.agent_run import AgentRun
from ringi.operations.audit.accounts import CLOSINGS
from ringi.operations.audit.effect_states import STATES, latest_change
from ringi.operations.usage.records import NOBODY, Counts, Line, summed

# A tally with this many lines still fits in its item. Further ones count for no tool.
MAX_TOOL_LINES = 90
DECISIONS = ("approved", "rejected", "sent_back")
# Each field of `ApprovalTimes`, with the longest time that it holds.
APPROVAL_TIMES = {
    "up_to_1_minute": 60,
    "up_to_10_minutes": 600,
    "up_to_1_hour": 3600,
    "up_to_4_hours": 4 * 3600,
    "up_to_1_day": 86_400,
    "longer": math.inf,
}
# On a tool's line: the run proposed this tool. Only the totals by tool read it, as their `runs`.
PROPOSING_RUNS = "proposing_runs"

_LATE = ("effect.done", "effect.failed", "effect.undone")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def own_line(run: AgentRun, options: Options) -> Line:
    """It holds only the run's own tokens, since each run below it has a line of its own."""
    is_root, is_unpriced = not run.ancestors, not run.priced and run.charged.tokens > 0
    # Release 0.1.0 kept only the charge, which is more than the cost if a model call failed.
    spent = run.reported if run.reported.tokens == run.usage.total else run.charged
    counts = {
        "runs": int(is_root),
        "failed_runs": int(is_root and run.status == "failed"),
        "delegated_runs": int(not is_root),
        "unpriced_runs": int(is_unpriced),
        **run.usage.model_dump(),
        "charged_tokens": run.charged.tokens,
        "charged_nanodollars": run.charged.nanodollars,
        "nanodollars": spent.nanodollars,
    }
    return Line(day=day_of(run.requested_at, options), counts=summed([counts]))


def tool_lines(run: AgentRun, trail: Sequence[Event], options: Options) -> list[Line]:
    calls: dict[str, list[Event]] = defaultdict(list)
    for event in trail:
        # A false time must not give a count its day. What comes of an effect gives none, and can
        # be later than any run lasts.
        if event.call_id and (0 < event.at <= run.must_end_at or event.type in _LATE):
            calls[event.call_id].append(event)
    found = [each for events in calls.values() for each in _counts_of_call(events)]
    lines: dict[tuple[str, str], list[Counts]] = defaultdict(list)
    proposed = set[str]()
    for event, counts in sorted(found, key=lambda each: (each[0].at, each[0].id)):
        place = day_of(event.at, options), _tool(event)
        if place not in lines and len(lines) >= MAX_TOOL_LINES:
            place = day_of(run.created_at, options), NOBODY
        lines[place] += [counts, {PROPOSING_RUNS: int(place[1] not in proposed)}]
        proposed.add(place[1])
    return [Line(day=day, tool=tool, counts=summed(many)) for (day, tool), many in lines.items()]


def _tool(event: Event) -> str:
    """The trail has "(unknown)" in place of a name that a model made up."""
    name = str(event.detail.get("tool") or "")
    return name if _TOOL_NAME.fullmatch(name) else NOBODY


def _counts_of_call(events: Sequence[Event]) -> Iterator[tuple[Event, Counts]]:
    """Each count, with the event that gives it its day and its tool."""
    for event in events:
        if event.type == "policy.decided":
            yield event, {"calls": 1, "denied_calls": int(event.detail.get("decision") == "deny")}
        elif event.type == "approval.requested":
            yield event, _approval(event, events)
        elif event.type == "effect.claimed":
            yield event, _effect(event, events)


def _approval(asked: Event, events: Sequence[Event]) -> Counts:
    if not (closing := next((event for event in events if event.type in CLOSINGS), None)):
        return {"approvals": 1}
    counts = {"approvals": 1, CLOSINGS[closing.type]: 1}
    if CLOSINGS[closing.type] not in DECISIONS:
        return counts
    seconds = max(0.0, closing.at - asked.at)
    took = next(name for name, longest in APPROVAL_TIMES.items() if seconds <= longest)
    return counts | {"approval_ms": round(seconds * 1000), took: 1}


def _effect(claim: Event, events: Sequence[Event]) -> Counts:
    own = [event for event in events if event.resource == claim.resource]
    state = STATES[(latest_change(own) or claim).type]
    return {
        "effects": 1,
        f"effects_{state if state in ('done', 'failed') else 'unsettled'}": 1,
        "effects_undone": int(any(event.type == "effect.undone" for event in own)),
    }
