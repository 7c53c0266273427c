"""`ringi approvals list` and `ringi approvals decide`: find many calls, and decide them at once."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ringi_cli import inputs, output, target
from ringi_cli.commands.options import As, AsJson, Limit, Stage, path_segment, words
from ringi_cli.errors import CommandError
from ringi_cli.views import approvals

if TYPE_CHECKING:
    from ringi.client.transport import Api

MAX_DECISIONS = 100

Status = Literal["pending", "approved", "rejected", "sent_back", "expired", "withdrawn", "stale"]
View = Literal["all", "to_decide", "requested"]
Decision = Literal["approve", "reject", "send_back"]

_QUESTIONS = {"approve": "Approve", "reject": "Reject", "send_back": "Send back"}


def index(
    status: Annotated[Status, typer.Option(case_sensitive=False, help="Only these.")] = "pending",
    view: Annotated[
        View, typer.Option(case_sensitive=False, help="What waits for your vote, or you asked for.")
    ] = "all",
    search: Annotated[
        str | None,
        typer.Option(callback=words, help="The start of an entity, a requester or a tool."),
    ] = None,
    tool: Annotated[str | None, typer.Option(callback=words, help="Only this tool's.")] = None,
    requester: Annotated[str | None, typer.Option(callback=words, help="Only this user's.")] = None,
    limit: Limit = 50,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """List or search approvals. Pending ones come soonest to expire first."""
    api = target.connect(account, stage, default=target.APPROVER)
    filters = {"view": view, "q": search, "tool": tool, "requester": requester}
    page = api.items("/v1/approvals", limit, status=status, **filters)
    is_filtered = view != "all" or search or tool or requester
    what = f"{status.replace('_', '-')} approvals{' that match' if is_filtered else ''}"
    if page["next"] and page.get("count"):
        more = "" if page["count_is_exact"] else "+"
        output.note(f"Showing {len(page['items'])} of {page['count']}{more}.")
    output.print_list(page, approvals.print_list, what, as_json=as_json)


def decide(
    decision: Annotated[Decision, typer.Argument(case_sensitive=False, help="For every call.")],
    named: Annotated[
        list[str] | None,
        typer.Argument(metavar="[APPROVAL[:DIGEST]]...", help="Up to 100 approvals."),
    ] = None,
    reviewed: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="What `list --json` printed, as JSON, @FILE or -."),
    ] = None,
    comment: Annotated[
        str | None, typer.Option(callback=words, help="Kept with each decision.")
    ] = None,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Decide up to 100 calls at once. With no terminal, an approval needs each call's digest."""
    digests = _digests_given(named or [], reviewed)
    if decision == "send_back" and not (comment or "").strip():
        raise CommandError("To send calls back, say what should change with --comment.")
    api = target.connect(account, stage, default=target.APPROVER)
    if unread := [approval_id for approval_id, digest in digests.items() if not digest]:
        digests |= _review(api, unread, decision, len(digests))
    decisions = [
        {"id": approval_id, "digest": digest, "decision": decision, "comment": comment}
        for approval_id, digest in digests.items()
    ]
    answer = api.send("POST", "/v1/decisions", {"decisions": decisions})
    if as_json:
        output.print_json(answer)
    else:
        rows = [
            (each["id"], output.status(each["status"]), _missing(each))
            if each["ok"]
            else (each["id"], output.text("not decided", "red"), each["detail"])
            for each in answer["items"]
        ]
        output.print_table(["Approval", "Result", "Why"], rows)
    if failed := sum(not each["ok"] for each in answer["items"]):
        raise CommandError(f"Not decided: {failed} of {len(decisions)}.")


def _missing(result: dict[str, Any]) -> str:
    return "Your vote is counted, and more must agree." if result["status"] == "pending" else ""


def _digests_given(named: list[str], reviewed: str | None) -> dict[str, str]:
    """Each approval's id, with its digest or else an empty text."""
    pairs = [inputs.typed(each).partition(":")[::2] for each in named]
    if reviewed is not None:
        listed = inputs.json_value(reviewed, "--reviewed")
        items = listed.get("items") if isinstance(listed, dict) else listed
        if not isinstance(items, list) or not all(map(_has_id_and_digest, items)):
            raise CommandError('--reviewed needs a list of objects, each with "id" and "digest".')
        pairs += [(each["id"], each["digest"]) for each in items]
    digests: dict[str, str] = {}
    for approval_id, digest in pairs:
        if digests.setdefault(approval_id, digest) != digest:
            raise CommandError(f"{approval_id} is given twice, with different digests.")
    if not 0 < len(digests) <= MAX_DECISIONS:
        raise CommandError(f"Give 1 to {MAX_DECISIONS} approvals, not {len(digests)}.")
    return digests


def _has_id_and_digest(item: object) -> bool:
    values = [item.get("id"), item.get("digest")] if isinstance(item, dict) else [None]
    return all(isinstance(value, str) and value for value in values)


def _review(api: "Api", ids: list[str], decision: Decision, total: int) -> dict[str, str]:
    """The digests of the very calls that a person saw. Only an approval needs that proof."""
    if decision == "approve" and not inputs.at_a_terminal():
        raise CommandError(
            "There is no terminal to show the calls on: save them with `ringi approvals list "
            "--json`, read them, and pass that file as --reviewed @FILE."
        )
    found = {approval_id: _read(api, approval_id) for approval_id in ids}
    if inputs.at_a_terminal():
        for approval in filter(None, found.values()):
            output.show(approvals.details(approval), output.stderr)
            output.note()
        calls = "this call" if total == 1 else f"these {total} calls"
        if not inputs.agrees(f"{_QUESTIONS[decision]} {calls}?"):
            raise CommandError("Nothing was decided.")
    return {approval_id: each["digest"] if each else "" for approval_id, each in found.items()}


def _read(api: "Api", approval_id: str) -> dict[str, Any] | None:
    """None if there is no such approval. The batch then reports that beside the other results."""
    from ringi.wire.client_errors import ApiError

    try:
        return api.get(f"/v1/approvals/{path_segment(approval_id)}")
    except ApiError as error:
        if error.code != "not_found":
            raise
        return None
