"""A client that waits for a person keeps no request open, and asks less and less often."""

from types import SimpleNamespace

import pytest

from ringi.client import event_pages, patience

DAY = 86_400


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(patience, "time", SimpleNamespace(sleep=slept.append))
    return slept


def waits_asked_for(statuses):
    """A status in a list comes with an event."""
    waits = []

    def get(path, wait, **_):
        waits.append(wait)
        status = statuses[len(waits) - 1]
        items, status = ([{}], status[0]) if isinstance(status, list) else ([], status)
        return {"items": items, "status": status, "next": len(waits) < len(statuses) and "more"}

    list(event_pages.pages(SimpleNamespace(get=get), "r", None))
    return waits


def test_a_request_is_held_open_only_while_the_run_is_running(pauses):
    statuses = ["running", "waiting", "waiting", "running", "succeeded"]
    assert waits_asked_for(statuses) == [0, 20, 0, 0, 20]
    assert pauses == [0.5, 0.5]


def test_a_day_of_waiting_takes_few_requests_and_a_quick_decision_is_seen_soon(pauses):
    waits_asked_for(["waiting"] * 6000)
    assert sum(pauses) > DAY and max(pauses) == 15
    assert max(pauses[:10]) == 0.5


def test_a_client_asks_often_again_once_something_has_happened(pauses):
    waits_asked_for([*["waiting"] * 100, ["waiting"], "succeeded"])
    assert pauses[-2:] == [15, 0.5]


def test_a_pause_ends_with_the_callers_own_deadline(pauses):
    patience.Patience().pause(at_most=0.1)
    assert pauses == [0.1]
