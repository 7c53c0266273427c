"""An export as a file: JSON Lines, which can be verified, and CSV, which can only be read."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from ringi.core.spreadsheets import BYTE_ORDER_MARK, without_formula
from ringi.core.values import is_plain_json
from ringi.operations.audit.seals import Seal, time_of
from ringi.operations.audit.verification.report import Line
from ringi.wire.values import Json, JsonObject
from ringi_cli.errors import CommandError

MAX_LINE_CHARACTERS = 2_000_000
COLUMNS = (
    "time_utc",
    "tenant",
    "trail",
    "event",
    "type",
    "user",
    "identity",
    "via",
    "resource",
    "call",
    "arguments_digest",
    "detail",
    "seal",
    "client",
)


@contextmanager
def new_file(path: Path) -> Iterator[IO[str]]:
    """It replaces nothing, since an old export is evidence, and appears only once it is whole."""
    if path.exists():
        raise CommandError(f"{path} already exists. Name a new file.")
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline="") as file:
            yield file
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json_lines(lines: Iterable[JsonObject], file: IO[str]) -> None:
    """ASCII only, so that saving it in another code page changes nothing."""
    file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def write_csv(lines: Iterable[JsonObject], file: IO[str]) -> None:
    file.write(BYTE_ORDER_MARK)
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    sealed: dict[tuple[str, str], int] = {}
    for line in lines:
        if "seal" in line:
            with suppress(ValidationError):
                seal = Seal.model_validate(line["seal"])
                sealed = {(seal.trail, link.id): seal.number for link in seal.events}
        elif "event" in line:
            writer.writerow(map(_cell, _row(line, sealed.get((line["trail"], line["id"])))))


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _row(line: JsonObject, seal: int | None) -> list[Any]:
    event, actor = line["event"], _object(line["event"].get("actor"))
    return [
        f"{datetime.fromtimestamp(time_of(event), UTC):%Y-%m-%d %H:%M:%S}",
        event.get("tenant"),
        line["trail"],
        line["id"],
        event.get("type"),
        actor.get("user"),
        actor.get("identity"),
        actor.get("via"),
        event.get("resource"),
        event.get("call_id"),
        event.get("arguments_digest"),
        json.dumps(event.get("detail"), ensure_ascii=False),
        seal,
        actor.get("client"),
    ]


def _cell(value: Any) -> str:
    return without_formula("" if value is None else str(value))


def read_json_lines(path: Path) -> Iterator[Line]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            texts = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
            for number, text in enumerate(texts, 1):
                if text.strip():
                    yield Line(number, _parse(number, text))
    except UnicodeError:
        raise CommandError(f"{path} is not UTF-8. Save it as UTF-8, or export it again.") from None


def _parse(number: int, text: str) -> JsonObject:
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise CommandError(f"Line {number} {_why_unreadable(text)}.") from None
    if not (isinstance(value, dict) and all(map(is_plain_json, value.values()))):
        raise CommandError(f"Line {number} is not a plain JSON object, as each in an export is.")
    return value


def _without_repeats(pairs: list[tuple[str, Json]]) -> JsonObject:
    """With a name given twice, a reader could see one value and the check another."""
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a repeated name")
    return value


def _why_unreadable(text: str) -> str:
    if COLUMNS[0] in text[:20]:
        return "is a CSV header. CSV holds no seals: export as JSON Lines to verify"
    if "\0" in text:
        return "holds a NUL, as UTF-16 does. Save the file as UTF-8"
    if len(text) >= MAX_LINE_CHARACTERS:
        return f"is longer than {MAX_LINE_CHARACTERS} characters, which no line of an export is"
    if not text.endswith("\n") and text.lstrip().startswith("{"):
        return "ends early, so the file was cut off"
    return "is not one JSON object with each name once, so the file was edited or reformatted"
