"""Start, find and stop the local stack of a home folder."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import psutil
from botocore.exceptions import BotoCoreError, ClientError

from ringi_cli.local import accounts, incident, processes, synth
from ringi_cli.local.cdk_app import find_app
from ringi_cli.local.deploy import deploy
from ringi_cli.local.emulator.launch import prepare_functions
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.handle import LocalStack, on_loopback
from ringi_cli.local.home import Home, Record
from ringi_cli.local.model.openai import model_settings
from ringi_cli.local.model.openai.client import ChatServer
from ringi_cli.local.model.openai.tool_call_check import require_tool_calls
from ringi_cli.local.options import Options
from ringi_cli.local.supervisor import STAY
from ringi_cli.local.updates import update

__all__ = ["LocalStack", "LocalStackError", "down", "find", "running", "up"]

Progress = Callable[[str], None]


class Request(TypedDict, total=False):
    app: Sequence[str] | None  # a command, or the folder of a cloud assembly
    context: Mapping[str, str] | None
    converse_url: str | None
    bedrock: bool
    openai_url: str | None  # a chat completions server, which is asked for `model`
    model: str | None
    function_environment: Mapping[str, str] | None  # wins over the template's variables
    # Gets the functions' AWS calls once they are deployed. A proxy there must keep the Host
    # header, because signatures are checked.
    function_endpoint_url: str | None
    progress: Progress | None


def up(home: Path, **request: Unpack[Request]) -> LocalStack:
    """Start a stack that outlives this process, or update the one that already runs."""
    with _started(Home(home), request, stay=True) as stack:
        return stack


@contextlib.contextmanager
def running(home: Path | None = None, **request: Unpack[Request]) -> Iterator[LocalStack]:
    """A stack that ends with the block, or with this process. One already in `home` stays up."""
    with contextlib.ExitStack() as cleanup:
        if home is None:
            home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ringi-")))
        yield cleanup.enter_context(_started(Home(home), request, stay=False))


def find(home: Path) -> LocalStack | None:
    record = Home(home).running()
    return record.stack if record else None


def down(home: Path) -> bool:
    """Stop the stack and discard its data. Returns whether one was running."""
    place = Home(home)
    if not place.path.is_dir():
        return False
    with place.lock():
        record = place.running()
        if record and (supervisor := record.supervisor()):
            processes.kill_tree(supervisor)
        place.clear()
    return record is not None


@contextlib.contextmanager
def _started(home: Home, request: Request, *, stay: bool) -> Iterator[LocalStack]:
    progress = request.get("progress") or (lambda _: None)
    options = _options(request)
    with contextlib.ExitStack() as cleanup:
        with home.lock():
            if record := home.running():
                _check_reusable(record, options, home)
                record = update(record, options, home, progress)
            else:
                _check_model(options, progress)
                home.clear()
                supervisor = cleanup.enter_context(contextlib.closing(_Supervisor(home, options)))
                record = _bring_up(supervisor, options, home, progress)
                record.save()
                if stay:
                    supervisor.let_stay()
                    cleanup.pop_all()
        yield record.stack


def _options(request: Request) -> Options:
    if unknown := request.keys() - Request.__annotations__.keys():
        raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}")
    options = Options(
        app=find_app(request.get("app"), request.get("context")),
        converse_url=request.get("converse_url"),
        bedrock=request.get("bedrock", False),
        openai_url=request.get("openai_url"),
        model=request.get("model"),
        function_environment=dict(request.get("function_environment") or {}),
        function_endpoint_url=request.get("function_endpoint_url"),
    )
    options.check()
    # Only the example app has the agent that reads the staged incident.
    is_example = not (folder := options.app.folder) or (folder / "lambdas/ringi_examples").is_dir()
    if is_example and "example" not in options.app.context:
        options.app.context.setdefault("sre", incident.SETTINGS)
    # An app's custom domain leads to the real deployment, and never to this stack.
    options.app.context["ringi:api_url"] = ""
    if options.model:
        options.app.context = model_settings.context_for(options.model, options.app.context)
    return options


def _check_model(options: Options, progress: Progress) -> None:
    if options.openai_url and options.model:
        with contextlib.closing(
            ChatServer(options.openai_url, options.model, os.environ)
        ) as server:
            progress(f"Checking that {options.model} can call tools")
            require_tool_calls(server)


def _check_reusable(record: Record, options: Options, home: Home) -> None:
    if differences := options.differences(record.options):
        raise LocalStackError(
            f"A local stack already runs in {home.path}, with another {' and '.join(differences)}. "
            "To update it, run `ringi up` in the same folder and with the same options as before. "
            "Otherwise stop it with `ringi down`, or set another RINGI_HOME."
        )


def _bring_up(
    supervisor: "_Supervisor", options: Options, home: Home, progress: Progress
) -> Record:
    source_key = synth.source_key(options.app, home.path)
    assembly = synth.synthesize(options.app, home.path, progress)  # while the emulator starts
    url = supervisor.emulator_url()
    try:
        deployed = deploy(assembly, url, progress)
        prepare_functions(url, warm=deployed.functions, endpoint_url=options.function_endpoint_url)
        outputs = on_loopback(deployed.outputs, url)
        stack = LocalStack(aws_endpoint_url=url, region=deployed.region, outputs=outputs)
        if "UserPoolId" in outputs:
            progress("Creating the demo accounts")
            accounts.create_demo_accounts(stack.client("cognito-idp"), outputs["UserPoolId"])
    except (BotoCoreError, ClientError) as error:
        raise LocalStackError(f"The local stack did not start: {error}") from error
    return Record(
        pid=supervisor.process.pid,
        folder=str(supervisor.folder),
        options=options,
        source_key=source_key,
        stack=stack,
    )


class _Supervisor:
    """The starter's end of the process in supervisor.py."""

    def __init__(self, home: Home, options: Options) -> None:
        self.log = home.log
        self.folder = home.new_folder()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                processes.module_command("ringi_cli.local.supervisor", str(self.folder)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                **processes.detached(),
            )
        self.handle = psutil.Process(self.process.pid)
        print(options.model_dump_json(), file=self.process.stdin, flush=True)

    def emulator_url(self) -> str:
        assert self.process.stdout
        if url := self.process.stdout.readline().strip():
            return str(url)
        said = synth.own_message(self.log.read_text(encoding="utf-8", errors="replace"))
        raise LocalStackError(f"The local stack did not start (see {self.log}):\n{said}")

    def let_stay(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(STAY)
        self.process.stdin.close()
        self.process.stdout.close()
        threading.Thread(target=self.process.wait, daemon=True).start()  # leaves no zombie

    def close(self) -> None:
        with self.process:
            processes.kill_tree(self.handle)
        shutil.rmtree(self.folder, ignore_errors=True)
