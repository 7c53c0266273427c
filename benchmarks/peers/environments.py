"""A virtual environment for each framework, so that none pays for another's packages."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache" / "peers"
# Ringi gets what its functions have on AWS. Botocore would also load, and use, some optional
# packages that are installed for development.
LOCKS = {
    "ringi": HERE.parents[1] / "infra" / "ringi_cdk" / "locks" / "core.txt",
    "strands": HERE / "requirements" / "strands.txt",
    "langgraph": HERE / "requirements" / "langgraph.txt",
}


def install(name: str) -> Path:
    """Returns its interpreter, which is the same build as this one."""
    uv, folder = find_uv_bin(), CACHE / name
    python = folder / "bin" / "python"
    create = [uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, str(folder)]
    sync = [uv, "pip", "sync", "--quiet", "--compile-bytecode", "--python", str(python)]
    subprocess.run(create, check=True)
    subprocess.run([*sync, str(LOCKS[name])], check=True)
    return python


def versions(peer: str) -> list[str]:
    """The pins of the packages that the peer asks for by name."""
    named, pins = (
        (HERE / "requirements" / f"{peer}.{kind}").read_text(encoding="utf-8").splitlines()
        for kind in ("in", "txt")
    )
    return [pin for pin in pins if pin.partition("==")[0] in named]
