"""Which tests `make quick` runs: all that need no stack, emulator, CDK, browser or back end."""

import inspect
import sys
from pathlib import Path

import pytest

# A test is left out if it, or any fixture that it uses, mentions one of these names.
STARTERS = {"deployed", "Deployed", "run_emulator", "synthesize", "aws_cdk", "sync_playwright"}

# These start theirs in a way that no fixture shows, such as on import or through a shell.
LEFT_OUT = (
    "tests/backends/",
    "tests/campaign/",
    "tests/cli/test_demo.py",
    "tests/deploy/test_rights_in_use.py",
    "tests/deploy/test_settings.py::test_the_app_ends_with_the_message",
    "tests/install/",
    "tests/local/test_local_model.py",
    "tests/local/test_stack.py",
    "tests/local/test_synth.py",
    "tests/mcp_conformance/",
    "tests/mcp_servers/",
    "tests/project/test_mistakes.py",
    "tests/project/test_tutorial.py::test_the_tutorial_works",
    "tests/upgrade/",
)

_PROGRAMS = {"node", "npm", "npx", "chromium"}
_MODULES = {"ringi_cli.local.supervisor", "ringi_cli.local.emulator.server"}


def is_quick(item):
    fixtures = (
        each.func for found in item._fixtureinfo.name2fixturedefs.values() for each in found
    )
    return not item.nodeid.startswith(LEFT_OUT) and not any(
        STARTERS.intersection(inspect.unwrap(function).__code__.co_names)
        for function in (item.function, *fixtures)
    )


class StackGuard:
    """While it is on, a test that starts a stack, the emulator, a synth or Node fails at once."""

    def __init__(self):
        self.is_on = False
        # An audit hook, because Ringi itself wraps Popen to watch what a tool starts.
        sys.addaudithook(self._check)

    def _check(self, event, details):
        if event != "subprocess.Popen" or not self.is_on:
            return
        _, command, _, environment = details
        words = list(map(str, command if isinstance(command, list | tuple) else [command]))
        program = Path(words[0]).name
        if (
            program in _PROGRAMS
            or _MODULES.intersection(words)
            or (program == "ringi" and {"up", "demo"}.intersection(words[1:2]))
            or "CDK_OUTDIR" in (environment or {})
        ):
            pytest.fail(
                f"A quick test may not start `{' '.join(words)}`. Start it in a fixture, "
                "or add the test to LEFT_OUT in tests/harness/quick.py."
            )
