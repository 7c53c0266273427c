"""A run, as a client is shown it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.attachments import Attachment
from ringi.wire.callers import Caller
from ringi.wire.calls import CallView
from ringi.wire.statuses import RunStatus, WaitsFor
from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject

Problem = Literal["failed_tool", "in_doubt"]


class UsageView(BaseModel):
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    # What counts against caps: the total, plus the worst case of attempts with no known usage.
    charged_tokens: int
    # The price of the tokens that Bedrock reported.
    cost_usd: float | None
    # The price of `charged_tokens`.
    charged_usd: float | None = None


class RunSummary(ResponseBody):
    id: str
    # The run that a person or a program started. For a delegate's run, it is not `id`.
    root_id: str
    # For a delegate's run: the run that handed it the work.
    parent_id: str | None
    agent: str = Field(description="The name of its agent, or of its toolbox.")
    toolbox: str | None = Field(default=None, description="Set for a call to a toolbox.")
    undoes: str | None = Field(default=None, description="For an undo: the original's key.")
    reference: str | None = Field(default=None, description="As its request gave it.")
    session_id: str
    caller: Caller
    # `succeeded` means that it ended normally, even if its calls were refused.
    status: Extensible[RunStatus]
    # A code that says why it stopped, failed or was cancelled.
    reason: str | None
    # For a failed run: what to fix.
    detail: str | None
    # The ids of the approvals that it waits for.
    approvals: list[str]
    halted: bool = Field(default=False, description="Its procedure waits for an unsettled step.")
    cancelling: bool = Field(default=False, description="It ends once its procedure has.")
    waits_for: Extensible[WaitsFor] | None = Field(default=None, description="While `waiting`.")
    cancelled_by: str | None = Field(default=None, description="Set if it was not its requester.")
    title: str = Field(default="", description="The start of its prompt, or its one call.")
    failed_tools: list[str] = Field(default=[], description="Those that crashed or did not answer.")
    in_doubt: list[str] = Field(default=[], description="The keys of its effects that are now so.")
    usage: UsageView
    # Where the untrusted text that it has read came from.
    untrusted_sources: list[str]
    # Finds it in the Step Functions console. Empty unless an operator reads it.
    execution_arn: str
    created_at: datetime
    ended_at: datetime | None


class RunView(RunSummary):
    """A run, with its calls and its answer."""

    prompt: str | None
    attachments: list[Attachment]
    # For its user, once it has ended: the model's answer, and then the `notice`.
    answer: str | None
    notice: str | None = Field(
        default=None, description="The end of `answer` that Ringi wrote, and not the model."
    )
    output: JsonObject | None = Field(description="The answer, if its agent declares its type.")
    calls: list[CallView]
