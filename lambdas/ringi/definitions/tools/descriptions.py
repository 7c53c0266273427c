"""How a tool describes a call to the person who has to decide it."""

from collections.abc import Callable, Mapping
from typing import Any

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import require_type
from ringi.wire.text import Text
from ringi.wire.values import JsonObject

MAX_SUMMARY_CHARACTERS = 300
MAX_LABEL_CHARACTERS = 60
MAX_LABELS = 100

# Takes the validated arguments, and the preview that the tool's check returned.
Summary = Callable[[Any, JsonObject], str | Text]
# By the name of an argument or of a preview's field, at any depth.
Labels = Mapping[str, str | Text]


def require_words(**settings: object) -> None:
    require_type(str | Text, "a text, or Text(en=…, ja=…)", **settings)


def require_labels(**settings: Labels) -> None:
    require_type(Mapping, "a dict by field name", **settings)
    for setting, labels in settings.items():
        if len(labels) > MAX_LABELS:
            raise DefinitionError(f"{setting} can have at most {MAX_LABELS} entries.")
        for name, words in labels.items():
            require_type(str, "a dict by field name", **{setting: name})
            require_words(**{f"{setting}[{name!r}]": words})
            text = Text.of(words)
            if not all(
                0 < len(each.strip()) <= MAX_LABEL_CHARACTERS for each in (text.en, text.ja)
            ):
                raise DefinitionError(
                    f"{setting}[{name!r}] must have 1 to {MAX_LABEL_CHARACTERS} characters."
                )
