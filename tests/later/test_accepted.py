"""A write that returns Accepted, and what its lookup and the clock then do to it."""

from datetime import timedelta

import pytest

from ringi import Accepted, DefinitionError, Effect, Failed, Policy, Toolbox, anyone, tool
from ringi.gate import waiting_runs
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.loop.agent_run import agent_run_key
from tests.later.vendor import WITHIN, Vendor, lose_the_answer, pay, receipt

HOUR = timedelta(hours=1)


def outcome(run):
    return run.calls[0].outcome


def test_the_user_hears_that_it_is_under_way_and_a_repeat_says_the_same(sandbox):
    desk = sandbox((vendor := Vendor()).agent)
    runs = [pay(desk), pay(desk)]
    assert [(run.status, outcome(run)) for run in runs] == [("succeeded", "accepted")] * 2
    assert all("Accepted, and under way" in run.answer for run in runs)
    other = pay(desk, yen=1).calls[0]
    assert other.outcome == "conflict"
    assert "is under way" in other.message
    assert len(vendor.sent) == 1


def test_accepted_writes_hold_their_amounts_and_leave_the_breaker_closed(sandbox):
    desk = sandbox(Vendor().agent)
    calls = [pay(desk, f"INV-{number}", 1250).calls[0] for number in range(9)]
    assert [each.outcome for each in calls[:8]] == ["accepted"] * 8
    assert calls[8].error == "amount_cap"


def test_a_lookup_that_finds_nothing_means_not_yet_even_past_the_deadline(sandbox):
    vendor = Vendor(lookup=True, key_remembered_for=timedelta(days=30))
    desk = sandbox(vendor.agent)
    run = pay(desk)
    desk.advance(HOUR)
    assert [each.state for each in desk.effects()] == ["accepted"]
    desk.advance(WITHIN)
    desk.advance(2 * HOUR)
    assert [(each.state, each.needs_operator) for each in desk.effects()] == [("in_doubt", True)]
    assert outcome(pay(desk)) == "in_doubt"
    vendor.answer = receipt()
    desk.advance(2 * HOUR)
    assert desk.refresh(run).calls[0].result == receipt()
    assert (len(vendor.sent), set(vendor.asked)) == (1, {"T-1"})


def test_accepted_is_believed_even_if_the_return_type_leaves_it_out(sandbox):
    effect = Effect(operation="pay", entity="invoice", lookup=lambda args, call: None)

    @tool(effect=effect, check=anyone)
    def pay(invoice: str) -> dict:
        """Pay."""
        return Accepted("T-1")

    desk = sandbox(Toolbox(name="bills", tools=[pay], policy=Policy(unattended=["pay"])))
    run = desk.approve(desk.call("pay", {"invoice": "INV-1"}))
    desk.advance(HOUR)
    assert outcome(desk.refresh(run)) == "accepted"


def test_a_lookup_that_says_failed_frees_the_key_and_the_amount(sandbox):
    desk = sandbox((vendor := Vendor(lookup=True)).agent)
    run = pay(desk, yen=10_000)
    vendor.answer = Failed("The account is closed.")
    desk.advance(timedelta(minutes=1))
    assert desk.refresh(run).calls[0].message == "The account is closed."
    assert outcome(pay(desk, yen=10_000)) == "accepted"
    assert len(set(vendor.sent)) == 2


def test_with_no_lookup_it_is_in_doubt_once_its_time_has_passed(sandbox):
    desk = sandbox(Vendor().agent)
    run = pay(desk)
    desk.advance(WITHIN - HOUR)
    assert outcome(desk.refresh(run)) == "accepted"
    desk.advance(HOUR)
    assert outcome(desk.refresh(run)) == "in_doubt"


def test_none_does_not_free_the_key_of_an_acceptance_that_was_lost(sandbox):
    desk = sandbox((vendor := Vendor(lookup=True)).agent)
    vendor.meanwhile = lose_the_answer
    run = pay(desk)
    desk.advance(HOUR)
    assert outcome(pay(desk)) == "in_doubt"
    vendor.answer = Accepted("T-1", within=WITHIN)
    desk.advance(2 * HOUR)
    assert outcome(desk.refresh(run)) == "accepted"
    # The lookup goes on saying so, and that does not put the deadline off.
    desk.advance(WITHIN)
    assert (outcome(desk.refresh(run)), len(vendor.sent)) == ("in_doubt", 1)


def test_a_settlement_wakes_the_runs_that_wait_for_it(sandbox, monkeypatch):
    desk, woken = sandbox((vendor := Vendor(lookup=True)).agent), []
    monkeypatch.setattr(waiting_runs, "wake", lambda _, run: woken.append(run.id))
    view = pay(desk)
    entry = desk._store.get(entry_key(EffectKey.parse(view.calls[0].key)))
    run = desk._store.get(agent_run_key("tenant-a", view.id))
    desk._store.commit([waiting_runs.awaited_by(entry, run)])
    desk.advance(HOUR)
    assert not woken
    vendor.answer = True
    desk.advance(2 * HOUR)
    assert woken == [view.id]
    desk.advance(HOUR)
    assert woken == [view.id]


def test_only_a_write_may_be_accepted():
    with pytest.raises(DefinitionError, match="give it an Effect"):

        @tool()
        def send(to: str) -> str | Accepted:
            """Send."""


@pytest.mark.parametrize("reference", ["", " ", "a\nb", "x" * 257, None])
def test_a_reference_is_a_short_printable_text(reference):
    with pytest.raises(DefinitionError):
        Accepted(reference)


@pytest.mark.parametrize(("answer", "sent"), [(None, 0), (Accepted("T-0"), 0), (Failed(), 1)])
def test_after_a_restore_only_an_explicit_failure_lets_it_be_sent(sandbox, answer, sent):
    vendor = Vendor(lookup=True)
    vendor.answer = answer
    pay(sandbox(vendor.agent, restored_at="2020-01-01T00:00:00Z"))
    assert len(vendor.sent) == sent
