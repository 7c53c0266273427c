"""What a procedure does after a step has failed for certain."""

from dataclasses import replace
from datetime import timedelta

import pytest

from ringi import Caller, Deny, Review, Rule
from ringi.core.audit_events import read_trail
from ringi.definitions.catalog import Catalog
from ringi.gate.limits.breakers import Circuit
from ringi.operations import procedures
from ringi.operations.pauses import set_pause
from ringi.testing import Refused, call
from tests.procedures.company import STEPS, Company, onboard, outcomes, pay_all, refuse

OPERATOR = Caller(tenant="tenant-a", user="olga", groups=("operators",))


def left(desk):
    return [[(step.state, step.why) for step in each.steps] for each in desk.procedures()]


def test_finished_steps_are_undone_in_reverse_order_under_the_same_approval(sandbox):
    company = Company()
    company.faults["order_laptop"] = refuse
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    assert company.done == ["create_account", "grant_licence", "revoke_licence", "close_account"]
    assert (run.status, run.calls[0].error) == ("succeeded", "procedure_failed")
    assert (outcomes(run), left(desk)) == (["undone", "undone", "error"], [])
    assert {effect.approval_id for effect in desk.effects()} == {run.calls[0].approval_id}
    assert run.notice.split("\n") == [
        "Not done: onboard.",
        "Step 1, create_account (tenant-a:E-7:create_account-v1): done, and then undone.",
        "Step 2, grant_licence (tenant-a:E-7:grant_licence-v1): done, and then undone.",
        "Step 3, order_laptop (E-7): not done. It failed (refused).",
    ]

    company.faults.clear()
    assert outcomes(desk.approve(onboard(desk))) == ["created"] * 3
    assert set(company.standing().values()) == {1}


def test_each_step_and_undo_has_its_own_audit_events(sandbox):
    company = Company()
    company.faults["grant_licence"] = refuse
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    events = [(e.detail.get("tool"), e.type) for e in read_trail(desk._store, "tenant-a", run.id)]
    for tool, end in [
        ("create_account", "done"),
        ("grant_licence", "failed"),
        ("close_account", "done"),
    ]:
        assert {
            (tool, kind) for kind in ("policy.decided", "effect.claimed", f"effect.{end}")
        } < set(events)
    assert events.count(("onboard", "procedure.started")) == 1
    assert events.count(("onboard", "procedure.ended")) == 1


def test_stop_leaves_the_finished_steps_and_a_second_call_takes_up_the_rest(sandbox):
    company = Company("stop")
    company.faults["grant_licence"] = refuse
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    assert (run.calls[0].error, outcomes(run)) == ("partly_done", ["created", "error", "not_run"])
    assert left(desk) == [[("left", None), ("not_done", None), ("not_done", None)]]
    company.faults.clear()
    assert outcomes(desk.approve(onboard(desk))) == ["replayed", "created", "created"]
    assert company.done == list(STEPS)


def test_continue_runs_the_other_items_and_troubles_no_operator(sandbox):
    company = Company("continue")
    company.faults["pay", "A2"] = refuse
    desk = sandbox(company.agent())
    run = desk.approve(pay_all(desk, [1, 2, 3]))
    assert (outcomes(run), left(desk)) == (["created", "error", "created"], [])
    assert run.notice.startswith("Only partly done: pay_all.")


