"""Ask a tool's lookup whether an effect happened, and believe only an answer that is clear."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.later import Accepted, Failed
from ringi.definitions.tools.tool import AnyTool, Call
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.outputs import finished, validated_output
from ringi.gate.tool_code.runner import Returned, guarded
from ringi.gate.tool_code.traffic import Traffic
from ringi.gate.tool_code.watch import watching

_NO_ANSWER = Failure(
    code="tool_failed", message="The lookup's request failed.", boundary="downstream_api"
)


@dataclass(frozen=True)
class Unclear:
    """A lookup's answer that could mean "happened" or "did not". Asking again would not help."""

    why: str | None = None


def look_up(
    tool: AnyTool, lookup: Callable[[Any, Call], Any], args: Arguments, call: Call
) -> Returned | Accepted | Failed | Unclear | Failure | None:
    """Returns None if the lookup found nothing, and a Failure if it could not tell."""

    def ask() -> Returned | Accepted | Failed | Unclear | None:
        found = finished(lookup(args.parsed, call))
        if found is None or isinstance(found, Accepted | Failed):
            return found
        # An empty list or a 0 may be "nothing found", or else the effect's real result.
        if not found:
            return _unclear(f"an empty or false {type(found).__name__}")
        # True says plainly that it happened. A value of another type may be "not found".
        result = validated_output(tool, found)
        if isinstance(result, Failure) and result.code == "invalid_result" and found is not True:
            return _unclear(f"a {type(found).__name__} that is no valid result of {tool.name}")
        return Returned(result)

    traffic = Traffic(may_resend=True)
    with watching(traffic):
        answer = guarded(ask, "A lookup")
    # Ignore the answer if the lookup's last request failed. For example, `return response.json() if
    # response.ok else None` gives None while the server is down.
    if traffic.requests and not traffic.requests[-1].was_understood:
        return _NO_ANSWER
    return answer


def _unclear(what: str) -> Unclear:
    return Unclear(
        f"Its lookup returned {what}. A lookup must return the effect's result, "
        "or None if it did not happen."
    )
