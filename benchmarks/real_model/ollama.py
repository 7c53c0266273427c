"""Run a GGUF file under an Ollama server of our own, on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.campaign.lab.terms import LOOPBACK
from ringi_cli.local import processes
from ringi_cli.local.errors import LocalStackError

START_SECONDS = 120


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_up(url: str, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            httpx.get(url, trust_env=False).raise_for_status()
            return
        time.sleep(0.5)
    raise LocalStackError(f"Ollama did not start. Read {log}.")


@contextmanager
def serving(program: Path, weights: Path) -> Iterator[tuple[str, str]]:
    """The server's URL, and the model's name on it. It keeps its files beside the weights."""
    folder, address = weights.parent.resolve(), f"{LOOPBACK}:{_free_port()}"
    url, name, log = f"http://{address}", weights.stem[-60:].lower(), folder / "ollama.log"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    recipe = folder / "Modelfile"
    recipe.write_text(f'FROM "{weights.resolve()}"\n', encoding="utf-8")
    with log.open("wb") as output:
        server = subprocess.Popen(
            [program, "serve"],
            env=environment,
            stderr=output,
            stdout=output,
            start_new_session=True,
        )
        try:
            _wait_until_up(url, server, log)
            create = [str(program), "create", name, "--file", str(recipe)]
            if subprocess.call(create, env=environment, stderr=output, stdout=output):
                raise LocalStackError(f"Ollama did not take {weights}. Read {log}.")
            yield url, name
        finally:
            processes.kill_tree(psutil.Process(server.pid))
