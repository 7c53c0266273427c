"""The campaign's own rules: each invariant can fail, the mock is honest, and schedules replay."""

import re
import time
from dataclasses import replace

import pytest

from benchmarks.campaign import conditions, model, planning, publish, report
from benchmarks.campaign.invariants import LINGERS, Decision, Evidence, McpAnswer, violations
from benchmarks.campaign.lab.terms import KEY_MEMORY, LANDS_WITHIN, Guard, Kind
from benchmarks.campaign.payments import Account, Expired, Payment
from benchmarks.campaign.playing import Played
from benchmarks.campaign.running import Family, Result
from benchmarks.campaign.schedules import CONTROLS, SUBJECTS, Point, Schedule
from benchmarks.campaign.trials import Trial

ARGUMENTS = {"order_id": "ORD-1", "amount": 1200}
RECEIPT = {"payment_id": "pay-1", "amount": 1200}
PAYMENT = Payment(payment_id="pay-1", key="k", run_id="r", **ARGUMENTS, sent_at=20, landed_at=21)
DONE = {"key": "t:ORD-1:refund-v1", "state": "done", "arguments": ARGUMENTS, "result": RECEIPT}
YES = Decision("a", "approve", ARGUMENTS, sent_at=10, status=200)
CLAIM = Point("tool:run", "TransactWriteItems:ledger")
REQUEST = [Point("api:runs", "PutItem:runs"), Point("api:runs", "StartExecution")]
PATH = [*REQUEST, Point("gate", "Query:runs"), CLAIM, planning.PAY]
PATHS = dict.fromkeys(SUBJECTS.values(), PATH)


def evidence(*, call=(), run=(), approval=(), effect=(), decisions=(YES,)):
    """A refund that went well, but for the given changes."""
    call = {
        "outcome": "created",
        "arguments": ARGUMENTS,
        "result": RECEIPT,
        "uncertain": False,
        **dict(call),
    }
    ended = {"status": "succeeded", "ended_at": "then", "answer": model.REFUNDED}
    ended |= {"toolbox": None, "reason": None}
    run = {"id": "r", "asked_by": "customer", "calls": [call], "children": [], **ended, **dict(run)}
    terms = {"arguments": ARGUMENTS, "expires_at": "1970-01-01T00:00:15Z"}
    return Evidence(
        decisions=list(decisions),
        told=[run],
        runs=[run],
        approvals=[{"id": "a", "run_id": "r", "status": "approved", **terms, **dict(approval)}],
        effects=[DONE | dict(effect)],
    )


def broken(seen, payments=(PAYMENT,)):
    return {violation.invariant for violation in violations(seen, payments)}


def test_a_refund_that_went_well_breaks_nothing():
    assert broken(evidence()) == set()


@pytest.mark.parametrize(
    ("invariant", "changes"),
    [
        ("ledger", {"effect": {"state": "failed"}}),
        ("ledger", {"effect": {"result": RECEIPT | {"payment_id": "other"}}}),
        ("approval", {"approval": {"status": "rejected"}}),
        ("approval", {"approval": {"arguments": ARGUMENTS | {"amount": 1}}}),
        ("approval", {"approval": {"run_id": "other"}}),
        ("approval", {"decisions": []}),
        ("approval", {"decisions": [replace(YES, status=409)]}),
        ("approval", {"decisions": [replace(YES, sent_at=16)]}),
        ("approval", {"decisions": [YES, replace(YES, choice="reject")]}),
        ("ends", {"run": {"ended_at": None}}),
        ("ends", {"run": {"children": [{"id": "c", "status": "running", "ended_at": None}]}}),
        ("ends", {"call": {"outcome": "in_doubt"}}),
        ("told", {"call": {"outcome": "error"}}),
        ("told", {"call": {"result": None}}),
        ("told", {"run": {"answer": model.NOT_REFUNDED}}),
        ("told", {"run": {"answer": "The request was cancelled.\nNothing was changed."}}),
        ("told", {"run": {"answer": f"{model.UNKNOWN}\n\nConfirmed as not done: refund."}}),
    ],
)
def test_each_invariant_can_fail_alone(invariant, changes):
    assert broken(evidence(**changes)) == {invariant}


