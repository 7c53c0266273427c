"""Start the emulator as a child process that lives no longer than its parent."""

import contextlib
import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil
from pydantic import BaseModel

from ringi_cli.local import aws, processes
from ringi_cli.local.errors import LocalStackError

# Functions inherit the emulator's environment, so nothing else of the user's gets into it.
INHERITED = ("LANG", "SYSTEMROOT", "PYTHONPATH", "LD_LIBRARY_PATH")
PREPARE_PATH = "/_ringi/prepare-functions"
# Below the emulator's folder: a file for each run in which a tool raised.
EXCEPTIONS_FOLDER = "exceptions"
# A function with this variable starts an interpreter of its own, as a measurement needs.
NO_FORK = "RINGI_LOCAL_NO_FORK"


class Settings(BaseModel):
    function_environment: dict[str, str]
    stock: bool


@dataclass(frozen=True)
class Emulator:
    url: str
    process: "subprocess.Popen[str]"


@contextlib.contextmanager
def run_emulator(
    folder: Path,
    *,
    function_environment: Mapping[str, str] | None = None,
    log: IO[str] | None = None,
    stock: bool = False,
) -> Iterator[Emulator]:
    """An empty account on a free port, with its files in `folder`. `stock` leaves out patches."""
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    settings = Settings(function_environment=dict(function_environment or {}), stock=stock)
    with subprocess.Popen(
        processes.module_command("ringi_cli.local.emulator.server"),
        cwd=folder,
        env=_safe_environment(folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        encoding="utf-8",
        **processes.detached(),
    ) as process:
        handle = psutil.Process(process.pid)
        try:
            assert process.stdin and process.stdout
            print(settings.model_dump_json(), file=process.stdin, flush=True)
            url = process.stdout.readline().strip()
            if not url:
                raise LocalStackError("The emulator did not start.")
            yield Emulator(url, process)
        finally:
            processes.kill_tree(handle)


def prepare_functions(
    url: str, *, warm: Sequence[str] = (), endpoint_url: str | None = None
) -> None:
    """Begin a worker for each ARN in `warm`, and send functions' AWS calls to `endpoint_url`."""
    body = json.dumps({"warm": list(warm), "endpoint_url": endpoint_url}).encode()
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    without_proxy.open(url + PREPARE_PATH, body, timeout=60).close()


def _safe_environment(folder: Path) -> dict[str, str]:
    """No side listeners, no Docker, no proxy, no real credentials, and files in `folder`."""
    return {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        **aws.dummy_environment(),
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), str(folder)),
        "PATH": processes.path_with_node(),
        "PYTHONUTF8": "1",
        "NO_PROXY": "*",
        # No X-Ray daemon listens here, so functions must send nothing to its port.
        "POWERTOOLS_TRACE_DISABLED": "true",
        "AWS_XRAY_SDK_ENABLED": "false",
        # Cognito is served over plain HTTP here, on loopback.
        "OAUTHLIB_INSECURE_TRANSPORT": "1",
        "AUTH": "true",
        "LOG_LEVEL": "WARNING",
        "BIND_HOST": aws.HOST,
        "MINISTACK_HOST": aws.HOST,
        "MINISTACK_REGION": aws.REGION,
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "LAMBDA_EXECUTOR": "local",
        "DOCKER_HOST": f"unix://{folder / 'no-docker.sock'}",
        "STATE_DIR": str(folder / "state"),
        "S3_DATA_DIR": str(folder / "s3"),
    }
