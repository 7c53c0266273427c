"""What a deployment's own Cedar rules need in its code: their files, and Cedar itself."""

from collections.abc import Iterable
from pathlib import Path

from ringi.definitions.cedar_bundling import bundled_files, sets_in_use


def write_policy_files(code: Path, agent_paths: Iterable[str]) -> bool:
    """Returns whether the code has any Cedar, and so needs cedarpy."""
    sets = sets_in_use(list(agent_paths))
    for name, text in bundled_files(sets).items():
        (code / name).parent.mkdir(exist_ok=True)
        (code / name).write_bytes(text.encode())
    return bool(sets)
