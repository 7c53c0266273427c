"""Why a call needs approval."""

from typing import Literal

from pydantic import Field

from ringi.wire.text import Text
from ringi.wire.tolerance import Extensible
from ringi.wire.values import Value

ReasonCode = Literal[
    "human_approval",
    "rule",
    "untrusted_text",
    "target_from_text",
    "asserted_requester",
    "complex_plan",
    "plan_turned_down",
    "policy_changed",
    "procedure_resumed",
    "step_approval",
    "again",
    "redo",
    "undo",
]


class Reason(Value):
    code: Extensible[ReasonCode]
    message: str
    message_ja: str | None = Field(default=None, exclude_if=lambda words: words is None)

    @property
    def text(self) -> Text:
        return Text.of(self.message, self.message_ja)
