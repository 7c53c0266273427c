"""What happens before a procedure's first step: validation, checks, the policy and one approval."""

from datetime import timedelta

import pytest

from ringi import (
    Agent,
    AmountCap,
    Caller,
    Checked,
    DefinitionError,
    Deny,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Step,
    anyone,
    procedure,
    tool,
)
from ringi.testing import Refused, call
from tests.procedures.company import STEPS, UNDOS, Company, onboard, outcomes, pay_all, refuse

CAP = {"pay": AmountCap(amount=lambda args: args.yen, per_tenant=1000)}


def person(user, *groups):
    return Caller(tenant="tenant-a", user=user, groups=groups)


def test_one_approval_shows_every_step_and_its_undo_and_nothing_runs_before_it(sandbox):
    company = Company(without_undo=["order_laptop"])
    company.previews["grant_licence"] = {"seats_left": 3}
    desk = sandbox(company.agent())
    run = onboard(desk)
    [approval] = desk.approvals(run)
    assert (run.status, company.log, approval.tool) == ("waiting", [], "onboard")
    assert [(s.tool, s.undo, s.key) for s in approval.steps] == [
        ("create_account", "close_account", "tenant-a:E-7:create_account-v1"),
        ("grant_licence", "revoke_licence", "tenant-a:E-7:grant_licence-v1"),
        ("order_laptop", None, "tenant-a:E-7:order_laptop-v1"),
    ]
    assert approval.steps[1].preview == {"seats_left": 3}
    assert [reason.code for reason in approval.reasons] == ["human_approval"]

    run = desk.approve(run)
    assert (run.status, run.calls[0].outcome) == ("succeeded", "created")
    assert company.done == list(STEPS)
    assert {effect.approval_id for effect in desk.effects()} == {approval.id}
    assert run.calls[0].result["steps"][2]["result"] == "order_laptop E-7"


def test_the_digest_covers_each_steps_preview_and_undo(sandbox):
    digests = set()
    for preview, without in (({}, ()), ({}, ()), ({"seats": 1}, ()), ({}, ["grant_licence"])):
        company = Company(without_undo=without)
        company.previews["order_laptop"] = preview
        desk = sandbox(company.agent())
        digests.add(desk.approvals(onboard(desk))[0].digest)
    assert len(digests) == 3


