"""Which of two tools acted on an entity first, when their clocks differ or their calls overlap."""

from datetime import timedelta

import pytest

from ringi import Agent, Policy, Step, Toolbox, procedure
from ringi.gate.calls.procedure_indexes import is_earlier_in_the_run
from ringi.gate.ledger import rules
from ringi.gate.worker import claims
from ringi.testing import call
from tests.undo.office import BOB, MINUTE, Office, charge_back, outcome, refund

KEY = "tenant-a:ORD-1:refund-v1"
PAY, BACK = (call(name, order="ORD-1", yen=10_000) for name in ("refund", "charge_back"))
# Just inside the default margin.
SKEW = 4.5


@pytest.fixture
def clocks(monkeypatch):
    """Makes the clock of one tool's function fast."""
    ahead, new_entry = {}, claims._new_entry

    def skewed(*given):
        entry = new_entry(*given)
        return entry.but(claimed_at=entry.claimed_at + ahead.get(entry.tool, 0))

    monkeypatch.setattr(claims, "_new_entry", skewed)
    return ahead


def by_someone_else(desk):
    refund(desk)
    charge_back(desk, caller=BOB)


def in_the_same_reply(desk):
    desk.ask("Go.", [[PAY, BACK], "OK"])


@pytest.mark.parametrize("reverse", [by_someone_else, in_the_same_reply])
def test_a_fast_clock_does_not_let_an_effect_be_reversed_twice(sandbox, clocks, reverse):
    desk, clocks["refund"] = sandbox((office := Office()).agent), SKEW
    reverse(desk)
    assert (outcome(desk.undo(KEY)), office.count("charge_back")) == ("conflict", 1)


def test_a_call_that_was_sent_before_the_original_and_landed_after_it_has_reversed_it(sandbox):
    desk = sandbox((office := Office(accepts=True, lookup=False)).agent)
    office.trouble.append("accept")
    assert outcome(charge_back(desk)) == "accepted"
    desk.advance(MINUTE)
    refund(desk)
    desk.advance(MINUTE)
    desk.settle("CB-1", happened=True, result="charged")
    assert (outcome(desk.undo(KEY)), office.count("charge_back")) == ("conflict", 1)


def in_an_earlier_run(desk):
    charge_back(desk)
    refund(desk)


def earlier_in_the_reply(desk):
    desk.ask("Go.", [[BACK, PAY], "OK"])


@pytest.mark.parametrize("fast", ["refund", "charge_back"])
@pytest.mark.parametrize("first", [in_an_earlier_run, earlier_in_the_reply])
def test_a_call_just_before_the_original_does_not_stop_its_undo(sandbox, clocks, first, fast):
    desk, clocks[fast] = sandbox((office := Office()).agent), SKEW
    first(desk)
    assert (outcome(desk.undo(KEY)), office.count("charge_back")) == ("created", 2)


def test_a_call_well_before_the_original_was_approved_does_not_stop_its_undo(sandbox):
    policy = {"approval_required": ["refund"], "unattended": ["charge_back"]}
    desk = sandbox(Office(policy=policy).agent)
    waiting = refund(desk)
    charge_back(desk, caller=BOB)
    desk.advance(timedelta(seconds=6))
    desk.approve(waiting)
    assert outcome(desk.undo(KEY)) == "created"


@pytest.mark.parametrize("as_a_step", [True, False])
def test_a_call_just_before_a_procedures_step_does_not_stop_its_undo(sandbox, as_a_step):
    office = Office()
    tools = [office.charge_back, office.refund] if as_a_step else [office.refund]

    @procedure(uses=tools, on_failure="stop")
    def settle_up(order: str) -> list[Step]:
        """Settle an order."""
        return [Step(each, order=order, yen=10_000) for each in tools]

    policy = Policy(unattended=["settle_up", "refund", "charge_back"])
    desk = sandbox(
        Agent(name="desk", instructions="Help.", tools=[settle_up, *office.tools], policy=policy)
    )
    if not as_a_step:
        charge_back(desk)
    desk.ask("Go.", [call("settle_up", order="ORD-1"), "OK"])
    assert (outcome(desk.undo(KEY)), office.count("charge_back")) == ("created", 2)


def test_a_procedures_steps_come_at_its_place_among_the_calls_of_a_reply():
    ids = ["r-1-0", "r-1-2001", "r-1-2002", "r-1-2", "r-2-0", "r-10-0"]
    for number, each in enumerate(ids):
        assert [other for other in ids if is_earlier_in_the_run(other, each)] == ids[:number]
    assert not is_earlier_in_the_run("q-1-0", "r-2-0")


def test_a_fast_clock_does_not_turn_a_clients_retry_into_a_new_call(sandbox, monkeypatch):
    office, settled = Office(repeatable=True), rules._settled

    def skewed(entry, now, by):
        return settled(entry, now + SKEW * (entry.tool == "charge_back"), by)

    monkeypatch.setattr(rules, "_settled", skewed)
    desk = sandbox(Toolbox(name="box", tools=office.tools, policy=office.policy))
    arguments = {"order": "ORD-1", "yen": 5}
    desk.approve(desk.call("charge_back", arguments))
    first = desk.approve(desk.call("refund", arguments))
    assert (desk.call("refund", arguments).id, office.count("refund")) == (first.id, 1)
