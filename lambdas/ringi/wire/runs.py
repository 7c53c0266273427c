"""A run, as a client is shown it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ringi.wire.callers import Caller
from ringi.wire.calls import CallView
from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject, Value

RunStatus = Literal["running", "waiting", "succeeded", "stopped", "failed", "cancelled"]
WaitsFor = Literal["approval", "step", "service"]
Problem = Literal["failed_tool", "in_doubt"]
AttachmentKind = Literal["image", "document"]


class Attachment(Value):
    name: str
    kind: Extensible[AttachmentKind]
    format: str
    size: int


class UsageView(BaseModel):
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    # What counts against caps: the total, plus the worst case of attempts with no known usage.
    charged_tokens: int
    # The price of the tokens that Bedrock reported, and of `charged_tokens`.
    cost_usd: float | None
    charged_usd: float | None = None


class RunSummary(ResponseBody):
    id: str
    root_id: str
    parent_id: str | None
    agent: str = Field(description="The name of its agent, or of its toolbox.")
    toolbox: str | None = Field(default=None, description="Set for a call to a toolbox.")
    undoes: str | None = Field(default=None, description="For an undo: the original's key.")
    reference: str | None = Field(default=None, description="As its request gave it.")
    session_id: str
    caller: Caller
    status: Extensible[RunStatus]
    reason: str | None
    detail: str | None
    approvals: list[str]
    halted: bool = Field(default=False, description="Its procedure waits for an unsettled step.")
    cancelling: bool = Field(default=False, description="It ends once its procedure has.")
    waits_for: Extensible[WaitsFor] | None = Field(default=None, description="While `waiting`.")
    cancelled_by: str | None = Field(default=None, description="Set if it was not its requester.")
    title: str = Field(default="", description="The start of its prompt, or its one call.")
    failed_tools: list[str] = Field(default=[], description="Those that crashed or did not answer.")
    in_doubt: list[str] = Field(default=[], description="The keys of its effects that are now so.")
    usage: UsageView
    untrusted_sources: list[str]
    execution_arn: str
    created_at: datetime
    ended_at: datetime | None


class RunView(RunSummary):
    """A run, with its calls and its answer."""

    prompt: str | None
    attachments: list[Attachment]
    answer: str | None
    notice: str | None = Field(
        default=None, description="The end of `answer` that Ringi wrote, and not the model."
    )
    output: JsonObject | None = Field(description="The answer, if its agent declares its type.")
    calls: list[CallView]
