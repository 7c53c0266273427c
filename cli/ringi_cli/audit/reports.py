"""Reports and proofs, for a person."""

from datetime import UTC, datetime

from ringi.operations.audit.accounts import Account, Seen
from ringi.operations.audit.seals import Scope
from ringi.operations.audit.verification.report import EventRef, Report
from ringi.wire.values import JsonObject
from ringi_cli import output
from ringi_cli.audit.proofs import Proof
from ringi_cli.views.routes import VERBS, who_must_agree

MOST_LISTED = 20


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else output.moment(str(datetime.fromtimestamp(seconds, UTC)))


def _covers(scope: Scope | None) -> str | None:
    if scope is None:
        return None
    if scope.trail:
        return f"the trail {scope.trail}"
    return f"trails begun from {_moment(scope.since)}, before {_moment(scope.until)}"


def _print_list(title: str, style: str, lines: list[str]) -> None:
    if lines:
        output.say(output.text(title, style))
        for line in lines[:MOST_LISTED]:
            output.say("  ", line)
        if len(lines) > MOST_LISTED:
            output.say(f"  … and {len(lines) - MOST_LISTED} more, which --json lists.")


def _names(events: list[EventRef]) -> list[str]:
    return [f"{each.trail} {each.event}" for each in events]


def print_report(report: Report) -> None:
    problems = [
        f"Line {each.line}{f', trail {each.trail}' if each.trail else ''}: {each.message}"
        for each in report.problems
    ]
    _print_list("FAILED: the record was changed, or is not whole.", "bold red", problems)
    if not problems:
        counts = f"{report.events} events in {report.trails} trails, under {report.seals} seals"
        output.say(output.text("Verified: ", "bold green"), f"{counts}.")
    _print_list("Not sealed yet, and so not proved:", "yellow", _names(report.unsealed))
    _print_list("Sealed late, and unprotected until then:", "yellow", _names(report.sealed_late))
    output.print_fields(
        [
            ("Covers", _covers(report.scope)),
            ("Tenant", report.tenant),
            ("Deployment", report.deployment),
            ("Exported", _moment(report.exported_at)),
            ("Routes", f"{report.routes} followed, stage by stage" if report.routes else None),
            ("Expired", f"{report.expired} events, by retention" if report.expired else None),
            ("Key", report.key_sha256),
        ]
    )


def print_proof(proof: Proof) -> None:
    _print_list("FAILED: this cannot be proved.", "bold red", proof.problems)
    account = proof.approval
    output.print_fields(
        [
            ("Effect", proof.key),
            ("State", proof.state),
            ("Run", proof.run_id),
            ("Requester", proof.requester),
            ("Through", proof.client and f"the agent {proof.client}"),
            ("Approval", f"{account.approval_id}, {account.status}" if account else None),
        ]
    )
    if account:
        _print_account(account)
    if proof.problems:
        return
    if not account:
        output.say("No person was asked: the policy allowed this call.")
    output.say(output.text("Verified ", "bold green"), f"with the key {proof.key_sha256}.")


def _print_account(account: Account) -> None:
    if account.erased:
        output.say(
            output.text("The approval's content was erased. ", "yellow"),
            "Who decided, and when, is still proved. What they saw can no longer be shown.",
        )
    _print_route("Stage", account.route)
    if account.requested and not account.decisions:
        output.say("Nobody voted. Approvers were offered:")
        _print_seen(account.requested)
    for each in account.decisions:
        did = f" {VERBS[each.decision]} at {output.moment(each.at)}"
        did += f", at the stage {each.stage}" if each.stage else ""
        did += f", as deputy for {each.on_behalf_of}" if each.on_behalf_of else ""
        output.say()
        output.say(output.text(each.user, "bold"), did, ", seeing:" if each.saw else ".")
        if each.saw:
            _print_seen(each.saw)
        if each.made:
            output.print_fields([("  Changed to", output.exact(each.made.arguments))])
        _print_route("  Then stage", each.route)
        if each.comment:
            label = "  Comment" if each.comment_sealed else "  Comment (not sealed)"
            output.print_fields([(label, output.exact(each.comment))])


def _print_route(label: str, route: list[JsonObject] | None) -> None:
    rows = []
    for number, stage in enumerate(route or (), 1):
        further = stage["escalation"] and stage["escalation"]["to"]
        who = who_must_agree(stage | {"escalate_to": further})
        rows.append((f"{label} {number}", f"{stage['name']}: {who}"))
    if rows:
        output.print_fields(rows)


def _print_seen(seen: Seen) -> None:
    summary = (seen.description or {}).get("summary") or {}
    output.print_fields(
        [
            *(("  Summary", sentence) for sentence in dict.fromkeys(summary.values())),
            ("  Tool", seen.tool),
            ("  Arguments", output.exact(seen.arguments)),
            ("  Key", seen.key),
            ("  Preview", output.exact(seen.preview)),
            ("  Requester", seen.requester),
            ("  Reasons", " ".join(seen.reasons)),
            ("  Stated reason", output.exact(seen.model_says)),
        ]
    )