def test_a_rejection_runs_nothing_and_an_edit_is_refused(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    assert not desk.approvals(run)[0].can_edit
    with pytest.raises(Refused, match="edit_changes_key"):
        desk.edit(run, {"employee": "E-8"})
    assert (desk.reject(run).calls[0].outcome, company.log) == ("rejected", [])


@pytest.mark.parametrize("name", ["grant_licence", "revoke_licence"])
def test_the_approval_needs_the_group_of_each_step_and_each_undo(sandbox, name):
    company = Company(groups={name: "it"})
    desk = sandbox(company.agent())
    run = onboard(desk)
    assert (desk.approve(run, by=person("ann", "approvers")).status, company.log) == ("waiting", [])
    with pytest.raises(Refused):
        desk.approve(run, by=person("amy", "approvers"))
    assert desk.approve(run, by=person("bob", "it")).calls[0].outcome == "created"


def test_each_steps_route_gets_the_people_whom_its_own_check_named(sandbox):
    @tool(
        effect=Effect(operation="raise", entity="name"),
        check=lambda args, call: Checked(people={"manager": [f"boss-of-{args.name}"]}),
    )
    def give_raise(name: str) -> str:
        """Give a raise."""
        return name

    rule = Rule(give_raise, when=lambda *_: True, then=Review("Pay.", route=[Stage("manager")]))
    steps = [Step(give_raise, name=name) for name in "ab"]
    desk = sandbox(holding(lambda: steps, [give_raise], unattended=["several"], rules=[rule]))
    run = desk.ask("Go.", [call("several"), "OK."])
    assert desk.approve(run, by=person("boss-of-a")).status == "waiting"
    assert desk.approve(run, by=person("boss-of-b")).calls[0].outcome == "created"


def test_a_steps_rule_sends_an_unattended_procedure_to_review(sandbox):
    company = Company(unattended=["pay_all"])
    large = Review("Large.", approvers=2)
    rule = Rule(company.tools["pay"], when=lambda args, _: args.yen > 500, then=large)
    desk = sandbox(company.agent(rules=[rule]))
    assert pay_all(desk, [1, 2]).calls[0].outcome == "created"
    run = desk.approve(pay_all(desk, [1, 501], "B"))
    assert (run.status, len(company.log)) == ("waiting", 2)
    assert desk.approve(run).calls[0].outcome == "created"


def test_a_step_that_the_policy_lists_keeps_its_own_gate(sandbox):
    company = Company(unattended=["onboard"], approval_required=["order_laptop"])
    desk = sandbox(company.agent())
    [reason] = desk.approvals(onboard(desk))[0].reasons
    assert (reason.code, "order_laptop" in reason.message, company.log) == (
        "step_approval",
        True,
        [],
    )


def test_a_step_that_repeats_an_effect_goes_to_a_person_who_sees_the_earlier_one(sandbox):
    @tool(effect=Effect(operation="refund", entity="order", again=Review("Again.")), check=anyone)
    def refund(order: str, yen: int) -> int:
        """Refund a part."""
        return yen

    amounts = [2, 1]
    steps = lambda: [Step(refund, order="O-1", yen=amounts.pop())]  # noqa: E731
    desk = sandbox(holding(steps, [refund], unattended=["several"]))
    first, second = (desk.ask("Go.", [call("several"), "OK."]) for _ in range(2))
    [earlier] = desk.approvals(second)[0].earlier_effects
    assert (first.status, earlier.arguments["yen"]) == ("succeeded", 1)
    assert desk.approve(second).calls[0].steps[0].key == "tenant-a:O-1:refund-v2"


def test_a_self_confirmed_procedure_waits_for_its_requester(sandbox):
    desk = sandbox(Company(self_confirmed=["onboard"]).agent())
    run = onboard(desk)
    assert desk.approvals(run)[0].by_requester
    assert desk.approve(run).calls[0].outcome == "created"


@pytest.mark.parametrize("on_failure", ["undo", "continue"])
def test_a_denied_step_refuses_the_whole_procedure_before_anyone_is_asked(sandbox, on_failure):
    company = Company(on_failure)
    rule = Rule(company.tools["pay"], when=lambda args, _: args.yen > 500, then=Deny("Too much."))
    run = pay_all(sandbox(company.agent(rules=[rule])), [1, 501, 2])
    assert (run.status, run.calls[0].error, company.log) == ("succeeded", "denied_by_rule", [])
    assert outcomes(run) == ["not_run", "denied", "not_run"]
    assert "step 2 (pay)" in run.calls[0].message


def test_a_failed_check_refuses_the_whole_procedure(sandbox):
    company = Company()
    company.failing_checks["order_laptop"] = refuse
    run = onboard(sandbox(company.agent()))
    assert (run.calls[0].error, run.calls[0].approval_id, company.log) == ("refused", None, [])


def test_a_batch_leaves_out_an_item_that_fails_its_check_and_tells_the_approver(sandbox):
    company = Company("continue")
    company.failing_checks["pay", "A2"] = refuse
    desk = sandbox(company.agent())
    run = pay_all(desk, [1, 2, 3])
    assert [step.skipped for step in desk.approvals(run)[0].steps] == [None, "refused", None]
    company.failing_checks.clear()
    assert outcomes(desk.approve(run)) == ["created", "error", "created"]


def test_a_model_cannot_call_a_tool_that_only_a_procedure_uses(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    calls = [call(name, employee="E-7") for name in (STEPS[0], UNDOS[0])]
    assert {each.error for each in desk.ask("Go.", [calls, "No."]).calls} == {"tool_not_allowed"}


def test_amounts_that_only_fit_one_by_one_are_refused_before_anyone_is_asked(sandbox):
    company = Company("continue", amount_caps=CAP)
    run = pay_all(sandbox(company.agent()), [400, 400, 400])
    assert (run.calls[0].error, run.calls[0].approval_id, company.log) == ("amount_cap", None, [])


def test_all_amounts_are_reserved_before_the_first_step(sandbox):
    company = Company(amount_caps=CAP)
    desk = sandbox(company.agent())
    first, second = pay_all(desk, [300, 300]), pay_all(desk, [300, 300], "B")
    assert desk.approve(first).calls[0].outcome == "created"
    assert (desk.approve(second).calls[0].error, len(company.log)) == ("amount_cap", 2)
    assert desk.approve(pay_all(desk, [200, 200], "C")).calls[0].outcome == "created"


@pytest.mark.parametrize("where", ["faults", "failing_checks"])
def test_only_the_steps_that_were_done_keep_their_amounts(sandbox, where):
    company = Company("stop", amount_caps=CAP)
    desk = sandbox(company.agent())
    run = pay_all(desk, [100, 300, 500])
    getattr(company, where)["pay", "A2"] = refuse
    assert outcomes(desk.approve(run)) == ["created", "error", "not_run"]
    assert pay_all(desk, [901], "B").calls[0].error == "amount_cap"
    assert desk.approve(pay_all(desk, [900], "C")).calls[0].outcome == "created"


def test_more_than_100_steps_are_refused_before_any_approval(sandbox):
    company = Company()
    run = pay_all(sandbox(company.agent()), [1] * 101)
    assert (run.status, run.calls[0].error, company.log) == ("succeeded", "too_many_steps", [])


def test_one_run_cannot_list_steps_without_end(sandbox, monkeypatch):
    monkeypatch.setattr("ringi.gate.procedures.planning.MAX_STEPS_IN_A_RUN", 3)
    desk = sandbox(Company(unattended=["pay_all"]).agent())
    run = desk.ask("Go.", [*(call("pay_all", amounts=[1, 1], batch=b) for b in "AB"), "OK."])
    assert [each.error for each in run.calls] == [None, "too_many_steps"]


def test_a_procedure_with_no_steps_asks_nobody(sandbox):
    run = pay_all(sandbox(Company().agent()), [])
    assert (run.status, run.calls[0].outcome) == ("succeeded", "ok")


def test_the_procedures_own_check_runs_again_before_its_first_step(sandbox):
    allowed = [True]
    company = Company(check=lambda args, call: None if allowed else refuse(call))
    desk = sandbox(company.agent())
    run = onboard(desk)
    allowed.clear()
    assert (desk.approve(run).calls[0].error, company.log) == ("refused", [])


def test_an_approval_that_expires_runs_nothing(sandbox):
    company = Company()
    desk = sandbox(company.agent())
    run = onboard(desk)
    desk.advance(timedelta(days=2))
    assert (desk.refresh(run).calls[0].outcome, company.log) == ("expired", [])


@tool(effect=Effect(operation="note", entity="name"), check=anyone)
def note(name: str, text: str = "") -> str:
    """Write a note."""
    return name


@tool(effect=Effect(operation="unchecked", entity="name"))
def unchecked(name: str) -> str:
    """Write with no check."""
    return name


@tool(read_only=True)
def look() -> str:
    """Read."""
    return ""


def holding(steps, uses=(note,), **policy):
    @procedure(uses=list(uses))
    def several() -> list[Step]:
        """Do several things."""
        return steps()

    return Agent(name="desk", instructions="Help.", tools=[several], policy=Policy(**policy))


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        (lambda: [Step(note, name="a"), Step(note, name=7)], "invalid_arguments"),
        (lambda: [Step(note, name="a"), Step(unchecked, name="b")], "tool_not_allowed"),
        (lambda: [Step(note, name="a"), Step(note, name="a", text="x")], "conflict"),
        (lambda: [Step(note, name="a"), Step(note, name="Ａ")], "conflict"),
        (lambda: [Step(note, name="a", text="x" * 200_000)], "preview_too_large"),
        (lambda: [("note", {"name": "a"})], "invalid_steps"),
        (lambda: None, "invalid_steps"),
        (lambda: 1 / 0, "tool_failed"),
    ],
)
def test_a_bad_list_of_steps_runs_none_of_them(sandbox, steps, error):
    desk = sandbox(holding(steps, unattended=["several"]))
    run = desk.ask("Go.", [call("several"), "No."])
    assert (run.calls[0].error, run.calls[0].uncertain, desk.effects()) == (error, False, [])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_write_that_a_procedure_calls_by_mistake_does_not_run(sandbox, is_async):
    booked = []

    @tool(effect=Effect(operation="book", entity="trip"))
    def book(trip: str) -> None:
        """Book a trip."""
        booked.append(trip)

    def steps():
        look()
        return [book(trip="T-1")]

    async def async_steps():
        return steps()

    desk = sandbox(
        holding(async_steps if is_async else steps, [book], approval_required=["several"])
    )
    [refused] = desk.ask("Go.", [call("several"), "No."]).calls
    assert (refused.error, booked) == ("invalid_steps", [])
    assert "Return Step(book, …)" in refused.message
    book(trip="T-2")
    assert booked == ["T-2"]


