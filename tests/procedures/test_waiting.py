"""A procedure that is halted on an unsettled step, that outlives its approval, or is cancelled."""

from datetime import timedelta

import pytest

from ringi import Agent, AmountCap
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.tool_requests import CallRequest
from ringi.gate.run_endings import close_after
from ringi.gate.runs.record import run_key
from ringi.loop.requests.run_access import cancel_run
from ringi.loop.session import Session
from ringi.operations import effects
from ringi.operations.erasure.sessions import erase_session
from ringi.testing import call
from ringi.testing.engine import Crash
from tests.procedures.company import (
    STEPS,
    Company,
    accept,
    lose_the_answer,
    onboard,
    outcomes,
    pay_all,
    refuse,
)
from tests.procedures.test_failures import OPERATOR, left

LICENCE = "tenant-a:E-7:grant_licence-v1"


def halted(sandbox, fault=accept, **options):
    company = Company(**options)
    company.faults["grant_licence"] = fault
    desk = sandbox(company.agent())
    return company, desk, desk.approve(onboard(desk, session_id="s"))


def resolve(desk, key, *, happened):
    desk.advance(timedelta(minutes=2))
    result = "Found." if happened else None
    effects.resolve(
        desk._deployment,
        OPERATOR,
        key,
        happened=happened,
        result=result,
        reason="Seen.",
        fence=None,
    )
    desk.advance(timedelta(minutes=1))


@pytest.mark.parametrize(("fault", "state"), [(lose_the_answer, "in_doubt"), (accept, "accepted")])
@pytest.mark.parametrize("happened", [True, False])
def test_an_unsettled_step_halts_it_until_the_settlement(sandbox, fault, state, happened):
    company, desk, run = halted(sandbox, fault)
    assert (run.status, run.approvals) == ("waiting", [])
    assert outcomes(run) == ["created", state, "pending"]
    assert desk.ask("Hello.", ["Hello."], session_id="s").status == "succeeded"
    assert not {"order_laptop", "close_account"} & set(company.done)

    resolve(desk, LICENCE, happened=happened)
    run = desk.refresh(run)
    assert run.status == "succeeded"
    assert outcomes(run) == (["created"] * 3 if happened else ["undone", "error", "not_run"])


def test_no_step_of_the_state_machine_runs_while_it_waits(sandbox, monkeypatch):
    _, desk, run = halted(sandbox)
    monkeypatch.setattr(desk._engine, "invoke", lambda *_: pytest.fail("A function ran."))
    for _ in range(5):
        desk.advance(timedelta(days=1))
    assert desk.refresh(run).status == "waiting"


def test_a_settlement_just_before_the_token_is_stored_is_not_lost(sandbox, monkeypatch):
    company = Company()
    company.faults["grant_licence"] = accept
    desk = sandbox(company.agent())
    run, invoke = onboard(desk), desk._engine.invoke

    def settle_first(task, retried):
        if task.kind == "park":
            settlement = {"happened": True, "result": "L-1", "reason": "Seen.", "fence": None}
            effects.resolve(desk._deployment, OPERATOR, LICENCE, **settlement)
        return invoke(task, retried)

    monkeypatch.setattr(desk._engine, "invoke", settle_first)
    assert desk.approve(run).status == "succeeded"


def test_an_undo_in_doubt_halts_the_undoing(sandbox):
    company = Company()
    company.faults |= {"order_laptop": refuse, "revoke_licence": lose_the_answer}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk))
    undo = run.calls[0].steps[1].undo
    assert (run.status, undo.outcome, "close_account" in company.done) == (
        "waiting",
        "in_doubt",
        False,
    )
    resolve(desk, undo.key, happened=True)
    assert outcomes(desk.refresh(run)) == ["undone", "undone", "error"]


