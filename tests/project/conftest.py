import os
import shutil
import sys
from pathlib import Path

import pytest

from benchmarks.issuer import LoopbackIssuer
from ringi_cli.commands.projects import pin
from ringi_cli.local import aws
from tests.harness import deployed
from tests.kit.mcp_server import Tracker
from tests.later import manual


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    """Two deployments in one stack of a user's own app, beside an issuer and an MCP server."""
    folder = shutil.copytree(
        Path(__file__).with_name("lab"), tmp_path_factory.mktemp("lab") / "app"
    )
    (folder / "webhook.txt").write_text(manual.WEBHOOK)
    (folder / "grant.txt").write_text(manual.GRANT)
    with LoopbackIssuer() as issuer, Tracker() as tracker:
        pin(tracker.url, ["open_issue"], folder / "own_lab" / "pins.json")
        (folder / "own_lab" / "tracker.txt").write_text(tracker.url)
        with deployed(folder / "app.py", context={"issuer": issuer.url}) as world:
            world.issuer, world.tracker = issuer, tracker
            yield world


@pytest.fixture
def environment(tmp_path):
    """For a command, with nothing of the developer's."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "RINGI_", "PYTEST_"))}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    own = {
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
        "RINGI_HOME": str(tmp_path / "home"),
        "PATH": path,
    }
    return kept | aws.dummy_environment() | own
