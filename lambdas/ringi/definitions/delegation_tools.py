"""The tools that Ringi makes for an agent with delegates: one to ask each, and one to plan."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel

from ringi.definitions.plans import Plan, TaskText, plan_model, why_complex
from ringi.definitions.tools.tool import Call, Checked, Tool, made_tool

_HOW_TO_PLAN = (
    "Put specialists to work. They run at once, except a step that lists earlier steps in "
    "`after`: it waits for them and is given their findings. Use as few as the request needs. "
    "You get every finding before you answer. The specialists are:"
)


class Task(BaseModel, defer_build=True):
    task: TaskText


class Accepted(BaseModel, defer_build=True):
    steps: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Delegate(Tool[Task, Any]):
    """It has no function: the state machine starts an execution of `agent` in place of one."""

    agent: str

    has_function: ClassVar = False

    @property
    def delegate(self) -> str:
        return self.agent

    @property
    def why_it_cannot_wait(self) -> str:
        return (
            f"A delegation cannot wait for approval. Gate the tools of {self.agent}, "
            "or set plans=True."
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Planner(Tool[Plan, Accepted]):
    """An ordinary tool, so that a plan is approved, edited and audited like any other call."""

    # The delegates that can change something or send it out, themselves or through others.
    acting: Set[str]

    is_plan: ClassVar = True
    citable: ClassVar = False

    def why_confirm(self, args: Plan) -> str | None:
        return why_complex(args, self.acting)


def delegate_name(agent: str) -> str:
    return f"ask_{agent}"


def delegate(agent: str, description: str) -> Delegate:
    about = f"Give a task to the agent {agent}, which knows only what you write. {description}"
    return Delegate(
        **made_tool(name=delegate_name(agent), description=about, input=Task), agent=agent
    )


def planner(agent: str, delegates: Mapping[str, str], acting: Set[str]) -> Planner:
    def accept(args: Plan, call: Call) -> Accepted:
        """The loop runs the steps, once this call has a result."""
        return Accepted(steps=len(args.steps))

    fields = made_tool(
        function=accept,
        output=Accepted,
        read_only=True,
        name=f"{agent}_plan",
        description="\n".join([_HOW_TO_PLAN, *(f"- {n}: {d}" for n, d in delegates.items())]),
        input=plan_model(tuple(delegates)),
        check=lambda args, _: Checked(preview={"steps": args.lines()}),
    )
    return Planner(**fields, acting=acting)