@pytest.mark.parametrize("answer", ["approve", "reject", "nobody"])
def test_past_its_approvals_expiry_the_remaining_steps_need_a_new_one(sandbox, answer):
    company, desk, run = halted(sandbox)
    first = run.calls[0].approval_id
    desk.advance(timedelta(days=1, minutes=5))
    resolve(desk, LICENCE, happened=True)
    [approval] = desk.approvals(run)
    assert approval.id == desk.refresh(run).calls[0].approval_id != first
    assert [(step.number, step.tool) for step in approval.steps] == [(3, "order_laptop")]
    assert (approval.reasons[0].code, company.done) == ("procedure_resumed", list(STEPS[:2]))

    desk.advance(timedelta(days=2)) if answer == "nobody" else getattr(desk, answer)(run)
    if answer == "approve":
        assert outcomes(desk.refresh(run)) == ["created"] * 3
        assert desk.effects()[-1].approval_id == approval.id
    else:
        assert outcomes(desk.refresh(run)) == ["undone", "undone", "not_run"]


def test_an_undo_needs_no_new_approval_and_its_records_outlast_their_usual_time(sandbox):
    company = Company()
    company.faults["grant_licence"] = lose_the_answer
    desk = sandbox(company.agent(), conversation_days=2)
    run = desk.approve(onboard(desk))
    for _ in range(6 * 24):
        desk.advance(timedelta(hours=1))
    resolve(desk, LICENCE, happened=False)
    assert outcomes(desk.refresh(run)) == ["undone", "error", "not_run"]


def test_steps_that_run_on_a_later_day_count_against_that_day(sandbox):
    cap = {"pay": AmountCap(amount=lambda args: args.yen, per_tenant=1000)}
    company = Company("stop", amount_caps=cap, unattended=["pay_all"])
    company.faults["pay", "A1"] = accept
    desk = sandbox(company.agent())
    run = pay_all(desk, [1, 900])
    assert pay_all(desk, [100], "B").calls[0].error == "amount_cap"
    desk.advance(timedelta(days=1))
    assert pay_all(desk, [900], "C").calls[0].outcome == "created"
    resolve(desk, "tenant-a:A1:pay-v1", happened=True)
    assert outcomes(desk.refresh(run)) == ["created", "not_run"]


