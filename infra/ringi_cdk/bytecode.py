"""Bytecode for Lambda, whose read-only folders would have every cold start compile every module."""

import functools
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

PYTHON_VERSION = "3.14"
ADVICE = (
    f"With no Python {PYTHON_VERSION} on this machine, functions ship without bytecode, and their "
    f"cold starts take about twice as long. Run `uv python install {PYTHON_VERSION}`."
)


@functools.cache
def compiler() -> str | None:
    """Only Lambda's version of Python writes bytecode for it, though on any platform."""
    if sys.implementation.cache_tag == f"cpython-{PYTHON_VERSION.replace('.', '')}":
        return sys.executable
    command = [find_uv_bin(), "python", "find", "--no-project", f"cpython{PYTHON_VERSION}"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    return None if done.returncode else done.stdout.strip()


def add_bytecode(folder: Path, deployed_at: str) -> None:
    """Checked by hash, since a zip loses the times. What does not compile is left as source."""
    if python := compiler():
        command = [python, "-I", "-W", "ignore", "-m", "compileall", "-qq", "-d", deployed_at]
        subprocess.run([*command, "--invalidation-mode", "checked-hash", str(folder)])
