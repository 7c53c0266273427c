"""What the functions run: our code as one asset, and pinned dependencies as a layer. No Docker."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jsii
from aws_cdk import Annotations, BundlingOptions, DockerImage, ILocalBundling, Stack
from aws_cdk import aws_lambda as lambda_
from constructs import Construct
from uv import find_uv_bin

from ringi import DefinitionError
from ringi.definitions.agents import all_tools, load_agents
from ringi_cdk import bytecode
from ringi_cdk.bytecode import PYTHON_VERSION, add_bytecode
from ringi_cdk.cedar import write_policy_files
from ringi_cdk.imports import check_imports
from ringi_cdk.knowledge import write_indexes

PLATFORM = "aarch64-manylinux_2_34"
FOR_ARM64 = ("--python-version", PYTHON_VERSION, "--python-platform", PLATFORM)
RUNTIME = lambda_.Runtime.PYTHON_3_14
ARCHITECTURE = lambda_.Architecture.ARM_64
LOCKS = Path(__file__).with_name("locks")
# Every function has this layer. Any other lock adds to it.
LOCK = LOCKS / "core.txt"
# Requirement specifiers, or a requirements file.
Requirements = Sequence[str] | os.PathLike[str]


def install_dependencies(target: Path, *platform: str, lock: Path = LOCK) -> None:
    """Exactly the lock, from wheels. `platform` holds uv's flags for the target."""
    command = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:"]
    command += ["--link-mode", "copy", "--target", str(target), "--requirements", str(lock)]
    subprocess.run([*command, "--python", sys.executable, *platform], check=True)
    shutil.rmtree(target / "bin", ignore_errors=True)  # scripts that name this machine's Python


def build_layer(target: Path, lock: Path = LOCK) -> None:
    install_dependencies(target / "python", *FOR_ARM64, lock=lock)
    add_bytecode(target / "python", "/opt/python")
    let_anyone_read(target)


def resolve(requirements: Requirements, folder: Path) -> Path:
    """A lock of what a user's tools need beyond Ringi's layer, at versions that agree with it."""
    wanted, lock = folder / "requirements.in", folder / "requirements.txt"
    if isinstance(requirements, os.PathLike):
        wanted = Path(requirements)
    else:
        wanted.write_text("\n".join(requirements), encoding="utf-8")
    _refuse_options(wanted)
    command = [find_uv_bin(), "pip", "compile", str(wanted), "--python", sys.executable, *FOR_ARM64]
    command += ["--quiet", "--no-header", "--no-annotate", "--only-binary", ":all:"]
    command += [f"--constraints={each}" for each in sorted(LOCKS.iterdir())]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise DefinitionError(
            "The requirements need wheels for Python 3.14 on arm64, at versions that agree with "
            f"Ringi's own.\n{done.stderr.strip()}"
        )
    shared = set(LOCK.read_text(encoding="utf-8").splitlines())
    lines = [line for line in done.stdout.splitlines() if line not in shared]
    # A layer cannot be empty.
    lock.write_text("\n".join(lines or done.stdout.splitlines()), encoding="utf-8")
    return lock


def _refuse_options(requirements: Path) -> None:
    """The lock would lose them, and a private name would then be asked of the default index."""
    try:
        data = requirements.read_bytes()
    except OSError as error:
        raise DefinitionError(f"Cannot read {requirements}: {error.strerror}.") from None
    # PowerShell writes UTF-16, which uv reads too.
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    text = data.decode(encoding, errors="replace")
    if option := re.search(r"^\s*(?!--hash\b)(--[\w-]+|-\w)", text, re.MULTILINE):
        raise DefinitionError(
            f"The requirements may only list packages, so remove {option[1]}. "
            "Name an index in uv.toml, or in UV_INDEX, UV_DEFAULT_INDEX or UV_FIND_LINKS."
        )


def copy_code(target: Path, agent_paths: Iterable[str]) -> None:
    """Ringi, and the top-level package or module of each agent."""
    for name in {"ringi", *(path.partition(":")[0].partition(".")[0] for path in agent_paths)}:
        spec = importlib.util.find_spec(name)
        if not spec or not spec.origin:
            raise DefinitionError(f"{name} must be a module, or a package with an __init__.py.")
        source = Path(spec.origin)
        if spec.submodule_search_locations:
            local_only = ("testing", "pytest_plugin.py") if name == "ringi" else ()
            ignored = shutil.ignore_patterns("__pycache__", ".*", *local_only)
            shutil.copytree(source.parent, target / name, ignore=ignored)
        else:
            target.mkdir(exist_ok=True)
            shutil.copy(source, target)


def let_anyone_read(folder: Path) -> None:
    """A zip keeps the modes that a strict umask gave, and Lambda reads it as another user."""
    for path in folder.rglob("*"):
        path.chmod(path.stat().st_mode | (0o555 if path.is_dir() else 0o444))


@jsii.implements(ILocalBundling)
class _ForLambda:
    def __init__(self, lock: Path) -> None:
        self._lock = lock

    def try_bundle(self, output_dir: str, *_: Any, **__: Any) -> bool:
        build_layer(Path(output_dir), self._lock)
        return True


class Bundle(Construct):
    def __init__(
        self, scope: Construct, name: str, agent_paths: Sequence[str], requirements: Requirements
    ) -> None:
        super().__init__(scope, name)
        # CDK copies an asset when a function first uses it, which is after this returns.
        self._staging = tempfile.TemporaryDirectory(prefix="ringi-code-")
        code = Path(self._staging.name, "code")
        copy_code(code, agent_paths)
        shutil.rmtree(code / "ringi" / "entrypoints" / "agentcore")
        write_indexes(code, agent_paths)
        self._layers: dict[str, lambda_.LayerVersion] = {}
        # Every function imports every agent, so each has all of these.
        self.layers: list[lambda_.ILayerVersion] = [self.layer_of("core")]
        self.own_lock: Path | None = None
        tools = all_tools(load_agents(agent_paths).values())
        if any(tool.needs.mcp_client for tool in tools):
            self.layers.append(self.layer_of("mcp"))
        if write_policy_files(code, agent_paths):
            self.layers.append(self.layer_of("cedar"))
        if Stack.of(self).bundling_required:
            if requirements:
                self.own_lock = resolve(requirements, Path(self._staging.name))
                self.layers.append(self._layer("own", self.own_lock))
            check_imports(code, *filter(None, (LOCK, self.own_lock)))
            add_bytecode(code, "/var/task")
            if not bytecode.compiler():
                Annotations.of(self).add_info(bytecode.ADVICE)
        let_anyone_read(code)
        self.code = lambda_.Code.from_asset(str(code))

    def layer_of(self, name: str) -> lambda_.LayerVersion:
        if name not in self._layers:
            self._layers[name] = self._layer(name, LOCKS / f"{name}.txt")
        return self._layers[name]

    def _layer(self, name: str, lock: Path) -> lambda_.LayerVersion:
        # Hashed by its inputs, so the template is the same whether or not the layer is built.
        compiled = bool(bytecode.compiler())
        inputs = f"{PYTHON_VERSION} {PLATFORM} {compiled} {lock.read_text(encoding='utf-8')}"
        return lambda_.LayerVersion(
            self,
            f"Layer-{name}",
            code=lambda_.Code.from_asset(
                str(LOCKS),
                asset_hash=hashlib.sha256(inputs.encode()).hexdigest(),
                bundling=BundlingOptions(
                    image=DockerImage.from_registry("unused"), local=_ForLambda(lock)
                ),
            ),
            compatible_runtimes=[RUNTIME],
            compatible_architectures=[ARCHITECTURE],
        )
