"""Put a procedure's steps and their undos through the policy."""

from dataclasses import dataclass, replace
from typing import Self

from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.proposal import Proposal
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Repetition
from ringi.gate.calls.results import NOT_ALLOWED, denied
from ringi.gate.policy import Circumstances, Denial, Permit, deployed_policy, evaluate, ruling_of
from ringi.gate.proposals import circumstances_of
from ringi.gate.published.records import InForce
from ringi.gate.rulings import Ruling
from ringi.gate.runs.record import Run
from ringi.gate.services import CallServices
from ringi.wire.reasons import Reason
from ringi.wire.values import JsonObject

_NOT_IN_USES = denied("tool_not_allowed", "The procedure does not list this tool in its uses.")


@dataclass(frozen=True)
class Judge:
    """Judges under the deployed definitions, which may be newer than the procedure's call."""

    deployment: CallServices
    agent: str
    # None if the agent may no longer use it.
    procedure: Procedure | None
    given: Circumstances

    @classmethod
    def of(
        cls,
        deployment: CallServices,
        run: Run,
        proposal: Proposal,
        call: CallRef,
        in_force: InForce,
    ) -> Self:
        tool = deployment.catalog.allowed_tool(run.agent, call.tool)
        procedure = tool if isinstance(tool, Procedure) else None
        given = circumstances_of(deployment, run, proposal, call.index, in_force)
        return cls(deployment, run.agent, procedure, given)

    def tool(self, name: str) -> AnyTool | None:
        return self.procedure.step_tool(name) if self.procedure else None

    def ruling(self, judged: Permit | Denial) -> Ruling:
        return ruling_of(judged, deployed_policy(self.deployment, self.agent), self.given)

    def __call__(
        self,
        tool: AnyTool | None,
        arguments: JsonObject,
        repetition: Repetition | None = None,
        facts: JsonObject | None = None,
    ) -> Permit | Denial:
        """`facts` is None until the step's check has run."""
        if not (self.procedure and tool):
            return Denial("allowed_tools", _NOT_IN_USES if self.procedure else NOT_ALLOWED)
        declared = self.deployment.catalog.agents[self.agent].policy
        policy = self.procedure.policy_for(tool, declared)
        given = replace(self.given, repetition=repetition, facts=facts, now=self.deployment.now())
        asserted = self.deployment.options.approvers_for_asserted
        judged = evaluate(policy, tool, arguments, given, asserted)
        if isinstance(judged, Denial) or not judged.required:
            return judged
        # The procedure's own call already says that it always needs approval.
        reasons = [
            _always_waits(tool) if reason.code == "human_approval" else reason
            for reason in judged.required.reasons
            if reason.code != "human_approval" or policy is declared
        ]
        return replace(judged, required=judged.required.but(reasons=tuple(reasons)))


def _always_waits(tool: AnyTool) -> Reason:
    """The usual reason is shown with the name of the approval's tool, which is the procedure."""
    return Reason(
        code="step_approval",
        message=f"It uses {tool.name}, which always needs a person's approval.",
        message_ja=f"この手順で使う {tool.name} には、必ず人の承認が必要です。",
    )
