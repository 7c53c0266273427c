"""The emulator's process: reads its settings, prints its URL, and serves until its input ends."""

import asyncio
import gc
import importlib
import importlib.metadata
import os
import socket
import sys
import threading

import psutil
from hypercorn.asyncio import serve
from hypercorn.config import Config

from ringi_cli.local import aws, processes
from ringi_cli.local.emulator.launch import Settings

# The patches wrap private names, so any other release is refused.
MINISTACK_VERSION = "1.5.33"
# With the default of 700, the collector keeps walking over all that the account holds.
YOUNG_OBJECTS = 50_000
PATCH_MODULES = (
    "lambda_workers",
    "tool_exceptions",
    "lambda_starts",
    "lambda_pool",
    "lambda_streams",
    "states_language",
    "states_tasks",
    "states_children",
    "iam",
    "iam_principals",
    "cloudformation",
    "quotas",
    "alarm_topics",
    "parse_caches",
    "index_pages",
    "dynamodb_strain",
    "gateway",
    "base_paths",
    "log_filters",
    "sign_in",
    "refresh_rotation",
    "user_names",
    "denials",
)


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    found = importlib.metadata.version("ministack")
    if found != MINISTACK_VERSION:
        raise SystemExit(f"The local stack needs ministack=={MINISTACK_VERSION}; found {found}.")
    settings = Settings.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    listener = socket.create_server((aws.HOST, 0), backlog=512)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    url = f"http://{aws.HOST}:{port}"
    # ministack reads its settings on import, so it is imported only now.
    os.environ.update(GATEWAY_PORT=str(port), AWS_ENDPOINT_URL=url)
    app = importlib.import_module("ministack.app")
    if not settings.stock:
        patches = {name: importlib.import_module(f"{__package__}.{name}") for name in PATCH_MODULES}
        for module in patches.values():
            module.apply()
        patches["lambda_workers"].extra_environment.update(settings.function_environment)
    _allow_many_open_files()

    print(url, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any further
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.backlog = 512
    config.keep_alive_timeout = 3600  # closing an idle connection races with its next request
    config.h11_max_incomplete_size = 2**20  # or a long address gets an empty reply, now and then
    config.loglevel = "WARNING"
    asyncio.run(serve(app.app, config))


def _exit_with_parent() -> None:
    sys.stdin.read()
    for worker in psutil.Process().children():
        processes.kill_tree(worker)
    os._exit(0)


def _allow_many_open_files() -> None:
    """Each worker takes pipes and sockets, and macOS starts with a limit of 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 8192 if hard == resource.RLIM_INFINITY else min(hard, 8192)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


if __name__ == "__main__":
    main()
