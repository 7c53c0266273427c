"""The export against the OpenTelemetry Collector's receiver, as `otel-tui` runs it."""

import contextlib
import os
import pty
import re
import socket
import subprocess
import termios

from ringi_cli.local.aws import HOST
from tests.backends.programs import free_ports
from tests.harness import eventually
from tests.tracing.desk import SCRIPT, export, make_desk


@contextlib.contextmanager
def viewer(programs, folder):
    """Yields its OTLP address, and a function that types keys and waits for words on the screen."""
    (http, grpc), (ours, its) = free_ports(2), pty.openpty()
    termios.tcsetwinsize(its, (60, 250))
    os.set_blocking(ours, False)
    flags = [f"--host={HOST}", f"--http={http}", f"--grpc={grpc}", "--disable-internal-metrics"]
    process = subprocess.Popen(
        ["setsid", "--ctty", programs / "otel-tui", *flags],
        cwd=folder,
        env={"TERM": "xterm", "LANG": "C.UTF-8"},
        stdin=its,
        stdout=its,
        stderr=its,
    )
    drawn = bytearray()

    def shows(*words, keys=b""):
        os.write(ours, keys)

        def all_there():
            with contextlib.suppress(BlockingIOError):
                drawn.extend(os.read(ours, 1 << 20))
            text = re.sub(r"\x1b(\[[\d;?]*\w|\(B)|\s", "", drawn.decode(errors="replace"))
            return all(each.replace(" ", "") in text for each in words)

        eventually(all_there)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, http)) == 0

    try:
        shows("Traces")
        eventually(listens)
        yield f"http://{HOST}:{http}", shows
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(its)


def test_a_real_collector_takes_a_run_and_shows_its_tree(programs, sandbox, tmp_path):
    with viewer(programs, tmp_path) as (url, shows):
        box = sandbox(make_desk()[0], otlp_endpoint=url)
        export(box, box.ask("Pay.", SCRIPT))
        shows("invoke_agent desk")
        shows("invoke_agent payer", "execute_tool look", "execute_tool pay", keys=b"\r")
