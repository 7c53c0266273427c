"""The commands of `ringi policy` that reach a stack: try, publish, roll back and read a set."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ringi_cli import output, target
from ringi_cli.commands.options import As, AsJson, Limit, Stage, stage_flag, words
from ringi_cli.commands.policy import app
from ringi_cli.errors import CommandError

if TYPE_CHECKING:
    from ringi.client.transport import Api

__all__ = ["app"]

# On the local stack, one of these proposes and the other approves.
ADMIN, SECOND_ADMIN = "security-1", "security-2"

File = Annotated[Path, typer.Argument(help="The tenant's whole Cedar set.")]
Why = Annotated[str | None, typer.Option("--reason", callback=words, help="For the approver.")]


@app.command("what-if")
def what_if(
    file: File,
    since: Annotated[
        str, typer.Option(metavar="DATE", help="Such as 2026-04-01, yesterday or 7d.")
    ],
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """List the past calls whose verdict this set would change. It runs no tool."""
    from ringi.wire.policies import WhatIfView, joined
    from ringi_cli.audit.exports import boundary
    from ringi_cli.views import policies

    body = {"text": _text_of(file), "since": boundary(since, closing=False).isoformat()}
    api, result = target.connect(account, stage, default=ADMIN), WhatIfView()
    while True:
        page = api.send("POST", "/v1/policy/what-if", body | {"cursor": result.next})
        if not (result := joined(result, WhatIfView.model_validate(page))).next:
            break
    if as_json:
        output.print_json(result.model_dump(mode="json", exclude={"next"}))
    else:
        policies.print_what_if(result)


@app.command()
def publish(
    file: File,
    reason: Why = None,
    replaces: Annotated[
        int | None,
        typer.Option(metavar="VERSION", min=0, help="Refuse unless this version is in force."),
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Propose a set. It takes effect once another member of policy_admins approves it."""
    body = {"text": _text_of(file), "reason": reason, "replaces": replaces}
    api = target.connect(account, stage, default=ADMIN)
    _propose(api, "/v1/policy/versions", body, stage, as_json)


@app.command()
def rollback(
    version: Annotated[int, typer.Argument(min=0, help="Version 0 has no rules.")],
    reason: Why = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Propose an earlier version's text as the next version."""
    api = target.connect(account, stage, default=ADMIN)
    _propose(api, "/v1/policy/rollbacks", {"version": version, "reason": reason}, stage, as_json)


@app.command()
def show(
    version: Annotated[
        int | None, typer.Argument(min=0, help="By default, the one in force.")
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Print a published set. It exits with 1 if the one in force no longer fits the tools."""
    from ringi_cli.views import policies

    path = "/v1/policy" if version is None else f"/v1/policy/versions/{version}"
    found = target.connect(account, stage, default=ADMIN).get(path)
    (output.print_json if as_json else policies.print_version)(found)
    if found["problems"]:
        advice = "Calls that these rules can no longer judge are denied until you publish again."
        raise CommandError("\n".join([*found["problems"], advice]))


@app.command()
def versions(
    limit: Limit = 50, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """List the published versions, newest first."""
    from ringi_cli.views import policies

    listed = target.connect(account, stage, default=ADMIN).items("/v1/policy/versions", limit)
    output.print_list(listed, policies.print_versions, "versions", as_json=as_json)


def _text_of(file: Path) -> str:
    from ringi.core.errors import DefinitionError
    from ringi.definitions.cedar.files import read_policy_file

    try:
        return read_policy_file(file)
    except DefinitionError as error:
        raise CommandError(str(error)) from None


def _propose(api: "Api", path: str, body: dict[str, Any], stage: str | None, as_json: bool) -> None:
    import uuid

    from ringi_cli.views import policies

    run = api.send("POST", path, body, uuid.uuid4().hex)
    while run["status"] == "running":
        run = api.get(f"/v1/runs/{run['id']}", wait=20)
    if not run["approvals"]:
        why = next((call["message"] for call in run["calls"] if call["message"]), run["status"])
        raise CommandError(f"The change did not reach an approver: {why}")
    approval = api.get(f"/v1/approvals/{run['approvals'][0]}")
    if as_json:
        output.print_json(approval)
        return
    output.show(policies.diff(approval["diff"]))
    whom = f" --as {SECOND_ADMIN}" if target.is_local(stage) else stage_flag(stage)
    output.say("Nothing has changed yet. Another member of policy_admins must approve it:")
    output.say(f"  ringi approvals approve {approval['id']}{whom}")
