"""A check that allows for what earlier steps will have done."""

import pytest

from ringi import (
    Agent,
    Checked,
    Effect,
    Policy,
    PreconditionFailed,
    Step,
    procedure,
    tool,
)
from ringi.testing import call
from tests.procedures.company import outcomes


def desk_of(sandbox, steps, *tools):
    names = [each.name for each in (steps, *tools)]
    policy = Policy(approval_required=names)
    return sandbox(Agent(name="desk", instructions="Help.", tools=[steps, *tools], policy=policy))


def ask(desk, name, **arguments):
    return desk.ask("Do it.", [call(name, **arguments), "OK."])


def payer(sandbox, balance, paid):
    def has_the_funds(args, call):
        left = balance - sum(paid) - sum(step.yen for step in call.earlier_steps(pay))
        if args.yen > left:
            raise PreconditionFailed("no_funds", "There is too little left.")
        return Checked(preview={"left": left})

    @tool(effect=Effect(operation="pay", entity="invoice"), check=has_the_funds)
    def pay(invoice: str, yen: int) -> None:
        """Pay an invoice."""
        paid.append(yen)

    @procedure(uses=[pay], on_failure="continue")
    def pay_all(amounts: list[int]) -> list[Step]:
        """Pay some invoices."""
        return [Step(pay, invoice=f"A{n}", yen=yen) for n, yen in enumerate(amounts, 1)]

    return desk_of(sandbox, pay_all, pay)


def test_a_step_that_is_replayed_is_not_counted_a_second_time(sandbox):
    desk = payer(sandbox, 1000, paid := [])
    desk.approve(ask(desk, "pay", invoice="A1", yen=600))
    run = desk.approve(ask(desk, "pay_all", amounts=[600, 300]))
    assert (outcomes(run), paid) == (["replayed", "created"], [600, 300])


def test_a_step_that_is_left_out_is_not_counted(sandbox):
    desk = payer(sandbox, 1000, paid := [])
    run = ask(desk, "pay_all", amounts=[500, 600, *[10] * 10, 401, 400])
    shown = desk.approvals(run)[0].steps
    assert [step.number for step in shown if step.skipped] == [2, 13]
    assert shown[-1].preview == {"left": 400}
    desk.approve(run)
    assert paid == [500, *[10] * 10, 400]


class Staff:
    """One row, whose version moves with each change."""

    def __init__(self, sandbox):
        self.row = {"updated_at": 1}

        def as_it_is(args, call):
            return Checked(version=self.row["updated_at"])

        def after_any_title(args, call):
            version = None if call.earlier_steps(set_title) else self.row["updated_at"]
            return Checked(version=version, preview={"grade": self.row.get("grade")})

        @tool(effect=Effect(operation="title", entity="employee", repeatable=True), check=as_it_is)
        def set_title(employee: str, title: str) -> None:
            """Change a title."""
            self.change(title=title)

        effect = Effect(operation="salary", entity="employee", repeatable=True)

        @tool(effect=effect, check=after_any_title)
        def set_salary(employee: str, yen: int) -> None:
            """Change a salary."""
            self.change(yen=yen)

        @procedure(uses=[set_title, set_salary], on_failure="stop")
        def promote(title: str, yen: int) -> list[Step]:
            """Promote E-7."""
            return [
                Step(set_title, employee="E-7", title=title),
                Step(set_salary, employee="E-7", yen=yen),
            ]

        self.desk = desk_of(sandbox, promote, set_salary)

    def change(self, **fields):
        self.row |= {**fields, "updated_at": self.row["updated_at"] + 1}

    def promote(self, title="Lead", yen=9):
        return ask(self.desk, "promote", title=title, yen=yen)

    def set_salary(self, yen):
        return ask(self.desk, "set_salary", employee="E-7", yen=yen)


@pytest.fixture
def staff(sandbox):
    return Staff(sandbox)


def test_a_step_may_leave_open_a_version_that_an_earlier_step_changes(staff):
    for title, yen in (("Lead", 9), ("Head", 12)):
        waiting = staff.promote(title, yen)
        shown = [step.key for step in staff.desk.approvals(waiting)[0].steps]
        run = staff.desk.approve(waiting)
        assert (outcomes(run), staff.row["yen"]) == (["created"] * 2, yen)
        assert [step.key for step in run.calls[0].steps] == shown
    assert staff.desk.approve(staff.set_salary(15)).calls[0].key == "tenant-a:E-7:salary-v5"


def test_its_preview_is_still_held_to_what_was_approved(staff):
    waiting = staff.promote()
    staff.row["grade"] = "A"
    assert [step.error for step in staff.desk.approve(waiting).calls[0].steps] == [None, "stale"]


def test_a_call_that_read_the_version_from_which_the_step_began_does_not_run(staff):
    staff.desk.approve(staff.promote())
    staff.row["updated_at"] = 2  # as a replica that lags would say
    assert staff.set_salary(1).calls[0].outcome == "conflict"


def test_the_step_does_not_begin_from_a_version_that_another_call_has_used(staff):
    staff.row["updated_at"] = 2
    staff.desk.approve(staff.set_salary(1))
    staff.row["updated_at"] = 1  # so that the first step brings it to 2 again
    run = staff.desk.approve(staff.promote())
    assert (run.calls[0].steps[1].error, staff.row["yen"]) == ("stale", 1)


def test_a_step_that_follows_no_other_must_give_its_version(sandbox):
    @tool(
        effect=Effect(operation="restart", entity="host", repeatable=True),
        check=lambda args, call: Checked(),
    )
    def restart(host: str) -> None:
        """Restart a host."""

    @procedure(uses=[restart])
    def restart_all() -> list[Step]:
        """Restart the hosts."""
        return [Step(restart, host="a")]

    assert ask(desk_of(sandbox, restart_all), "restart_all").calls[0].error == "invalid_version"
