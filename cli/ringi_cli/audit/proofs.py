"""Gather the proof of one effect or approval: ledger, sealed trail and approval's record."""

import re
import time
import unicodedata
from dataclasses import dataclass, field

from pydantic import ValidationError

from ringi.client.transport import Api
from ringi.core.audit_events import Event
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.keys import EffectKey
from ringi.operations.audit.accounts import Account, account_of, ran_as_approved
from ringi.operations.audit.effect_states import STATES, latest_change
from ringi.operations.audit.verification.keys import PublicKey
from ringi.operations.audit.verification.report import Line, Report
from ringi.operations.audit.verification.verifier import verify
from ringi.wire.values import JsonObject
from ringi_cli.audit.exports import export_lines
from ringi_cli.errors import ApiError, CommandError

SEAL_WAIT_SECONDS = 30

_APPROVAL_ID = re.compile(r"([0-9a-f]{32})-\d+-\d+")


@dataclass
class Proof:
    run_id: str
    key_sha256: str
    key: str | None = None
    state: str | None = None
    requester: str | None = None
    # The outside agent that made the call for the requester.
    client: str | None = None
    # None if the policy let the call run without a person.
    approval: Account | None = None
    problems: list[str] = field(default_factory=list)


def prove(api: Api, typed: str, key: PublicKey) -> Proof:
    """`typed` is an effect's key or id, or an approval's id."""
    plain = unicodedata.normalize("NFKC", typed).strip()
    entry: JsonObject | None = None
    if approval := _APPROVAL_ID.fullmatch(plain.lower()):
        run_id, approval_id = approval[1], approval[0]
    elif effect := EffectKey.parse(typed.strip()) or EffectKey.parse(plain):
        entry = api.get(f"/v1/effects/{effect.id}")
        run_id, approval_id = entry["run_id"], entry["approval_id"]
    else:
        raise CommandError(
            f"{typed[:80]!r} is neither an effect's key, such as tenant-a:ORD-100:refund-v1, "
            "nor an approval's id."
        )
    report, events, record = _settled_view(api, run_id, approval_id, key)
    proof = Proof(run_id, key.fingerprint, problems=[each.message for each in report.problems])
    proof.problems += [f"The event {each.event} is not sealed yet." for each in report.unsealed]
    if report.expired:
        raise CommandError(f"Retention has removed events of the run {run_id}.")
    if approval_id:
        if not (entry or record or proof.problems or any(e.call_id == approval_id for e in events)):
            raise ApiError("There is no such approval.", 404, "not_found")
        proof.approval = account_of(approval_id, record, events)
        proof.problems += proof.approval.mismatches
        for event in events:
            if (event.call_id, event.type) == (approval_id, "approval.requested"):
                _name_requester(proof, event)
    if entry:
        _check_ledger(proof, entry, record, events)
    return proof


def _name_requester(proof: Proof, event: Event) -> None:
    if event.actor:
        proof.requester, proof.client = event.actor.user, event.actor.client


def _settled_view(
    api: Api, run_id: str, approval_id: str | None, key: PublicKey
) -> tuple[Report, list[Event], Approval | None]:
    """Waits for the latest events' seal, and reads again if someone votes meanwhile."""
    deadline = time.monotonic() + SEAL_WAIT_SECONDS
    while True:
        record = _record(api, approval_id)
        lines = list(export_lines(api, trail=run_id))
        report = verify(map(Line._make, enumerate(lines, 1)), key)
        steady = not report.unsealed and record == _record(api, approval_id)
        if steady or report.problems or time.monotonic() > deadline:
            break
        time.sleep(1)
    if not report.scope or report.scope.trail != run_id:
        raise CommandError("The API answered with another trail than the one that was asked for.")
    doubtful = {each.event for each in report.problems} | {each.event for each in report.unsealed}
    own = (line for line in lines if "event" in line and line["trail"] == run_id)
    sound = [line["event"] for line in own if line["id"] not in doubtful]
    try:
        return report, [Event.model_validate(event) for event in sound], record
    except ValidationError:
        raise CommandError("The trail has an event that this release cannot read.") from None


def _record(api: Api, approval_id: str | None) -> Approval | None:
    if not approval_id:
        return None
    try:
        return Approval.model_validate(api.get(f"/v1/audit/approvals/{approval_id}")["record"])
    except ApiError as error:
        if error.status != 404:
            raise
        return None


def _check_ledger(
    proof: Proof, entry: JsonObject, record: Approval | None, events: list[Event]
) -> None:
    """The ledger only points to the run. What is reported comes from the sealed events."""
    proof.key = entry["key"]
    own = [e for e in events if e.resource == proof.key and "fence" in e.detail]
    own.sort(key=lambda event: event.at)
    if not (claim := next((e for e in reversed(own) if e.type == "effect.claimed"), None)):
        proof.problems.append("No sealed event says that this run claimed the effect.")
        return
    _name_requester(proof, claim)
    latest = latest_change(e for e in own if e.call_id == claim.call_id) or claim
    proof.state = STATES[latest.type]
    if entry["state"] in ("done", "failed") and entry["state"] != proof.state:
        proof.problems.append(f"The ledger says {entry['state']}, and the trail {proof.state}.")
    if claim.detail.get("approval") != entry["approval_id"]:
        proof.problems.append("The ledger names another approval than the sealed claim does.")
    elif proof.approval and proof.approval.status != "approved":
        proof.problems.append("The effect was claimed, but no sealed event approves it.")
    elif record:
        proof.problems += ran_as_approved(record, claim, entry["arguments"])
