"""A deputy decides for a person, for a period, and uses up both names."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ringi import Stage
from ringi.core.audit_events import operations_trail, read_trail
from ringi.core.errors import Refused
from ringi.gate import deputies
from ringi.operations.erasure.users import erase_user
from ringi.testing import call
from tests.routes.office import (
    APPROVER,
    DAY,
    FINANCE,
    FUJI,
    FUKU,
    HANAKO,
    HOUR,
    KATO,
    MORI,
    OPERATOR,
    over,
    person,
)

TWO_OF_FINANCE = Stage("finance", group="finance", approvers=2)


def refusal_of(act, *args, **options):
    with pytest.raises(Refused) as refused:
        act(*args, **options)
    return refused.value.code


def test_a_vote_records_both_names_and_uses_up_both(office):
    office, kato = office(), person("kato", "finance")
    office.box.name_deputy(MORI, kato, DAY)
    run = office.claim()
    assert office.view(run, kato).on_behalf_of == "mori"
    assert office.decide(run, kato) == "pending"
    [vote] = office.view(run).votes
    assert (vote.user, vote.on_behalf_of, vote.stage) == ("kato", "mori", "manager")
    assert office.decide(run, kato, "reject") == "already_counted"
    assert office.decide(run, person("mori", "finance")) == "already_counted"
    assert (office.decide(run, FUJI), len(office.paid)) == ("approved", 1)


def test_a_person_and_their_deputy_are_one_vote_in_either_order(office):
    office = office(over(0, TWO_OF_FINANCE))
    office.box.name_deputy(FUJI, KATO, DAY)
    for claim, first, second in (("C-1", FUJI, KATO), ("C-2", KATO, FUJI)):
        run = office.claim(claim=claim)
        assert [office.decide(run, by) for by in (first, second)] == ["pending", "already_voted"]


def test_the_deputy_of_two_people_counts_once(office):
    office = office(over(0, TWO_OF_FINANCE))
    for each in (FUJI, FUKU):
        office.box.name_deputy(each, KATO, DAY)
    run = office.claim()
    assert [office.decide(run, KATO) for _ in range(2)] == ["pending", "pending"]


def test_a_deputy_stands_in_for_a_plain_approver_too(office):
    office = office()
    office.box.name_deputy(APPROVER, KATO, DAY)
    assert office.outcome(office.box.approve(office.claim(5), by=KATO)) == "created"


@pytest.mark.parametrize(
    "change",
    [
        lambda box: box.advance(2 * HOUR),
        lambda box: box.end_deputy(FUJI),
        lambda box: box.update_user(person("fuji")),
        lambda box: box.update_user(FUJI, enabled=False),
        lambda box: box.name_deputy(FUJI, MORI, HOUR),
    ],
    ids=["period over", "ended", "left the group", "left the company", "replaced"],
)
def test_the_appointment_and_the_person_must_both_hold_at_the_vote(office, change):
    office = office(over(0, FINANCE))
    office.box.name_deputy(FUJI, KATO, HOUR)
    run = office.claim()
    assert office.view(run, KATO).can_decide
    change(office.box)
    assert office.decide(run, KATO) == "not_found"


def test_a_period_that_has_not_begun_gives_nothing(office):
    office = office()
    now = office.deployment.now()
    deputies.name_deputy(
        office.deployment, MORI, user=None, deputy="kato", starts_at=now + 60, ends_at=now + 7200
    )
    run = office.claim()
    assert office.decide(run, KATO) == "not_found"
    office.box.advance(HOUR)
    assert office.decide(run, KATO) == "pending"


def test_neither_may_be_the_requester(office):
    office = office(over(0, FINANCE))
    office.box.name_deputy(FUJI, HANAKO, DAY)
    assert office.decide(office.claim(), HANAKO) == "own_request"
    assert office.decide(office.claim(claim="C-2", by=FUJI), HANAKO) == "not_found"


def test_deputies_do_not_chain(office):
    office, third = office(), person("saito")
    office.box.name_deputy(MORI, KATO, DAY)
    office.box.name_deputy(KATO, third, DAY)
    assert office.decide(office.claim(), third) == "not_found"


def test_a_deputy_cannot_confirm_for_the_requester(office):
    office = office(gate="self_confirmed")
    office.box.name_deputy(HANAKO, KATO, DAY)
    run = office.box.ask("Pay it.", [call("pay", claim="C-1", yen=5), "Paid."], caller=HANAKO)
    assert office.view(run).by_requester
    assert office.decide(run, KATO) == "not_found"


def test_who_may_name_whom(office):
    box = office().box
    assert refusal_of(box.name_deputy, MORI, KATO, DAY, by=KATO) == "not_an_operator"
    assert refusal_of(box.name_deputy, MORI, OPERATOR, DAY, by=OPERATOR) == "own_appointment"
    assert refusal_of(box.name_deputy, MORI, MORI, DAY) == "own_deputy"
    assert refusal_of(box.name_deputy, MORI, person("service:batch"), DAY) == "unknown_user"
    for period in (-DAY, 400 * DAY):
        assert refusal_of(box.name_deputy, MORI, KATO, period) == "invalid_period"
    for other in ({"outside_the_pool": True}, {"toolbox": "claims"}, {"identity": "vouched"}):
        assert refusal_of(box.name_deputy, MORI.but(**other), KATO, DAY) == "not_permitted"
    for number in range(deputies.MAX_REPRESENTED):
        box.name_deputy(person(f"user-{number}"), KATO, DAY)
    assert refusal_of(box.name_deputy, MORI, KATO, DAY) == "too_many_appointments"


def test_an_operator_names_one_and_the_trail_ties_the_vote_to_it(office):
    office = office()
    assert office.box.name_deputy(MORI, KATO, DAY, by=OPERATOR).named_by == "ono"
    run = office.box.approve(office.claim(), by=KATO)
    deployment = office.deployment
    [named] = read_trail(deployment.store, "tenant-a", operations_trail(deployment.now()))
    [voted] = office.events(run, "approval.voted")
    assert (named.type, named.actor.user) == ("deputy.named", "ono")
    assert named.id.startswith(voted.detail["appointment"])


@pytest.mark.parametrize("user", ["mori", "kato"])
def test_erasing_either_person_removes_the_appointment(office, user):
    office = office()
    office.box.name_deputy(MORI, KATO, DAY)
    erase_user(office.deployment, OPERATOR, user, "Left.", None)
    assert not office.deployment.store.get(deputies.appointment_key("tenant-a", "mori"))


def test_an_operator_ends_a_deputy_under_the_spelling_that_named_them(office):
    office = office()
    office.box.name_deputy(MORI, KATO, DAY)
    assert deputies.end_deputy(office.deployment, OPERATOR, "MORI").user == "mori"
    assert office.decide(office.claim(), KATO) == "not_found"


def test_a_restore_from_backup_voids_every_appointment(office):
    office = office()
    office.box.name_deputy(MORI, KATO, DAY)
    office.box.advance(HOUR)
    restored_at = datetime.fromtimestamp(office.deployment.now() - 1, UTC)
    restored = replace(
        office.deployment, options=office.deployment.options.but(restored_at=restored_at)
    )
    assert not deputies.acting_for(restored, KATO) and not deputies.own_appointment(restored, MORI)
    assert not deputies.list_appointments(restored, OPERATOR, None, 10).records
    office.box.name_deputy(MORI, KATO, DAY)
    assert deputies.acting_for(restored, KATO) == [MORI]


def test_erasing_a_deputy_deletes_all_of_their_past_appointments(office):
    office, names = office(), [f"user-{number}" for number in range(55)]
    for name in names:
        office.box.name_deputy(person(name), KATO, DAY)
        office.box.end_deputy(person(name))
    erase_user(office.deployment, OPERATOR, "kato", "Left.", None)
    keys = [deputies.appointment_key("tenant-a", name) for name in names]
    assert not any(map(office.deployment.store.get, keys))