def test_a_step_whose_tool_is_missing_from_uses_says_so(sandbox):
    desk = sandbox(holding(lambda: [Step(unchecked, name="a")], unattended=["several"]))
    assert desk.ask("Go.", [call("several"), "No."]).calls[0].message == (
        "No step ran, because step 1 was refused. "
        "The procedure does not list this tool in its uses."
    )


def test_the_sandbox_says_why_someone_cannot_approve(sandbox):
    desk = sandbox(Company().agent())
    run = onboard(desk)
    with pytest.raises(TypeError, match="by takes a Caller"):
        desk.approve(run, by="mori")
    with pytest.raises(Refused, match="An approver must be in: approvers"):
        desk.approve(run, by=person("mori", "operators"))


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: holding(list), "exactly one of"),
        (lambda: holding(list, uses=[look]), "no Effect"),
        (lambda: holding(list, uses=[]), "1 to 20"),
        (lambda: holding(list, uses=["note"]), "uses"),
        (lambda: holding(list, uses=[Company().tools["onboard"]]), "is a procedure"),
        (lambda: holding(list, uses=[unchecked], unattended=["several"]), "has no check"),
        (lambda: Company(max_tool_calls=101).agent(), "max_tool_calls at 100"),
        (lambda: Company("retry"), "on_failure"),
    ],
)
def test_a_mistake_in_the_definition_is_named_at_import(define, message):
    with pytest.raises(DefinitionError, match=message):
        define()


def test_a_delegates_procedure_is_no_way_around_an_approval():
    company = Company(unattended=["onboard"])
    own = {"tools": [company.tools[STEPS[0]]], "policy": Policy(approval_required=[STEPS[0]])}
    with pytest.raises(DefinitionError, match="could have desk call it with none"):
        Agent(name="top", instructions="Help.", delegates=[company.agent()], **own)


def test_a_procedures_route_stands_in_for_the_default_group_of_its_steps_and_no_other(sandbox):
    company = Company(groups={"order_laptop": "finance"})
    review = Review("New staff.", route=[Stage("people", group="hr")])
    rule = Rule(company.tools["onboard"], when=lambda *_: True, then=review)
    desk = sandbox(company.agent(rules=[rule]))
    run = onboard(desk)
    assert [stage.name for stage in desk.approvals(run)[0].route] == ["people", "finance"]
    assert outcomes(desk.approve(desk.approve(run))) == ["created"] * 3
