"""What a tool raised on the local stack, as emulator/tool_exceptions.py has kept it."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ringi_cli.local.emulator.launch import EXCEPTIONS_FOLDER
from ringi_cli.local.home import EMULATOR, Record

MOST_CHARACTERS = 20_000
# A frame of Ringi's own, with the lines of source below it. The margin is an exception group's.
_RINGIS_FRAME = re.compile(r'^([ |]*) File "ringi[/\\].*\n(?:\1  .*\n)*', re.MULTILINE)
_FRAME = re.compile(r'^[ |]* File "([^"<]+)", line (\d+)', re.MULTILINE)


class Raised(NamedTuple):
    tool: str
    error: str
    # The innermost line of the developer's own code, as FILE:LINE.
    place: str | None
    # With its message and its causes, and without Ringi's own frames.
    traceback: str


def raised_by(record: Record, run_id: str) -> list[Raised]:
    """Each distinct exception of the run's tools, checks and lookups."""
    file = Path(record.folder, EMULATOR, EXCEPTIONS_FOLDER, f"{run_id}.jsonl")
    # What follows the last newline is still being written.
    lines = file.read_bytes().split(b"\n")[:-1] if file.exists() else []
    return list(dict.fromkeys(_readable(**json.loads(line)) for line in lines))


def _readable(tool: str, error: str, traceback: str, bundle: str) -> Raised:
    text = _RINGIS_FRAME.sub("", traceback.replace(f'File "{bundle}', 'File "')).rstrip()
    own = [f"{file}:{line}" for file, line in _FRAME.findall(text) if not Path(file).is_absolute()]
    if (left_out := len(text) - MOST_CHARACTERS) > 0:
        half = MOST_CHARACTERS // 2
        text = f"{text[:half]}\n[{left_out:,} characters are left out]\n{text[-half:]}"
    return Raised(tool, error, own[-1] if own else None, text)
