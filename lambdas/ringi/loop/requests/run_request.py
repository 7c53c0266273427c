"""What a request for a run may hold, and the prompt that is stored for it."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from ringi.definitions.agents import Agent
from ringi.loop.conversation import attributes
from ringi.loop.conversation.attachments import MOST_FILES, Upload, inspect
from ringi.loop.conversation.messages import Prompt
from ringi.loop.conversation.secrets import masked
from ringi.wire.values import JsonObject, Value

MAX_PROMPT_CHARACTERS = 200_000
MAX_HEARSAY_CHARACTERS = 30_000
SESSION_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}$"


def _not_blank(text: str) -> str:
    if not re.search(r"[^\s\u200b-\u200d\u2060\ufeff]", text):
        raise PydanticCustomError("blank", "Must not be blank")
    return text


PromptText = Annotated[str, Field(max_length=MAX_PROMPT_CHARACTERS), AfterValidator(_not_blank)]
SessionId = Annotated[str, Field(pattern=SESSION_ID_PATTERN)]
Reference = Annotated[
    str,
    Field(
        min_length=1,
        max_length=256,
        pattern=r"^[^\x00-\x1f\x7f]*$",
        description="Your own id for the request. It is kept as long as the audit trail.",
    ),
]
Remark = Annotated[str, Field(max_length=2000), AfterValidator(_not_blank)]


class RunRequest(Value):
    model_config = ConfigDict(extra="forbid")

    agent: str = Field(max_length=64)
    prompt: PromptText
    # The session to continue, or the name of a new one.
    session_id: SessionId | None = None
    session_attributes: JsonObject | None = Field(
        None, description="Texts that last through the session. A null removes one."
    )
    prompt_attributes: JsonObject | None = Field(None, description="Texts that last one run.")
    attachments: list[Upload] | None = Field(None, max_length=MOST_FILES)
    # Your own id for the request. The run and its notifications carry it.
    reference: Reference | None = None
    withhold_writes: bool | None = Field(
        None, description="Deny each call that may change or send something and needs no approval."
    )


class ChatRequest(RunRequest):
    """From a chat app, which keeps a history and picks a model of its own."""

    hearsay: str = ""
    # Used only if the agent allows it.
    model_id: str | None = None


def prompt_of(request: RunRequest, agent: Agent, now: float) -> Prompt:
    """Validate a request and build its prompt. The caller adds the session's attributes."""
    of_session, of_prompt = request.session_attributes or {}, request.prompt_attributes or {}
    attributes.require_acceptable("session_attributes", of_session, agent.session_attributes)
    attributes.require_acceptable("prompt_attributes", of_prompt, agent.prompt_attributes)
    hearsay = request.hearsay if isinstance(request, ChatRequest) else ""
    return Prompt(
        text=masked(request.prompt),
        at=now,
        prompt_attributes=attributes.merged({}, of_prompt, agent.prompt_attributes),
        attachments=inspect(request.attachments or ()),
        hearsay=masked(hearsay[-2 * MAX_HEARSAY_CHARACTERS :])[-MAX_HEARSAY_CHARACTERS:],
    )
