"""The background process of a local stack. It hosts the stand-ins and owns the emulator.

It reads its options from its input, prints the emulator's URL, and cleans up when that input
ends, which is when its starter exits or dies, unless it was told to stay.
"""

import contextlib
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from botocore.exceptions import ClientError

from ringi_cli.local import incident
from ringi_cli.local.emulator.launch import run_emulator
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.home import EMULATOR, RECORD, Record
from ringi_cli.local.options import Options

STAY = "stay"


def main(folder: Path) -> None:
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        options = Options.model_validate_json(sys.stdin.readline())
        model = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": _converse_url(options, cleanup)}
        emulator = cleanup.enter_context(
            run_emulator(
                folder / EMULATOR, function_environment=model | options.function_environment
            )
        )
        catch_up = _incident(options, folder, emulator.url, cleanup)
        print(emulator.url, flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any further

        def watch_starter() -> None:
            if os.read(sys.stdin.fileno(), len(STAY)) != STAY.encode():
                ending.set()
            elif project := options.app.folder:
                _follow_changes(folder, project)

        threading.Thread(target=watch_starter, daemon=True).start()
        # Removing the home is a way to stop the stack too: nothing could find it any more.
        while not ending.wait(0.5) and emulator.process.poll() is None and folder.exists():
            catch_up()


def _follow_changes(folder: Path, project: Path) -> None:
    from ringi_cli.local.reloader import reloaders

    updates, each_deployment = None, []
    while (folder / RECORD).exists():
        with _record(folder).code_lock():
            record = _record(folder)
            try:
                if record.updates != updates:
                    each_deployment, updates = reloaders(record.stack, project), record.updates
                for reloader in each_deployment:
                    reloader.poll()
                problem = "\n".join(each.problem for each in each_deployment if each.problem)
            except (ClientError, LocalStackError) as error:
                # An update that was interrupted goes on in the emulator, and may remove a function.
                updates, problem = None, str(error)
            if problem != record.reload_problem():
                record.tell_reload_problem(problem)
        time.sleep(0.25)


def _record(folder: Path) -> Record:
    return Record.model_validate_json((folder / RECORD).read_bytes())


def _incident(
    options: Options, folder: Path, emulator_url: str, cleanup: contextlib.ExitStack
) -> Callable[[], None]:
    if options.app.context.get("sre") != incident.SETTINGS:
        return lambda: None
    from ringi_cli.local.incident.stage import staged

    return cleanup.enter_context(staged(folder, emulator_url))


def _converse_url(options: Options, cleanup: contextlib.ExitStack) -> str:
    if options.converse_url:
        return options.converse_url
    if options.openai_url and options.model:
        from ringi_cli.local.model.openai.client import ChatServer
        from ringi_cli.local.model.openai.relay import ChatRelay

        server = ChatServer(options.openai_url, options.model, os.environ)
        return cleanup.enter_context(ChatRelay(server)).url
    from ringi_cli.local.model import BedrockRelay, OfflineModel, RelayError

    if not options.bedrock:
        return cleanup.enter_context(OfflineModel()).url
    try:
        return cleanup.enter_context(BedrockRelay(dict(os.environ))).url
    except RelayError as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    main(Path(sys.argv[1]))
