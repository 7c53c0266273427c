"""An event in the stream of a run."""

from typing import Literal

from ringi.wire.tolerance import Extensible, ResponseBody
from ringi.wire.values import JsonObject, Value

Mode = Literal["messages", "updates", "values", "custom", "debug"]

MODES: dict[str, Mode] = {
    **dict.fromkeys(("text", "reset", "tool_call", "notice"), "messages"),
    **dict.fromkeys(("reply", "plan", "approval", "call", "ended"), "updates"),
    "state": "values",
    "progress": "custom",
    "span": "debug",
}


class RunEvent(Value, ResponseBody):
    """One thing that happened in a run, for a client that follows it."""

    mode: Extensible[Mode]
    type: str
    run_id: str
    # 0 for the run that is followed, 1 for its children, and so on.
    depth: int
    agent: str
    step: int
    data: JsonObject