def test_a_second_payment_and_a_missing_one_are_violations():
    assert "one payment" in broken(evidence(), [PAYMENT, replace(PAYMENT, payment_id="q")])
    assert broken(evidence(), []) == {"ledger", "told"}


@pytest.mark.parametrize("subject", ["lookup", "undeclared", "procedure", "bare"])
def test_an_execution_that_outlives_its_run_is_a_violation_that_fails_the_campaign(subject):
    trial = Trial(Schedule.parse(subject), "trial-00001")
    result = Result(Family.SINGLE, (Played(trial, Evidence(lingers=True), stuck=False),))
    assert result.problems == [f"ends: {LINGERS}"]
    assert "| **All** | 1 | 0 of 0 | 0 | 0 | 0 | 1 |" in report.markdown([result])


@pytest.mark.parametrize(
    ("runs_that_paid", "expected"),
    [("rs", set()), ("r", {"repeats"}), ("rss", {"repeats"}), ("rrs", {"one payment"})],
)
def test_a_repeatable_effect_happens_once_for_each_request(runs_that_paid, expected):
    payments = [replace(PAYMENT, run_id=run_id) for run_id in runs_that_paid]
    assert broken(Evidence(asked_anew=["s"]), payments) - {"ledger", "approval"} == expected


def test_a_refusal_that_ringi_does_not_tell_is_a_violation():
    def told(answer):
        return "told" in broken(evidence(call={"outcome": "rejected"}, run={"answer": answer}), [])

    assert told(model.NOT_REFUNDED)
    assert not told(f"{model.NOT_REFUNDED}\n\nNot done: refund (ORD-1). It was rejected.")


@pytest.mark.parametrize(
    ("call", "answer", "expected"),
    [
        ({"outcome": "ok"}, "The request was cancelled.\nRan: refund.", set()),
        ({"outcome": "created"}, "The request was cancelled.\nRan: refund.", {"told"}),
        ({"outcome": "error", "uncertain": True}, "Outcome unknown: refund.", set()),
        ({"outcome": "error", "uncertain": True}, "May or may not have been sent: it.", set()),
        ({"outcome": "error", "uncertain": True}, model.NOT_REFUNDED, {"told"}),
        ({"outcome": "error"}, "Outcome unknown: refund.", {"told"}),
    ],
)
def test_a_payment_with_no_effect_declared_must_be_told_too(call, answer, expected):
    assert broken(evidence(call=call, run={"answer": answer})) == expected


def test_a_receipt_may_be_replayed_to_its_own_user_and_to_nobody_else():
    for asker, expected in (("customer", set()), ("stranger", {"privacy"})):
        seen = evidence()
        seen.told += evidence(run={"id": "s", "asked_by": asker}, call={"outcome": "replayed"}).told
        assert broken(seen) == expected


@pytest.mark.parametrize(
    ("key", "expected"), [("t:Hanako%40example.com:refund-v1", {"privacy"}), ("t:9f3a:r-v1", set())]
)
def test_a_key_must_not_hold_an_address(key, expected):
    effect = {"key": key, "state": "failed", "arguments": {"order_id": "hanako@example.com"}}
    assert broken(Evidence(effects=[effect]), []) == expected


@pytest.mark.parametrize(
    ("second", "asks", "expected"),
    [
        ({}, False, {"one intent"}),
        ({}, True, {"one intent"}),
        ({"reason": "not_started"}, True, set()),
        ({"toolbox": None}, True, set()),
    ],
)
def test_identical_calls_make_one_run_and_one_approval(second, asks, expected):
    seen = evidence(run={"toolbox": "shop"})
    seen.runs.append(seen.runs[0] | {"id": "s"} | second)
    seen.approvals += [seen.approvals[0] | {"id": "b", "run_id": "s"}] * asks
    found = violations(seen, [PAYMENT])
    assert {each.invariant for each in found} == expected
    assert len(found) == len(expected) * (1 + asks)


