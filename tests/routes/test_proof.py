"""The trail proves a whole route, and covers its comments without holding them."""

import pytest

from ringi import Stage
from ringi.operations.audit.accounts import account_of
from ringi.operations.audit.verification.routes import BrokenRoute, follow, routes_in
from ringi_cli.audit.proofs import Proof
from ringi_cli.audit.reports import print_proof
from tests.routes.office import DAY, DIRECTOR, FINANCE, FUJI, HOUR, KATO, MORI, over

SECRET = "The receipt is for a dinner with Sato."


@pytest.fixture
def story(office):
    """A deputy's vote, an edit by finance, an escalated vote and the approval."""
    manager = Stage("manager", escalate_after=HOUR, escalate_to="directors")
    office = office(over(0, manager, FINANCE))
    office.box.name_deputy(MORI, KATO, DAY)
    run = office.claim()
    office.decide(run, KATO, comment=SECRET)
    office.edit(run, FUJI, 50_000)
    office.box.advance(2 * HOUR)
    office.decide(run, DIRECTOR)
    assert office.decide(run, FUJI) == "approved"
    return office.stored(run), office.events(run)


def followed(events):
    [route] = routes_in(event.model_dump(mode="json") for event in reversed(events))
    follow(route)


def changed(events, suffix, **fields):
    [target] = [event for event in events if event.id.endswith(suffix)]
    fields["detail"] = target.detail | fields.get("detail", {})
    return [target.but(**fields) if event is target else event for event in events]


def test_the_events_alone_prove_the_route_and_hold_no_comment(story, capsys):
    record, events = story
    followed(events)
    assert "Sato" not in str(events)
    account = account_of(record.id, record, events)
    assert not account.mismatches
    print_proof(Proof("run", "key", approval=account))
    printed = " ".join(capsys.readouterr().out.split())
    for words in ("finance: 1 member of finance", "stage manager, as deputy for mori", SECRET):
        assert words in printed
    assert "not sealed" not in printed


@pytest.mark.parametrize(
    ("suffix", "change", "says"),
    [
        ("1/approval.voted", lambda e: {"detail": {"on_behalf_of": None}}, "vote by kato"),
        ("3/approval.voted", lambda e: {"at": e[0].at + 60}, "vote by doi"),
        ("approval.approved", lambda e: {"detail": {"held": ""}}, "vote by fuji"),
        ("approval.approved", lambda e: {"actor": e[0].actor}, "vote by hanako"),
        ("3/approval.voted", lambda e: {"type": "approval.approved"}, "finance had not agreed"),
        ("approval.requested", lambda e: {"detail": {"route": "[{}]"}}, "cannot be read"),
        ("approval.requested", lambda e: {"detail": {"route": "[]"}}, "no stage"),
    ],
)
def test_a_vote_out_of_turn_or_a_skipped_stage_breaks_the_proof(story, suffix, change, says):
    _, events = story
    with pytest.raises(BrokenRoute) as broken:
        followed(changed(events, suffix, **change(events)))
    assert says in broken.value.what


def _with_vote(record, number, **fields):
    votes = list(record.votes)
    votes[number] = votes[number].but(**fields)
    return record.but(votes=tuple(votes))


def _without_finance(record):
    last = record.current
    shorter = last.but(requirement=last.requirement.but(stages=last.requirement.stages[:1]))
    return record.but(versions=(record.versions[0], shorter))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda record: _with_vote(record, 0, comment="Other words."), "comment of vote 1"),
        (lambda record: _with_vote(record, 0, comment=None), "comment of vote 1"),
        (lambda record: _with_vote(record, 2, comment="Added later."), "comment of vote 3"),
        (lambda record: _with_vote(record, 0, on_behalf_of=FUJI), "Vote 1"),
        (_without_finance, "The route in the record"),
    ],
)
def test_a_changed_comment_deputy_or_route_in_the_record_is_found(story, change, says):
    record, events = story
    [mismatch] = account_of(record.id, change(record), events).mismatches
    assert says in mismatch
