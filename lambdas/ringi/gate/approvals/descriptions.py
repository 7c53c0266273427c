"""Put one version of a call into words: its summary, and the labels and units of its fields."""

import copy

from ringi.core import escapes
from ringi.core.telemetry import log_error, logger
from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.descriptions import MAX_SUMMARY_CHARACTERS
from ringi.definitions.tools.direct_calls import refusing_writes
from ringi.definitions.tools.tool import AnyTool
from ringi.wire.text import Text
from ringi.wire.values import JsonObject, Value


class Description(Value):
    """It is stored with the approval, so a later deployment cannot change what was approved."""

    summary: Text | None = None
    labels: dict[str, Text] = {}
    units: dict[str, Text] = {}


# Ringi's own labels for a plan. They are added when it is shown, and are not stored.
PLAN = Description(
    labels={
        "steps": Text(en="Steps", ja="ステップ"),
        "agent": Text(en="Specialist", ja="担当エージェント"),
        "task": Text(en="Task", ja="依頼内容"),
        "after": Text(en="After steps", ja="先に行うステップ"),
        "agents_sequence": Text(en="Specialists, in order", ja="担当の順序"),
        "complexity": Text(en="Complexity", ja="複雑さ"),
        "auto_execute": Text(en="May run unconfirmed", ja="確認なしで実行"),
        "reasoning": Text(en="The model's reasoning", ja="モデルが挙げた理由"),
    }
)


def describe(tool: AnyTool | None, args: Arguments, preview: JsonObject) -> Description | None:
    """None if the tool declares no words for its calls."""
    if not tool:
        return None
    description = labels_of(tool).but(summary=_summary(tool, args, preview))
    return None if description == Description() else description


def labels_of(tool: AnyTool | None) -> Description:
    """The part of a description that is the same for every call of a tool."""
    if not tool:
        return Description()
    return Description(
        labels={name: Text.of(words) for name, words in tool.labels.items()},
        units={name: Text.of(words) for name, words in tool.units.items()},
    )


def _summary(tool: AnyTool, args: Arguments, preview: JsonObject) -> Text | None:
    """A summary that fails is logged and left out. The approver still has the exact arguments."""
    if not tool.summary:
        return None
    try:
        with refusing_writes("A summary"):
            words: object = tool.summary(args.parsed, copy.deepcopy(preview))
    except Exception as error:
        log_error("A tool's summary raised, so its approval has none", error, tool=tool.name)
        return None
    if not isinstance(words, str | Text):
        returned = type(words).__name__
        logger.error("A summary must return a str or a Text", tool=tool.name, returned=returned)
        return None
    # It quotes arguments, which may hold line breaks or characters that reverse the reading order.
    text = Text.of(words)
    en, ja = (escapes.line(each.strip()) for each in (text.en, text.ja))
    # Cutting a long sentence short could remove the part that matters, such as the amount.
    if not all(0 < len(each) <= MAX_SUMMARY_CHARACTERS for each in (en, ja)):
        logger.error(
            f"A summary must have 1 to {MAX_SUMMARY_CHARACTERS} characters", tool=tool.name
        )
        return None
    return Text(en=en, ja=ja)
