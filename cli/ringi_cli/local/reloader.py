"""Put a changed tool's code into the running stack, with no synth and no loss of data."""

import io
import json
import os
import subprocess
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import httpx

from ringi.core.settings import WIRING_VARIABLE, Wiring
from ringi_cli.local import aws, processes
from ringi_cli.local.cdk_app import source_files
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.handle import LocalStack
from ringi_cli.local.synth import own_message

IMPORT_SECONDS = 60
_RESHAPED = (
    "A tool or an agent was added, removed, renamed or gated, or a timeout changed. "
    "Run `ringi up` again to update the stack. It keeps its data."
)


def deployed_code(stack: LocalStack, function: str) -> bytes:
    found = stack.client("lambda").get_function(FunctionName=function)
    path = httpx.URL(found["Code"]["Location"]).raw_path.decode()
    return httpx.get(stack.aws_endpoint_url + path, trust_env=False).raise_for_status().content


def reloaders(stack: LocalStack, project: Path) -> list["Reloader"]:
    """One for each deployment in the stack."""
    functions = defaultdict(list)
    for each in (
        stack.client("lambda").get_paginator("list_functions").paginate().search("Functions")
    ):
        if wiring := each.get("Environment", {}).get("Variables", {}).get(WIRING_VARIABLE):
            functions[Wiring.model_validate_json(wiring).agents].append(each["FunctionName"])
    return [Reloader(stack, project, agents, names) for agents, names in functions.items()]


class Reloader:
    def __init__(
        self, stack: LocalStack, project: Path, agents: tuple[str, ...], functions: list[str]
    ) -> None:
        self._stack, self._project, self._agents, self._functions = (
            stack,
            project,
            agents,
            functions,
        )
        archive = zipfile.ZipFile(io.BytesIO(deployed_code(stack, functions[0])))
        self._code = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
        with tempfile.TemporaryDirectory() as deployed:
            archive.extractall(deployed)
            # Not the project's, which may have changed since the synth.
            self._shape = self._outline(Path(deployed))["shape"]
        self._sources: list[Path] = []
        self._cedar_files: list[Path] = []
        self._seen: object = None
        # Why the stack does not run the code as it is now saved.
        self.problem: str | None = None

    def poll(self) -> None:
        try:
            if (stamps := self._stamps()) != self._seen:
                self._seen = stamps
                self._reload()
                self.problem = None
        except LocalStackError as error:
            self.problem = str(error)
        except FileNotFoundError:  # an editor is replacing a file
            self._seen = None

    def _stamps(self) -> list[tuple[Path, int, int]]:
        sources = [*(self._sources or [self._project]), *filter(Path.exists, self._cedar_files)]
        files = (file for source in sources for file in source_files(source))
        return [(file, (status := file.stat()).st_mtime_ns, status.st_size) for file in files]

    def _reload(self) -> None:
        outline = self._outline(self._project)
        self._sources = list(map(Path, outline["sources"]))
        self._cedar_files = list(map(Path, outline["cedar_files"]))
        if outline["shape"] != self._shape:
            raise LocalStackError(_RESHAPED)
        own = {source.name for source in self._sources}
        code = {
            name: body for name, body in self._code.items() if name.partition("/")[0] not in own
        }
        for source in self._sources:
            for file in source_files(source):
                code[file.relative_to(source.parent).as_posix()] = file.read_bytes()
        code |= {name: text.encode() for name, text in outline["cedar_copies"].items()}
        if code == self._code:
            return
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, body in code.items():
                archive.writestr(name, body)
        for function in self._functions:
            self._stack.client("lambda").update_function_code(
                FunctionName=function, ZipFile=content.getvalue()
            )
        self._code = code

    def _outline(self, folder: Path) -> Any:
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("AWS_")
        }
        # Bytecode goes by whole seconds and size, and so can miss a quick change.
        fresh = {"PYTHONDONTWRITEBYTECODE": "1", "AWS_ENDPOINT_URL": self._stack.aws_endpoint_url}
        try:
            done = subprocess.run(
                processes.module_command("ringi_cli.local.outline", *self._agents),
                cwd=folder,
                env=inherited | aws.dummy_environment() | fresh,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=IMPORT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise LocalStackError(f"Importing it took over {IMPORT_SECONDS} seconds.") from None
        if done.returncode:
            raise LocalStackError(own_message(done.stderr))
        return json.loads(done.stdout)