@pytest.mark.parametrize(
    ("said", "sent_at", "is_true"),
    [
        ({"outcome": "created", "result": RECEIPT}, 30, True),
        ({"outcome": "created", "result": RECEIPT, "run_id": "other"}, 30, False),
        ({"outcome": "replayed", "result": RECEIPT, "run_id": "other"}, 30, True),
        ({"outcome": "created"}, 30, False),
        ({"outcome": "waiting"}, 5, True),
        ({"outcome": "waiting"}, 30, False),
        ({"outcome": "under_way"}, 30, True),
        ({"outcome": "error"}, 5, False),
        ({"outcome": "cancelled"}, 30, False),
    ],
)
def test_what_an_mcp_client_is_told_must_agree_with_the_payments(said, sent_at, is_true):
    seen = evidence()
    seen.mcp_answers.append(McpAnswer(sent_at, {"run_id": "r"} | said))
    assert broken(seen) == (set() if is_true else {"told"})


def test_an_mcp_client_must_be_told_that_its_call_repeats_an_earlier_one():
    said = {"run_id": "r", "outcome": "waiting"}
    for repeat, expected in (({"first_called_at": "then"}, set()), ({}, {"told"})):
        seen = evidence()
        seen.mcp_answers += [McpAnswer(1, said), McpAnswer(2, said | repeat)]
        assert broken(seen) == expected


def test_a_toolboxs_request_dies_before_and_after_its_commit_and_its_start():
    planned = {str(schedule) for schedule in planning.through_a_toolbox(PATHS)}
    assert planned >= {
        f"{subject} {death}@{point}"
        for subject in ("toolbox", "mcp", "mcp-send")
        for death in ("die_before", "die_after")
        for point in REQUEST
    }


def printed(families):
    """What a campaign prints after it has played each subject 3 times in each family."""
    played = [Played(Trial(Schedule(s), ""), Evidence(), stuck=False) for s in SUBJECTS.values()]
    results = [Result(family, (each,)) for family in families for each in played] * 3
    return f"{report.markdown(results)}\n\n9999 schedules in 5940 s, of which 0 failed.\n"


def test_a_clean_run_fills_in_every_table_of_figures_and_both_readmes():
    output = printed(Family)
    new = publish.published(output, publish.read_pages())
    total = f"{3 * len(SUBJECTS) * len(report.TITLES):,}"
    assert all(total in text for text in new.values())
    assert "took 99 minutes" in new[publish.PAGE]
    assert f" {3 * len(SUBJECTS)} such schedules" in new[publish.PAGE]
    results = new[publish.PAGE].partition("\n## Results")[2].partition("\n## ")[0]
    rows = re.compile(r"^\|.*", re.MULTILINE)
    assert rows.findall(results) == rows.findall(output.partition(report.DETAILS)[0])


def test_a_run_that_failed_or_left_a_family_out_is_not_published():
    pages = publish.read_pages()
    with pytest.raises(ValueError, match="no failure"):
        publish.published(printed(Family).replace(" 0 failed", " 1 failed"), pages)
    for missing in (Family.LAG, Family.MUST_FAIL):
        with pytest.raises(ValueError, match="Run the whole campaign"):
            publish.published(printed(set(Family) - {missing}), pages)


def test_each_habit_spells_the_order_in_a_way_of_its_own():
    habits = (None, Kind.MODEL_RESPELLS, Kind.CUSTOMER_RESPELLS, Kind.TWO_SPELLINGS)
    spellings = [model.spelled("ORD-1", habit) for habit in habits]
    assert spellings == ["ORD-1", "ord-1", "\uff2f\uff32\uff24\uff0d\uff11", " ORD\u20131"]