def test_cancelling_before_the_approval_ends_the_run_at_once(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = desk.cancel(onboard(desk))
    assert (run.status, company.log, left(desk)) == ("cancelled", [], [])
    assert "Nothing was changed" in run.answer


def test_cancelling_waits_for_the_unsettled_step_and_then_undoes(sandbox):
    company, desk, run = halted(sandbox)
    run = desk.cancel(run)
    desk.advance(timedelta(hours=1))
    assert (desk.refresh(run).status, run.cancelling, company.done) == (
        "waiting",
        True,
        list(STEPS[:2]),
    )
    resolve(desk, LICENCE, happened=True)
    run = desk.refresh(run)
    assert (run.status, outcomes(run)) == ("cancelled", ["undone", "undone", "not_run"])
    assert (company.standing(), left(desk)) == ({}, [])


def test_cancelling_while_the_last_step_is_under_way_undoes_that_one_too(sandbox):
    company = Company()
    company.faults["order_laptop"] = accept
    desk = sandbox(company.agent())
    run = desk.cancel(desk.approve(onboard(desk)))
    desk.settle("PO-1", happened=True, result="L-1")
    run = desk.refresh(run)
    assert (run.calls[0].error, outcomes(run)) == ("procedure_failed", ["undone"] * 3)


@pytest.mark.parametrize(
    ("step", "ends"),
    [
        ("grant_licence", [("undone", None), ("left", "no_undo"), ("not_done", None)]),
        ("order_laptop", [("undone", None), ("undone", None), ("left", "no_undo")]),
    ],
)
def test_cancelling_during_a_step_with_no_undo_leaves_only_that_step(sandbox, step, ends):
    company = Company(without_undo=[step])
    desk = sandbox(company.agent())
    run = onboard(desk)

    def cancel(_):
        cancel_run(desk._deployment, run.caller, run.id)

    company.faults[step] = cancel
    ended = desk.approve(run)
    assert (ended.status, ended.calls[0].error) == ("cancelled", "partly_done")
    assert (company.standing(), left(desk)) == ({(step, "E-7"): 1}, [ends])


def test_a_step_that_someone_undid_during_the_halt_is_not_reported_as_done(sandbox):
    _, desk, run = halted(sandbox)
    desk.approve(desk.undo("tenant-a:E-7:create_account-v1"))
    desk.settle("PO-1", happened=True, result="L-1")
    run = desk.refresh(run)
    assert (run.calls[0].error, outcomes(run)) == ("partly_done", ["undone", "created", "created"])
    assert left(desk) == [[("undone", None), ("left", None), ("left", None)]]


def test_cancelling_withdraws_a_new_approval_and_undoes(sandbox):
    company, desk, run = halted(sandbox)
    desk.advance(timedelta(days=2))
    resolve(desk, LICENCE, happened=True)
    assert desk.refresh(run).approvals
    run = desk.cancel(run)
    assert (run.status, run.approvals, company.standing()) == ("cancelled", [], {})


def test_a_cancellation_just_before_a_steps_claim_stops_that_step(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    company.failing_checks["grant_licence"] = lambda _: cancel_run(
        desk._deployment, run.caller, run.id
    )
    assert desk.approve(run).status == "cancelled"
    assert company.done == ["create_account", "close_account"]


def test_cancelling_the_root_winds_down_a_delegates_procedure(sandbox):
    company = Company()
    company.faults["grant_licence"] = accept
    desk = sandbox(Agent(name="top", instructions="Help.", delegates=[company.agent()]))
    script = {"top": [call("ask_desk", task="Go.")], "desk": [call("onboard", employee="E-7")]}
    run = desk.cancel(desk.approve(desk.ask("Go.", script)))
    desk.advance(timedelta(hours=1))
    assert desk.refresh(run).status == "waiting"
    resolve(desk, LICENCE, happened=True)
    run = desk.refresh(run)
    assert (run.status, company.standing()) == ("cancelled", {})
    assert run.answer.count("and then undone") == 2


def test_a_step_that_never_answered_cannot_run_late(sandbox, monkeypatch):
    company = Company()
    company.faults["close_account"] = accept
    desk = sandbox(company.agent())
    run, deliver = onboard(desk), desk._engine._deliver

    def unreachable(task, retried):
        return None if task.item.call.tool == "grant_licence" else deliver(task, retried)

    monkeypatch.setattr(desk._engine, "_deliver", unreachable)
    assert desk.approve(run).status == "waiting"
    late = CallRef(tenant="tenant-a", run_id=run.id, tool="grant_licence", step=1, index=1002)
    company.log.append(("create_account", "E-7"))
    desk._engine.deliver(CallRequest(phase="run", agent="desk", call=late), 1)
    assert "grant_licence" not in company.done


def test_a_crash_in_a_step_is_never_followed_by_a_second_try(sandbox):
    def crash(call):
        raise Crash

    company, _, run = halted(sandbox, crash)
    assert (outcomes(run), company.done) == (["created", "in_doubt", "pending"], ["create_account"])


@pytest.mark.parametrize("cancelled", [False, True])
def test_if_its_execution_dies_operators_are_told_what_is_left(sandbox, cancelled):
    _, desk, run = halted(sandbox)
    if cancelled:
        desk.cancel(run)
    close_after(desk._deployment, run_key("tenant-a", run.id), "ABORTED")
    run = desk.refresh(run)
    assert (run.calls[0].error, outcomes(run)) == (
        "partly_done",
        ["created", "accepted", "not_run"],
    )
    assert "Nothing was changed" not in run.answer
    assert left(desk) == [[("left", None), ("unsettled", None), ("not_done", None)]]
    resolve(desk, LICENCE, happened=False)
    assert left(desk) == [[("left", None), ("not_done", None), ("not_done", None)]]


def test_erasing_the_session_leaves_no_text_of_any_step_outside_the_ledger(sandbox):
    company = Company()
    company.faults |= {"order_laptop": refuse, "close_account": accept}
    desk = sandbox(company.agent())
    run = desk.approve(onboard(desk, "needle", session_id="s"))
    session = Session(tenant="tenant-a", user=run.caller.user, agent="desk", id="s")
    assert erase_session(desk._deployment, run.caller, session, desk._engine.now() + 60)
    holders = {
        table
        for table, name in desk._deployment.wiring.tables.items()
        if "needle" in str(desk._store.rows(name))
    }
    assert holders == {"ledger", "approvals", "audit"}
    assert left(desk) == [[("unsettled", None), ("undone", None), ("not_done", None)]]
