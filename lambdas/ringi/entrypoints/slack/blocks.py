"""Slack's blocks, with all text as plain text. Pure."""

import json
import re
from collections.abc import Iterable

from ringi.core.escapes import exact_json, line
from ringi.wire.values import Json, JsonObject

SECTION_CHARACTERS = 3000
# Slack reads `<…>` as a link or a mention, and `&lt;` as a bracket. It does not document whether it
# does so in plain text too, nor whether it keeps a run of spaces. An escape is right either way.
_AMBIGUOUS = re.compile(r"<(?=\S)|&(?=#?\w+;)|(?<= ) ")


def _unambiguous(text: str) -> str:
    return _AMBIGUOUS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def exact(value: Json) -> str:
    """One line of JSON that parses to the value, and in which every character can be seen."""
    return _unambiguous(exact_json(value))


def prose(text: str) -> str:
    """Someone's words on one line, so that they cannot pass for a line of Ringi's."""
    return _unambiguous(line(" ".join(text.split())))


def length_of(text: str) -> int:
    """In UTF-16 units, which is the strictest way that Slack could count characters."""
    return len(text.encode("utf-16-le")) // 2


def size_of(blocks: list[JsonObject]) -> int:
    return len(json.dumps(blocks, ensure_ascii=False).encode())


def plain(text: str) -> JsonObject:
    return {"type": "plain_text", "text": text, "emoji": False}


def section(text: str) -> JsonObject:
    """Without `expand`, Slack would fold a long one behind "See more"."""
    return {"type": "section", "text": plain(text), "expand": True}


def sections(lines: Iterable[str]) -> list[JsonObject]:
    """As few as will hold the lines. No line is cut, so one that is too long stays too long."""
    texts: list[str] = []
    for each in lines:
        if texts and length_of(joined := f"{texts[-1]}\n{each}") <= SECTION_CHARACTERS:
            texts[-1] = joined
        else:
            texts.append(each)
    return list(map(section, texts))


def small_print(text: str) -> JsonObject:
    return {"type": "context", "elements": [plain(text)]}


def button(action: str, label: str, **fields: str) -> JsonObject:
    return {"type": "button", "action_id": action, "text": plain(label), **fields}


def actions(*buttons: JsonObject) -> JsonObject:
    return {"type": "actions", "elements": list(buttons)}
