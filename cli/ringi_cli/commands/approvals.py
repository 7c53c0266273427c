"""`ringi approvals`: see the exact call, then decide it."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ringi_cli import inputs, output, target, unknown_ids
from ringi_cli.commands import inbox
from ringi_cli.commands.options import As, AsJson, Stage, name, path_segment, words
from ringi_cli.errors import CommandError
from ringi_cli.hints import Hints
from ringi_cli.local.accounts import DEMO_ACCOUNTS
from ringi_cli.views import approvals

if TYPE_CHECKING:
    from ringi.client.transport import Api

app = typer.Typer(
    help="Approve, reject, send back or edit the calls that wait.", no_args_is_help=True
)

ApprovalId = Annotated[
    str, typer.Argument(metavar="APPROVAL", callback=path_segment, help="An approval's id.")
]
Digest = Annotated[
    str | None,
    typer.Option(callback=name, help="The digest of the call that you have already reviewed."),
]
Comment = Annotated[str | None, typer.Option(callback=words, help="Kept with the decision.")]


app.command("list")(inbox.index)


@app.command()
@unknown_ids.explained("approval", "approval_id")
def show(
    approval_id: ApprovalId, account: As = None, stage: Stage = None, as_json: AsJson = False
) -> None:
    """Show the exact call, why it needs review, and its digest."""
    api = target.connect(account, stage, default=target.APPROVER)
    approval = api.get(f"/v1/approvals/{approval_id}")
    if as_json:
        output.print_json(approval)
    else:
        output.show(approvals.details(approval))


@app.command()
@unknown_ids.explained("approval", "approval_id")
def approve(
    approval_id: ApprovalId,
    digest: Digest = None,
    comment: Comment = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Show a call and ask whether to approve it. With no terminal, pass --digest."""
    api = target.connect(account, stage, default=target.APPROVER)
    if digest is None:
        digest = _review(api, approval_id)
    _decide(api, approval_id, stage, as_json, decision="approve", digest=digest, comment=comment)


@app.command()
@unknown_ids.explained("approval", "approval_id")
def edit(
    approval_id: ApprovalId,
    arguments: Annotated[
        str, typer.Option(metavar="JSON", help="All of the new arguments: JSON, @FILE or -.")
    ],
    digest: Digest = None,
    comment: Comment = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Approve a call with other arguments. With no terminal, pass --digest."""
    edited = inputs.json_object(arguments, "--arguments")
    api = target.connect(account, stage, default=target.APPROVER)
    if digest is None:
        digest = _review(api, approval_id, edited)
    _decide(
        api,
        approval_id,
        stage,
        as_json,
        decision="edit",
        digest=digest,
        arguments=edited,
        comment=comment,
    )


@app.command()
@unknown_ids.explained("approval", "approval_id")
def reject(
    approval_id: ApprovalId,
    comment: Comment = None,
    digest: Digest = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Reject a call. The model hears the comment."""
    api = target.connect(account, stage, default=target.APPROVER)
    if digest is None:  # a rejection runs nothing, so it needs no proof of a review
        digest = api.get(f"/v1/approvals/{approval_id}")["digest"]
    _decide(api, approval_id, stage, as_json, decision="reject", digest=digest, comment=comment)


@app.command("send-back")
@unknown_ids.explained("approval", "approval_id")
def send_back(
    approval_id: ApprovalId,
    comment: Annotated[str, typer.Option(callback=words, help="What the requester should change.")],
    digest: Digest = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Send a call back for changes. The model and the requester hear the comment."""
    api = target.connect(account, stage, default=target.APPROVER)
    if digest is None:  # like a rejection, it runs nothing
        digest = api.get(f"/v1/approvals/{approval_id}")["digest"]
    _decide(api, approval_id, stage, as_json, decision="send_back", digest=digest, comment=comment)


app.command("decide")(inbox.decide)


def _review(api: "Api", approval_id: str, edited: dict[str, Any] | None = None) -> str:
    """The digest of the very call that a person saw and agreed to."""
    approval = api.get(f"/v1/approvals/{approval_id}")
    if approval["status"] != "pending":
        raise CommandError(f"This approval is already {approval['status']}.")
    if not approval["can_decide"]:
        raise CommandError(f"You cannot decide this call: it needs {approvals.needs(approval)}.")
    if edited is not None and not approval["can_edit"]:
        raise CommandError("You can approve or reject this call, but not edit it.")
    if not inputs.at_a_terminal():
        raise CommandError(
            "There is no terminal to show the call on: read it with `ringi approvals show`, "
            "and pass its digest as --digest."
        )
    tried = None
    if edited is not None:
        edit = {"digest": approval["digest"], "arguments": edited}
        tried = api.send("POST", f"/v1/approvals/{approval_id}/edit-preview", edit)
    output.show(approvals.details(approval, tried), output.stderr)
    output.note()
    how = "" if edited is None else ", with your edit"
    question = f"Approve this call of {approval['tool']}{how}?"
    if tried and tried["changed"] and not tried["counts_at"]:
        question = f"Send your edit of {approval['tool']} for approval?"
    if not inputs.agrees(question):
        raise CommandError("Nothing was decided.")
    return str(approval["digest"])


def _decide(
    api: "Api", approval_id: str, stage: str | None, as_json: bool, **decision: Any
) -> None:
    approval = api.send("POST", f"/v1/approvals/{approval_id}/decision", decision)
    if as_json:
        output.print_json(approval)
        return
    call = (output.text(approval["tool"], "bold"), " ", output.exact(approval["arguments"]))
    output.say(*call, " is ", output.status(approval["status"]), ".")
    if approval["status"] == "pending":
        missing = approval["approvers_needed"] - approvals.agreed(approval)
        counted = approval["votes"][-1]["counts"] or decision["decision"] != "edit"
        own = "Your vote is counted" if counted else "Your edit starts the route again"
        output.say(f"{own}, and {missing} more must agree.")
        if approval.get("routed"):
            output.say(f"It now needs {approvals.needs(approval)}.")
    elif approval["status"] == "approved" and target.is_local(stage):
        # The call runs after this returns. The default operator sees only its own tenant's runs.
        requester = approval["requester"]
        seen = requester["tenant"] == DEMO_ACCOUNTS[target.OPERATOR].tenant
        hints = Hints(api, None if seen else requester["user"], stage)
        command = hints.command(f"runs show {approval['root_run_id']} --wait")
        output.note("To see how the call ends: ", command)
