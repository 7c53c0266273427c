"""Read the text that `Policy(cedar=…)` gives, here or in a deployed function."""

import sys
from pathlib import Path

from ringi.core.errors import DefinitionError


def bundled_name(agent: str, file: Path) -> str:
    """Where a deployment copies the file to, since its own path may not exist in Lambda."""
    return f"ringi_cedar/{agent}.{file.name}"


def text_of(agent: str, file: Path) -> str:
    copies = (Path(root, bundled_name(agent, file)) for root in sys.path)
    return read_policy_file(next(filter(Path.is_file, copies), file))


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
