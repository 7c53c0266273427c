"""Read the text that `Policy(cedar=…)` gives, here or in a deployed function."""

import os
from pathlib import Path

from ringi.core.errors import DefinitionError

# A deployment copies each agent's file to here, since its own path may not exist in Lambda.
BUNDLED = Path(__file__).with_name("bundled")


def bundled_name(agent: str) -> str:
    return f"{agent}.cedar"


def text_of(agent: str, file: os.PathLike[str]) -> str:
    bundled = BUNDLED / bundled_name(agent)
    return read_policy_file(bundled if bundled.exists() else Path(file))


def read_policy_file(file: Path) -> str:
    try:
        data = file.read_bytes()
        # PowerShell writes UTF-16.
        return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except OSError as error:
        raise DefinitionError(f"Cannot read {file.absolute()}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DefinitionError(f"{file}, line {line}: Save this file as UTF-8.") from None
