"""A decorated tool is still the function that was written."""

import asyncio

import pytest
from pydantic import BaseModel

from ringi import Call, Caller, Effect, Step, procedure, tool

CALL = Call(caller=Caller(tenant="tenant-a", user="hanako"), run_id="run")


class Order(BaseModel):
    title: str
    yen: int = 7


@tool(effect=Effect(operation="pay", entity="title"))
def pay(title: str, call: Call, yen: int = 1) -> str:
    """Pay."""
    return f"{title} {yen} {call.caller.user}"


def test_it_takes_its_own_parameters():
    assert pay("A", CALL) == "A 1 hanako"
    assert pay("A", CALL, 5) == pay(yen=5, call=CALL, title="A") == "A 5 hanako"
    with pytest.raises(TypeError, match=r"pay\(\) missing .* 'call'"):
        pay("A")


def test_it_also_takes_what_a_check_was_given():
    assert pay(pay.input(title="A"), CALL) == "A 1 hanako"
    assert pay(Order(title="B"), CALL) == pay(args=Order(title="B"), call=CALL) == "B 7 hanako"


def test_a_model_is_taken_for_the_arguments_only_if_it_holds_them():
    @tool(read_only=True)
    def whole(order: Order) -> int:
        """Read."""
        return order.yen

    @tool(read_only=True)
    def part(order: Order, times: int) -> int:
        """Read."""
        return order.yen * times

    order = Order(title="A")
    assert (whole(order), whole(order=order), whole(order, CALL), part(order, 2)) == (7, 7, 7, 14)


def test_an_async_tool_and_a_procedure_are_called_as_written():
    @tool(read_only=True)
    async def now() -> int:
        """Read."""
        return 3

    @procedure(uses=[pay])
    def pay_twice(first: str, second: str) -> list[Step]:
        """Pay."""
        return [Step(pay, title=first), Step(pay, title=second)]

    assert asyncio.run(now()) == 3
    assert pay_twice("A", "B") == [Step(pay, title="A"), Step(pay, title="B")]
