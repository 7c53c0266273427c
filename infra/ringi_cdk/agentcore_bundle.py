"""What an AgentCore runtime runs: our code and pinned wheels, in one zip. No Docker."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jsii
from aws_cdk import BundlingOptions, DockerImage, FileSystem, ILocalBundling
from aws_cdk import aws_s3_assets as assets
from constructs import Construct

from ringi_cdk.bundle import FOR_ARM64, LOCKS, copy_code, install_dependencies, let_anyone_read
from ringi_cdk.cedar import write_policy_files

LOCK = LOCKS / "front.txt"
ENTRY_POINT = "ringi_front.py"


def build_agentcore_bundle(code: Path, target: Path, *platform: str) -> None:
    """`platform` holds uv's flags for the target."""
    shutil.copytree(code, target, dirs_exist_ok=True)
    install_dependencies(target, *platform, lock=LOCK)


@jsii.implements(ILocalBundling)
class _ForAgentCore:
    def __init__(self, code: Path, further_locks: list[Path]) -> None:
        self._code, self._further_locks = code, further_locks

    def try_bundle(self, output_dir: str, *_: Any, **__: Any) -> bool:
        build_agentcore_bundle(self._code, Path(output_dir), *FOR_ARM64)
        for lock in self._further_locks:
            install_dependencies(Path(output_dir), *FOR_ARM64, lock=lock)
        let_anyone_read(Path(output_dir))
        return True


class AgentCoreBundle(Construct):
    def __init__(
        self, scope: Construct, name: str, agent_paths: Iterable[str], own_lock: Path | None
    ) -> None:
        super().__init__(scope, name)
        self._staging = tempfile.TemporaryDirectory(prefix="ringi-front-")
        self.code = code = Path(self._staging.name)
        (code / ENTRY_POINT).write_bytes(b"from ringi.handlers.agentcore import main\n\nmain()\n")
        copy_code(code, agent_paths)
        further = [LOCKS / "cedar.txt"] if write_policy_files(code, agent_paths) else []
        further += [own_lock] if own_lock else []
        locks = [lock.read_text(encoding="utf-8") for lock in (LOCK, *further)]
        inputs = [*FOR_ARM64, *locks, FileSystem.fingerprint(str(code))]
        self.asset = assets.Asset(
            self,
            "Zip",
            path=str(code),
            asset_hash=hashlib.sha256(" ".join(inputs).encode()).hexdigest(),
            bundling=BundlingOptions(
                image=DockerImage.from_registry("unused"), local=_ForAgentCore(code, further)
            ),
        )
