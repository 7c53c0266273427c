"""What the loop asks about a reply's calls. A reply that only reads costs no tracing."""

from functools import cached_property
from typing import TYPE_CHECKING

from ringi.core.days import zone_of
from ringi.core.errors import ToolError
from ringi.definitions.tools.arguments import validate
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.provenance import Provenance
from ringi.gate.policy import Permit, may_need_a_grant
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import History
from ringi.wire.values import JsonObject

if TYPE_CHECKING:
    from ringi.loop.provenance.tracer import Tracer


class Sources:
    def __init__(self, deployment: CallServices, run: AgentRun, history: History) -> None:
        self._deployment, self._run, self._history = deployment, run, history

    def provenance(self, tool: AnyTool, arguments: JsonObject) -> Provenance | None:
        """For a valid call that writes or sends, or that a person may be asked about."""
        policy = self._deployment.catalog.agents[self._run.agent].policy
        if tool.is_plan or not (tool.acts or may_need_a_grant(policy, tool)):
            return None
        try:
            return self._tracer.provenance(tool, validate(tool, arguments))
        except ToolError:
            return None

    def result_is_trusted(self, tool: AnyTool, permit: Permit) -> bool:
        """A mail that chooses whom to look up also chooses the account that comes back."""
        # A write runs only if its own values are vouched for, or a person has seen them.
        if not tool.trusted or tool.acts or not self._run.untrusted_sources:
            return tool.trusted
        return self._tracer.vouches_for_all(tool, permit.args)

    @cached_property
    def _tracer(self) -> "Tracer":
        # Imported here to keep it out of the model step's cold start.
        from ringi.loop.provenance.tracer import Tracer
        from ringi.loop.provenance.transcripts import read_passages

        passages = read_passages(self._deployment, self._run, self._history)
        return Tracer(passages, zone_of(self._deployment.options))
