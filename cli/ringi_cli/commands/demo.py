"""`ringi demo`: the story, on a stack of its own."""

import contextlib
import shutil
import signal
import sys
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ringi_cli import output
from ringi_cli.commands.options import AsJson

_INTRODUCTION = (
    "This deploys Ringi's CloudFormation templates to an AWS emulator on this machine, and "
    "calls their HTTP API. The model is an offline stand-in that follows rules. The policy, "
    "approvals and ledger are the code that runs in an account."
)
_STAND_INS = {
    "sre": " The cluster is a small stand-in too, and its logs and metrics are made up. The tools "
    "read them through the clients that they use in production.",
    "onboard": " One table stands in for the directory, the licence server and the vendor.",
}
_CONTEXT = {
    "support": {"sre": "false"},
    "sre": {},
    "onboard": {"example": "onboard"},
}
_TO_TRY = {
    "support": (
        "up",
        'ask "Refund 1200 yen on ORD-100"',
        'ask "Refund 700 yen on ORD-504"    # once approved, this one is left in doubt',
    ),
    "sre": ("up", "chat --agent sre --as operator-1"),
    "onboard": ("up -c example=onboard", 'ask "Set up E-7"'),
}


class Example(StrEnum):
    support = "support"
    sre = "sre"
    onboard = "onboard"


def demo(
    example: Annotated[
        Example, typer.Argument(case_sensitive=False, help="Whose story to tell.")
    ] = Example.support,
    as_json: AsJson = False,
) -> None:
    """See a refund paid, an incident repaired or an employee set up. It needs no AWS account."""
    from ringi_cli.demo import onboard, sre, support
    from ringi_cli.demo.story import Story
    from ringi_cli.local import stack

    steps = {"support": support.STEPS, "sre": sre.STEPS, "onboard": onboard.STEPS}[example]
    introduction = _INTRODUCTION + _STAND_INS.get(example, "")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    output.show(output.text(introduction), output.stderr if as_json else output.stdout)
    with (
        tempfile.TemporaryDirectory(prefix="ringi-demo-") as home,
        contextlib.chdir(home),  # no cdk.json here, so the app is the example, whatever the project
        stack.running(Path(home), context=_CONTEXT[example], progress=output.progress) as local,
    ):
        told = Story(local, aloud=not as_json)
        try:
            told.play(steps)
        finally:
            if as_json:
                output.print_json({"model": "offline stand-in", "steps": told.steps})
    if not as_json:
        _print_ending(example)


def _print_ending(example: Example) -> None:
    command = _own_command()
    output.say()
    output.say(
        output.text("The story holds.", "bold green"), " Its stack is gone. To try your own:"
    )
    for arguments in (*_TO_TRY[example], "approvals list", "down"):
        output.say(f"  {command} {arguments}")


def _own_command() -> str:
    """After `make demo`, the command is not on PATH."""
    return "ringi" if shutil.which("ringi") else sys.argv[0]
