"""When a model's own call of the reversing tool counts as the undo."""

import pytest

from ringi import Toolbox
from ringi.testing import call
from tests.undo.office import ALICE, BOB, OPERATOR, Office, charge_back, outcome, reasons, refund


@pytest.mark.parametrize("caller", [ALICE, OPERATOR])
def test_an_exact_call_is_the_undo_and_a_person_must_agree_to_the_next_effect(sandbox, caller):
    desk = sandbox((office := Office()).agent)
    refund(desk)
    undo = charge_back(desk, caller=caller)
    assert undo.calls[0].key == "tenant-a:ORD-1:charge_back-vundo.refund.1"
    assert office.originals[0].key == "tenant-a:ORD-1:refund-v1"

    again = refund(desk)
    assert reasons(desk, again) == ["redo"]
    assert desk.approve(again).calls[0].key == "tenant-a:ORD-1:refund-v2"
    assert outcome(charge_back(desk, caller=caller)) == "created"
    assert [each[0] for each in office.log] == ["refund", "charge_back"] * 2


@pytest.mark.parametrize("other", [{"yen": 1}, {"caller": BOB}])
def test_any_other_call_reopens_nothing(sandbox, other):
    desk = sandbox((office := Office()).agent)
    refund(desk)
    assert charge_back(desk, **other).calls[0].key == "tenant-a:ORD-1:charge_back-v1"
    assert office.originals == [None]
    assert outcome(refund(desk)) == "replayed"


def test_a_call_while_the_original_is_in_doubt_is_no_undo(sandbox):
    desk = sandbox(Office().agent)
    assert outcome(refund(desk, note="crash")) == "in_doubt"
    assert charge_back(desk).calls[0].key == "tenant-a:ORD-1:charge_back-v1"


def test_the_same_call_after_the_undo_never_reverses_it_twice(sandbox):
    desk = sandbox((office := Office()).agent)
    refund(desk)
    runs = [charge_back(desk), charge_back(desk), charge_back(desk, caller=BOB)]
    assert list(map(outcome, runs)) == ["created", "replayed", "conflict"]
    assert office.count("charge_back") == 1


def test_a_failed_redo_leaves_the_next_one_to_a_person_too(sandbox):
    desk = sandbox(Office().agent)
    refund(desk)
    charge_back(desk)
    assert outcome(desk.approve(refund(desk, note="refuse"))) == "declined"
    assert reasons(desk, refund(desk)) == ["redo"]


def test_one_run_cannot_loop_through_effect_and_undo(sandbox):
    desk = sandbox((office := Office()).agent)
    pay, back = (call(name, order="ORD-1", yen=5) for name in ("refund", "charge_back"))
    run = desk.ask("Go.", [pay, back, pay, "OK"])
    assert (run.status, reasons(desk, run), office.count("refund")) == ("waiting", ["redo"], 1)


def test_a_reply_that_undoes_and_repeats_is_not_told_that_the_effect_stands(sandbox):
    desk = sandbox(Office().agent)
    refund(desk, 5)
    pay, back = (call(name, order="ORD-1", yen=5) for name in ("refund", "charge_back"))
    run = desk.ask("Go.", [[back, pay], "OK"])
    assert [each.outcome for each in run.calls] == ["created", "conflict"]


def test_a_reversing_tool_that_is_not_listed_is_out_of_reach(sandbox):
    desk = sandbox((office := Office(listed=False)).agent)
    refund(desk)
    assert outcome(charge_back(desk)) == "tool_not_allowed"
    assert not office.count("charge_back")


@pytest.mark.parametrize(
    ("order", "options"),
    [
        ("hanako@example.com", {}),
        ("ORD-1", {"personal": True}),
        ("ORD-1", {"per_caller": True}),
        ("ORD-1", {"repeatable": True}),
    ],
)
def test_every_form_of_key_is_found(sandbox, order, options):
    desk = sandbox((office := Office(**options)).agent)
    for _ in range(3):
        run = refund(desk, order=order)
        assert outcome(desk.approve(run) if office.log[1:] else run) == "created"
        assert ":charge_back-vundo.refund." in charge_back(desk, order=order).calls[0].key
    assert len(office.log) == 6


def test_a_toolbox_call_after_its_undo_is_no_retry_of_the_first(sandbox):
    office = Office(per_caller=True)
    desk = sandbox(Toolbox(name="box", tools=office.tools, policy=office.policy))
    for name in ("refund", "charge_back", "refund", "charge_back"):
        assert outcome(desk.approve(desk.call(name, {"order": "ORD-1", "yen": 5}))) == "created"
    assert len(office.log) == 4
