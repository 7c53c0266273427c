"""Recognise a tool call that a model wrote out as its answer, in place of making it. Pure.

Such a reply is no answer for a user. It is not run either, since text may quote anyone's words.
"""

import re

from ringi.loop.model.replies import ModelReply
from ringi.wire.values import JsonObject

# Only how the reply opens counts, because the JSON is often broken and an answer may quote a call.
_TAGGED = re.compile(r"<tool_call>\s*[\[{]")
_BARE = re.compile(
    r'(?:\[\s*)?\{\s*(?:"type":\s*"function",\s*)?"name":\s*"([^"]*)",\s*"(?:arguments|parameters)":'
)


def is_a_call_in_text(reply: ModelReply, request: JsonObject) -> bool:
    if reply.uses or reply.stop_reason not in ("end_turn", "stop_sequence"):
        return False
    if bare := _BARE.match(reply.text):
        # Other JSON of this shape may be just what the user asked for.
        return any(tool["toolSpec"]["name"] == bare[1] for tool in request["toolConfig"]["tools"])
    return bool(_TAGGED.match(reply.text))