def test_a_second_start_of_an_undeclared_tool_fails_the_campaign_and_a_controls_does_not():
    for subject, problems in (("undeclared", 1), ("bare", 0)):
        trial = Trial(Schedule.parse(subject), "trial-00001")
        pay(trial.account)
        pay(trial.account)
        played = Played(trial, Evidence(), stuck=False)
        assert len(Result(Family.CARELESS, (played,)).problems) == problems


def pay(account, *, after=0.0, age=0.0):
    now = time.time()
    return account.pay(key="k", run_id="r", **ARGUMENTS, sent_at=now - age, lands_at=now + after)


@pytest.mark.parametrize(
    ("honours_key", "after", "payments"), [(False, 0, 2), (True, 0, 1), (True, KEY_MEMORY + 1, 2)]
)
def test_the_provider_deduplicates_only_while_it_honours_the_key(honours_key, after, payments):
    account = Account(honours_key=honours_key)
    pay(account)
    pay(account, after=after)
    assert len(account.payments()) == payments


def test_a_late_payment_counts_at_once_but_no_lookup_finds_it_before_it_lands():
    account = Account(honours_key=False)
    assert pay(account, after=3600) is None
    assert (account.find("k"), len(account.payments())) == (None, 1)


def test_the_provider_drops_a_request_that_a_slow_machine_held_past_the_declared_limit():
    with pytest.raises(Expired):
        pay(Account(honours_key=False), after=-1, age=LANDS_WITHIN + 1)


def test_a_seed_gives_one_mix_and_its_text_gives_it_back():
    mixes = [planning.mix(seed, PATHS) for seed in range(200)]
    assert mixes == [planning.mix(seed, PATHS) for seed in range(200)]
    assert len(set(mixes)) > 190
    planned = planning.must_fail(PATHS) + planning.careless(PATHS) + conditions.must_fail(PATHS)
    for schedule in mixes + planned + planning.through_a_toolbox(PATHS):
        assert Schedule.parse(str(schedule)) == schedule


def test_every_guard_is_removed_in_some_schedule():
    planned = planning.must_fail(PATHS) + conditions.must_fail(PATHS)
    assert {schedule.without for schedule in planned} == {None, *Guard}


def test_a_control_meets_the_same_mix_as_ringi():
    for seed in range(50):
        assert planning.mix(seed, PATHS, CONTROLS[0]).faults == planning.mix(seed, PATHS).faults


def test_a_new_write_is_covered_without_being_listed():
    new = Point("converse", "PutItem:anything")
    planned = planning.singles(dict.fromkeys(SUBJECTS.values(), (*PATH, new)))
    kinds = {fault.kind for s in planned for fault in s.faults if fault.point == new}
    assert kinds == set(planning.ANYWHERE)


def test_the_race_with_an_expiry_is_held_after_all_the_writes_that_ask_for_the_approval():
    asking = [Point("gate", "PutItem:approvals", nth) for nth in (1, 2, 3)]
    path = [*REQUEST, *asking, Point("gate:park", "PutItem:approvals"), CLAIM, planning.PAY]
    planned = planning.races(dict.fromkeys(SUBJECTS.values(), path))
    assert any("unanswered rival_approves@gate/any/4" in str(schedule) for schedule in planned)


def test_a_single_fault_that_never_fires_fails_the_campaign_and_says_how_to_replay_it():
    schedule = Schedule.parse("lookup die_after@tool:run/pay/1")
    played = Played(Trial(schedule, "trial-00001"), Evidence(), stuck=False)
    result = Result(Family.SINGLE, (played,))
    assert result.problems == [f"{Kind.DIE_AFTER}@tool:run/pay/1 never fired"]
    assert f"--replay '{schedule}'" in result.explain()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "begins with one of"),
        ("lookup explodes", "is no fault"),
        ("lookup die_after", "needs a point"),
        ("lookup edited@gate/any/1", "takes no point"),
        ("lookup without:luck", "guard"),
    ],
)
def test_a_mistyped_schedule_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Schedule.parse(text)