def test_a_repeat_replays_and_asks_nobody(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    desk.approve(onboard(desk))
    run = onboard(desk)
    assert (run.calls[0].outcome, outcomes(run)) == ("replayed", ["replayed"] * 3)
    assert company.done == list(STEPS)


@pytest.mark.parametrize("when", ["before the proposal", "while it waits"])
def test_a_step_that_replayed_an_earlier_effect_is_not_undone(sandbox, when):
    company = Company()
    company.faults["order_laptop"] = refuse
    desk = sandbox(company.agent("create_account"))
    run = onboard(desk) if when == "while it waits" else None
    desk.approve(desk.ask("Go.", [call("create_account", employee="E-7"), "OK."]))
    run = desk.approve(run or onboard(desk))
    assert (outcomes(run), left(desk)) == (["replayed", "undone", "error"], [])
    assert company.done == ["create_account", "grant_licence", "revoke_licence"]
    assert (run.calls[0].steps[0].undo, run.calls[0].steps[0].left) == (None, False)


def test_operators_are_told_exactly_what_could_not_be_undone(sandbox):
    company = Company(without_undo=["create_account"])
    company.faults |= {"order_laptop": refuse, "revoke_licence": refuse}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    assert run.calls[0].error == "partly_done"
    assert [step.left for step in run.calls[0].steps] == [True, True, False]
    assert left(desk) == [[("left", "no_undo"), ("left", "refused"), ("not_done", None)]]
    assert run.notice.count("could not be undone") == 2
    assert "procedure.needs_operator" in {
        e.type for e in read_trail(desk._store, "tenant-a", run.id)
    }

    deployment, call_id = desk._deployment, run.calls[0].id
    for stranger in (OPERATOR.but(groups=()), OPERATOR.but(tenant="tenant-b")):
        with pytest.raises(Refused):
            procedures.resolve(deployment, stranger, call_id, "Not mine.")
    for _ in range(2):
        assert procedures.resolve(deployment, OPERATOR, call_id, "By hand.").status == "resolved"
    assert left(desk) == []


def test_an_undo_that_fails_does_not_keep_earlier_steps_from_being_undone(sandbox):
    company = Company()
    company.faults["order_laptop"] = company.failing_checks["revoke_licence"] = refuse
    desk = sandbox(company.agent())
    assert outcomes(desk.approve(onboard(desk))) == ["undone", "created", "error"]
    assert left(desk) == [[("undone", None), ("left", "refused"), ("not_done", None)]]


def test_a_step_whose_preview_changed_after_the_approval_does_not_run(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    company.previews["grant_licence"] = {"price": 2}
    run = desk.approve(run)
    assert (run.calls[0].steps[1].error, company.done) == (
        "stale",
        ["create_account", "close_account"],
    )


def test_at_its_turn_a_check_counts_on_no_earlier_step(sandbox):
    company = Company("continue")
    company.faults["create_account"] = refuse
    desk = sandbox(company.agent())
    assert desk.approve(onboard(desk)).calls[0].steps[1].error == "no_account"


@pytest.mark.parametrize(
    ("then", "error"),
    [(Deny("No."), "denied_by_rule"), (Review("More.", approvers=2), "definition_changed")],
)
def test_a_policy_that_is_tightened_meanwhile_applies_at_the_steps_turn(sandbox, then, error):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    rule = Rule(company.tools["order_laptop"], when=lambda args, _: True, then=then)
    catalog = Catalog.of([company.agent(rules=[rule])], desk._options)
    desk._deployment = desk._engine.deployment = replace(desk._deployment, catalog=catalog)
    run = desk.approve(run)
    assert (run.calls[0].steps[2].error, company.standing()) == (error, {})


def test_pausing_the_procedure_stops_it_between_steps(sandbox):
    company = Company()
    desk = sandbox(company.agent())

    def pause(call):
        set_pause(desk._deployment, OPERATOR, "tool", "onboard", reason="Stop.")

    company.faults["create_account"] = pause
    assert outcomes(desk.approve(onboard(desk))) == ["undone", "not_run", "not_run"]


def test_nobody_can_approve_while_a_steps_tool_is_paused(sandbox):
    desk = sandbox(Company().agent())
    run = onboard(desk)
    set_pause(desk._deployment, OPERATOR, "tool", "order_laptop", reason="Stop.")
    with pytest.raises(Refused, match="paused"):
        desk.approve(run)


def test_a_procedure_waits_behind_a_write_that_its_breaker_holds(sandbox):
    company = Company()
    desk = sandbox(company.agent("pay"))
    run = desk.ask(
        "Go.", [[call("pay", invoice="I", yen=1), call("onboard", employee="E-7")], "OK."]
    )
    deliver, opened = desk._engine._deliver, []

    def open_the_breaker_first(task, retried):
        if not opened:
            opened.append(
                Circuit(tenant="tenant-a", tool="pay", open_until=desk._engine.now() + 60)
            )
            desk._store.commit(opened)
        return deliver(task, retried)

    desk._engine._deliver = open_the_breaker_first
    assert (desk.approve(run).status, company.log) == ("waiting", [])
    desk.advance(timedelta(seconds=61))
    assert company.done == ["pay", *STEPS]


def test_an_approved_step_waits_for_its_breaker(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    until = desk._engine.now() + 60
    desk._store.commit([Circuit(tenant="tenant-a", tool="grant_licence", open_until=until)])
    assert (desk.approve(run).status, company.done) == ("waiting", ["create_account"])
    desk.advance(timedelta(seconds=61))
    assert outcomes(desk.refresh(run)) == ["created"] * 3


def test_writes_beside_a_procedure_run_in_the_order_of_the_reply(sandbox):
    company = Company(unattended=["pay", "pay_all"])
    desk = sandbox(company.agent("pay"))
    reply = [
        call("pay", invoice="first", yen=1),
        call("onboard", employee="E-7"),
        call("pay", invoice="between", yen=1),
        call("pay_all", amounts=[1]),
        call("pay", invoice="last", yen=1),
    ]
    run = desk.ask("Go.", [reply, "OK."])
    assert company.log == []
    assert {each.outcome for each in desk.approve(run).calls} == {"created"}
    assert [entity for _, entity in company.log] == ["first", *["E-7"] * 3, "between", "A1", "last"]


def test_a_toolbox_gives_the_same_account_in_japanese(sandbox):
    company = Company()
    company.faults["grant_licence"] = refuse
    office = sandbox(company.toolbox())
    run = office.approve(office.call("onboard", {"employee": "E-7"}, reason="入社のため"))
    assert outcomes(run) == ["undone", "error", "not_run"]
    assert "実行後に取り消しました" in run.answer
    assert "変更は行われていません" not in run.answer


def test_a_toolboxs_retry_attaches_until_a_step_has_been_reversed(sandbox):
    company = Company()
    office = sandbox(company.toolbox("cancel_order"))
    first = office.approve(office.call("onboard", {"employee": "E-7"}))
    assert office.call("onboard", {"employee": "E-7"}).id == first.id
    office.approve(office.call("cancel_order", {"employee": "E-7"}))
    again = office.approve(office.call("onboard", {"employee": "E-7"}))
    assert outcomes(again) == ["replayed", "replayed", "created"]
