"""What a procedure of 100 steps costs, against one of 10.

Run it with `python -m benchmarks.procedures`. It exits with 1 if a target is missed.
"""

import statistics
import sys
import time
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, get_args
from unittest import mock

from rich.console import Console
from rich.table import Table

from ringi import Agent, Call, Effect, Policy, Step, ToolError, procedure, tool
from ringi.testing import Sandbox, call

FEW, MANY, SAMPLES = 10, 100, 5
MOST_TIMES = 12
# Each of these stands for one request to DynamoDB.
STORE_METHODS = ("_fetch", "_range", "listed", "_send")

Scene = Literal[
    "Every step is done",
    "The last fails, and the rest are undone",
    "Each check asks for earlier steps",
]
DONE, UNDONE, DEPENDENT = get_args(Scene)


class Cost(NamedTuple):
    seconds: float
    requests: int


def payer(scene: Scene, steps: int) -> Agent:
    def check(args: Any, call: Call) -> None:
        if scene == DEPENDENT:
            assert len(call.earlier_steps(pay)) in (0, args.number - 1)

    @tool(effect=Effect(operation="take_back", entity="number"))
    def take_back(number: int) -> None:
        """Take a payment back."""

    @tool(effect=Effect(operation="pay", entity="number", undo=take_back), check=check)
    def pay(number: int) -> None:
        """Pay an invoice."""
        if scene == UNDONE and number == steps:
            raise ToolError("declined", "The bank declined it.")

    @procedure(uses=[pay])
    def pay_all() -> list[Step]:
        """Pay every invoice."""
        return [Step(pay, number=number) for number in range(1, steps + 1)]

    policy = Policy(approval_required=["pay_all"])
    return Agent(name="payer", instructions="Pay.", tools=[pay_all], policy=policy)


def cost(scene: Scene, steps: int) -> Cost:
    """From the request to the answer, with the approval."""
    requests = 0

    def counting(method: Any) -> Any:
        def counted(*arguments: Any, **named: Any) -> Any:
            nonlocal requests
            requests += 1
            return method(*arguments, **named)

        return counted

    with Sandbox(payer(scene, steps)) as desk, ExitStack() as patches:
        for name in STORE_METHODS:
            counted = counting(getattr(desk._store, name))
            patches.enter_context(mock.patch.object(desk._store, name, counted))
        started = time.process_time()
        run = desk.approve(desk.ask("Pay them.", [call("pay_all"), "Done."]))
        seconds = time.process_time() - started
    expected = ["undone"] * (steps - 1) + ["error"] if scene == UNDONE else ["created"] * steps
    assert [step.outcome for step in run.calls[0].steps] == expected
    return Cost(seconds, requests)


def main() -> None:
    columns = ("Scene", f"CPU ms, {FEW} and {MANY} steps", "Times", "Store requests", "Times", "")
    table, missed = (
        Table(*columns, title=f"In the sandbox. The target is {MOST_TIMES} times."),
        False,
    )
    cost(UNDONE, FEW)  # The first run pays for imports.
    for scene in get_args(Scene):
        samples = [(cost(scene, FEW), cost(scene, MANY)) for _ in range(SAMPLES)]
        few, many = (statistics.median_low(each) for each in zip(*samples, strict=True))
        slower, busier = many.seconds / few.seconds, many.requests / few.requests
        missed |= (over := max(slower, busier) > MOST_TIMES)
        table.add_row(
            scene,
            f"{few.seconds * 1000:.0f}, {many.seconds * 1000:.0f}",
            f"{slower:.1f}",
            f"{few.requests}, {many.requests}",
            f"{busier:.1f}",
            "MISSED" if over else "",
        )
    Console().print(table)
    sys.exit(missed)


if __name__ == "__main__":
    main()
