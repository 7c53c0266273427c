"""What a valid plan is, and which plans wait for a person. Pure."""

from collections.abc import Set
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, create_model, model_validator
from pydantic_core import PydanticCustomError

# With their prompts and events, this many children fit in one transaction.
MAX_DELEGATIONS_PER_REPLY = 8
MAX_SIMPLE_STEPS = 5

TaskText = Annotated[str, Field(max_length=4000, pattern=r"\S")]


class PlanStep(BaseModel, defer_build=True):
    agent: str
    task: TaskText
    after: list[int] = Field([], description="The earlier steps that it needs, counted from 1.")


class Plan(BaseModel, defer_build=True):
    steps: list[PlanStep]
    agents_sequence: list[str] = Field(description="The steps' agents, in order.")
    complexity: Literal["simple", "complex"]
    auto_execute: bool = Field(description="False asks a person to confirm the plan first.")
    reasoning: str = Field(max_length=2000)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        for number, step in enumerate(self.steps, start=1):
            if not all(1 <= earlier < number for earlier in step.after):
                message = "`after` of step {number} may list only earlier steps, counted from 1"
                raise PydanticCustomError("after", message, {"number": number})
        if list(dict.fromkeys(self.agents_sequence)) != self.agents:
            raise PydanticCustomError("sequence", "agents_sequence must follow the steps' agents")
        return self

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(step.agent for step in self.steps))

    @property
    def waves(self) -> int:
        """The length of its longest chain of steps."""
        depths: list[int] = []
        for step in self.steps:
            depths.append(1 + max((depths[earlier - 1] for earlier in step.after), default=0))
        return max(depths, default=0)

    def lines(self) -> list[str]:
        return [
            f"{step.agent}: {step.task}"
            + (f" (after {', '.join(map(str, step.after))})" if step.after else "")
            for step in self.steps
        ]


def plan_model(agents: tuple[str, ...]) -> type[Plan]:
    """A plan whose schema shows the model which agents there are."""
    literal: Any = Literal
    step: Any = create_model("PlanStep", __base__=PlanStep, agent=literal[agents])
    steps = Field(min_length=1, max_length=MAX_DELEGATIONS_PER_REPLY)
    return create_model("Plan", __base__=Plan, steps=(list[step], steps))


def why_complex(plan: Plan, acting: Set[str]) -> str | None:
    """None if it may run at once. The model's own view can only add a reason."""
    if writers := [agent for agent in plan.agents if agent in acting]:
        return f"The plan uses {', '.join(writers)}, which can act. It approves no action."
    if len(plan.agents) > 1:
        return "The plan uses several specialists."
    if len(plan.steps) > MAX_SIMPLE_STEPS:
        return f"The plan has over {MAX_SIMPLE_STEPS} steps."
    if plan.complexity == "complex" or not plan.auto_execute:
        return "The model asks for this plan to be confirmed."
    return None
