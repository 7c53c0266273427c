"""One agent that uses procedures, undo, `Accepted` and `again` together, as the manual has them."""

import pytest

from ringi import Accepted, Agent, Effect, Policy, Review, Step, ToolError, procedure, tool
from ringi.testing import call
from tests.onboard.story import outcomes


class Office:
    def __init__(self, sandbox):
        self.log, self.bank_is_open = [], True

        def write(name, undo=None):
            def change(employee: str) -> None:
                """Change one system."""
                self.log.append(name)

            change.__name__ = name
            return tool(effect=Effect(operation=name, entity="employee", undo=undo))(change)

        enable = write("enable")
        disable, revoke = write("disable", enable), write("revoke", write("grant"))

        @tool(effect=Effect(operation="pay", entity="employee", again=Review("Paid before.")))
        def pay(employee: str, yen: int) -> str | Accepted:
            """Pay an employee's expenses."""
            if not self.bank_is_open:
                raise ToolError("declined", "The bank declined it.")
            self.log.append(yen)
            return Accepted(f"T-{employee}-{yen}")

        @procedure(uses=[disable, revoke, pay])
        def offboard(employee: str, yen: int) -> list[Step]:
            """See an employee off."""
            first = [Step(each, employee=employee) for each in (disable, revoke)]
            return [*first, Step(pay, employee=employee, yen=yen)]

        policy = Policy(approval_required=["offboard", "enable"])
        self.desk = sandbox(
            Agent(name="it", instructions="Help.", tools=[offboard, enable], policy=policy)
        )

    def do(self, name, **arguments):
        run = self.desk.ask("Do it.", [call(name, **{"employee": "E-7"} | arguments), "OK."])
        return self.desk.approve(run)

    def offboard(self, yen, employee="E-7"):
        run = self.do("offboard", employee=employee, yen=yen)
        if run.halted:
            self.desk.settle(f"T-{employee}-{yen}", happened=True)
        return self.desk.refresh(run)


@pytest.fixture
def office(sandbox):
    return Office(sandbox)


def test_it_takes_one_approval_and_a_failed_payment_undoes_the_rest(office):
    office.bank_is_open = False
    assert outcomes(office.offboard(900)) == ["undone", "undone", "error"]
    assert office.log == ["disable", "revoke", "grant", "enable"]


def test_an_account_that_was_enabled_again_is_disabled_by_a_second_offboarding(office):
    office.offboard(900)
    office.do("enable")
    assert outcomes(office.offboard(900)) == ["created", "replayed", "replayed"]
    assert office.log == ["disable", "revoke", 900, "enable", "disable"]


def test_transfers_that_are_under_way_do_not_open_the_breaker(office):
    runs = [office.do("offboard", employee=f"E-{number}", yen=900) for number in range(7)]
    assert [outcomes(run)[-1] for run in runs] == ["accepted"] * 7


def test_a_second_payment_needs_an_approver_and_no_operator(office):
    office.offboard(900)
    assert outcomes(office.offboard(300)) == ["replayed", "replayed", "created"]
    assert office.log == ["disable", "revoke", 900, 300]
