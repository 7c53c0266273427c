"""`ringi call` and `ringi toolboxes`: use tools directly, with no model."""

import unicodedata
import uuid
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from ringi_cli import failed_calls, inputs, output, target
from ringi_cli.commands.options import As, AsJson, Stage, name
from ringi_cli.hints import Hints
from ringi_cli.live_view import follow
from ringi_cli.views import runs

if TYPE_CHECKING:
    from ringi.client.transport import Api

_DONE = ("ok", "created", "replayed")


def call(
    toolbox: Annotated[str, typer.Argument(metavar="TOOLBOX", callback=name, help="Its name.")],
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="One of its tools.")],
    arguments: Annotated[
        str, typer.Option("--arguments", "-a", metavar="JSON", help="JSON, @FILE or -.")
    ] = "{}",
    reason: Annotated[str | None, typer.Option(help="Why, for the approver.")] = None,
    reference: Annotated[str | None, typer.Option(help="Your own id for the request.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="With the same key, you get the same run.")
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Stay through its approval, until the call ends.")
    ] = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Call a toolbox's tool, and print its result. Fails if the call ended and was not done."""
    request = {
        "toolbox": toolbox,
        "tool": unicodedata.normalize("NFKC", inputs.typed(tool)).strip(),
        "arguments": inputs.json_object(arguments, "--arguments"),
        "reason": reason and inputs.typed(reason),
        "reference": reference and inputs.typed(reference),
    }
    api = target.connect(account, stage, default=target.CUSTOMER)
    key = quote(idempotency_key) if idempotency_key else uuid.uuid4().hex
    run = api.send("POST", "/v1/calls", request, idempotency_key=key)
    see_through(api, run, Hints(api, account, stage), wait=wait, as_json=as_json)


def see_through(
    api: "Api", run: dict[str, Any], hints: Hints, *, wait: bool, as_json: bool
) -> None:
    """Follow a run of one call, and print its result. Fails if it ended and was not done."""
    from ringi.client.patience import Patience

    if run["ended_at"]:
        for ended in run["calls"]:
            output.note(runs.call_line(ended))
    else:
        run = follow(api, run["id"], hints, past_approvals=wait, live_text=False)
    patience = Patience()
    while wait and any(each["outcome"] == "accepted" for each in run["calls"]):
        patience.pause()
        run = api.get(f"/v1/runs/{run['id']}")
    _print(run, as_json)
    failed_calls.explain(run["calls"], hints)
    if not run["ended_at"]:
        command = hints.command(f"runs show {run['id']} --wait")
        output.note("The call waits, and has not run. To see how it ends: ", command)
    elif any(ended["outcome"] == "accepted" for ended in run["calls"]):
        command = hints.command(f"runs show {run['id']}")
        output.note("The call is under way, and is not done yet. To see its outcome: ", command)
    elif not any(ended["outcome"] in _DONE for ended in run["calls"]):
        raise typer.Exit(1)


def _print(run: dict[str, Any], as_json: bool) -> None:
    if as_json:
        output.print_json(run)
        return
    for ended in run["calls"] if run["ended_at"] else ():
        if ended["message"]:
            output.note(output.text(ended["message"]))
        if comment := runs.comment_on(ended):
            output.show(comment, output.stderr)
        if ended["outcome"] in _DONE:
            output.print_json(ended["result"])


def toolboxes(account: As = None, stage: Stage = None, as_json: AsJson = False) -> None:
    """List the deployed toolboxes, with their tools and each tool's arguments."""
    api = target.connect(account, stage, default=target.CUSTOMER)
    output.print_list(api.items("/v1/toolboxes"), _print_toolboxes, "toolboxes", as_json=as_json)


def _print_toolboxes(listed: list[dict[str, Any]]) -> None:
    output.print_table(
        ["Toolbox", "Tool", "Arguments", "Approval", "State"],
        [
            (
                toolbox["name"],
                tool["name"],
                ", ".join(tool["input_schema"].get("properties", ())) or "-",
                "yes" if tool["approval_required"] or tool["writes"] or tool["sends"] else "-",
                output.status("paused" if toolbox["paused"] or tool["paused"] else "active"),
            )
            for toolbox in listed
            for tool in toolbox["tools"]
        ],
    )
